"""The functions and classes of a source file, found by tree-sitter."""

import importlib
from collections.abc import Iterator
from pathlib import Path

from tree_sitter import Language, Node, Parser

from auto_tool_agent.tools.toolbox.places import StrPath
from auto_tool_agent.tools.toolbox.text_files import read_text

_LANGUAGES = {"python": "py pyi", "javascript": "js mjs cjs jsx node", "java": "", "php": "phtml"}
_BY_ALIAS = {alias: name for name, aliases in _LANGUAGES.items() for alias in [name, *aliases.split()]}
_DEFINITIONS = """
    function_definition class_definition function_declaration generator_function_declaration class_declaration
    method_definition method_declaration constructor_declaration interface_declaration enum_declaration
    record_declaration trait_declaration annotation_type_declaration
"""
_VALUES = {"arrow_function", "function_expression", "generator_function", "class"}
_GIVE_A_NAME = {"variable_declarator", "assignment_expression", "pair", "field_definition", "export_statement"}


def extract_function_signatures(filename: StrPath, language: str = "python") -> str:
    """Outline the functions, methods and classes of a Python, JavaScript, Java or PHP file, with line numbers.

    Unless another language is given, the file's ending decides.
    """
    ending = Path(filename).suffix[1:].lower()
    asked = ending if language == "python" and ending else language.lower()
    if asked not in _BY_ALIAS:
        raise ValueError(f'There is no parser for "{asked}". Pass one of {", ".join(_BY_ALIAS)} as the language.')
    name = _BY_ALIAS[asked]
    source = "".join(line.rstrip("\r\n") + "\n" for line in read_text(filename).lines).encode()
    grammar = getattr(importlib.import_module(f"tree_sitter_{name}"), "language_php" if name == "php" else "language")
    root = Parser(Language(grammar())).parse(source).root_node
    lines = list(_outline(root, source)) or ["It has no function or class."]
    return "\n".join(lines + [f"(Some may be missing: the file is not valid {name}.)"] * root.has_error)


def _outline(root: Node, source: bytes) -> Iterator[str]:
    definitions, waiting = _DEFINITIONS.split(), [(root, 0)]
    while waiting:
        node, depth = waiting.pop()
        is_named_value = node.type in _VALUES and node.parent is not None and node.parent.type in _GIVE_A_NAME
        if node.type in definitions or is_named_value:
            first = node.parent if is_named_value and node.parent else node
            yield f"{first.start_point.row + 1}: {'    ' * depth}{_header(first, node, source)}"
            depth += 1
        waiting += [(child, depth) for child in reversed(node.named_children)]


def _header(first: Node, definition: Node, source: bytes) -> str:
    """All before the body, on one line and so without comments."""
    body = definition.child_by_field_name("body")
    end = body.start_byte if body else definition.end_byte
    parts, position, waiting = [], first.start_byte, [first]
    while waiting:
        node = waiting.pop()
        if node.start_byte < end and node.type.endswith("comment"):
            parts.append(source[position : node.start_byte])
            position = node.end_byte
        elif node.start_byte < end:
            waiting += reversed(node.children)
    lines = b"".join([*parts, source[position:end]]).decode().split("\n")
    return " ".join(filter(None, map(str.strip, lines))).rstrip(":;")
