"""Makes a new version of one tool from a model's code, which may hold only the parts that it changes."""

import ast
import re
from dataclasses import replace
from itertools import count, takewhile

from auto_tool_agent.forge.extract import Draft, take_apart
from auto_tool_agent.forge.statements import Statement, statements_of
from auto_tool_agent.library.packages import HEADER
from auto_tool_agent.library.version import Version


def draft_of(tool: Version, code: str) -> Draft:
    """Its source is None if the code redefines nothing of the tool's module. Raises a SyntaxError."""
    old, new = statements_of(tool.source), statements_of(code)
    own = {name for one in old if not one.is_import for name in one.binds}
    is_rewritten = any(one.binds & own for one in new if not one.is_import)
    function = [one for one in (*old, *new) if one.is_function and one.name == tool.name][-1:]
    if not function:
        raise SyntaxError(f"there is no function {tool.name}")
    headers = [found[0] for found in map(HEADER.search, (code, tool.source)) if found][:1]
    marked = "@tool\n" * (not function[0].is_marked_as_tool) + function[0].text
    cell = "\n".join([*headers, *(one.text for one in new if one.name != tool.name), marked])
    parts = take_apart(cell, [one for one in old if one.name != tool.name], lambda _names: ())
    others = [draft.name for draft in parts.drafts if draft.name != tool.name]
    [draft] = [draft for draft in parts.drafts if draft.name == tool.name]
    faults = (
        *draft.faults,
        *(f"Write no other tool than {tool.name}: make {name} a plain function." for name in others),
    )
    return replace(draft, source=draft.source if is_rewritten else None, faults=faults)


def with_tests(earlier: str, added: str) -> str:
    """One module with both. What is added takes another name where it would hide something that is there."""
    old = statements_of(earlier)
    taken = {name for one in old if not one.is_import for name in one.binds}
    known = {ast.dump(one.node) for one in old}
    renamed: set[str] = set()
    while clashing := taken & _newly_bound(statements_of(added), known) - renamed:  # each may change those that use it
        renamed.add(name := min(clashing))
        free = next(f"{name}_{number}" for number in count(2) if f"{name}_{number}" not in earlier + added)
        added = re.sub(rf"""(?<![\w."']){name}(?![\w"']|\.\w+["'])""", free, added)
    new = [one for one in statements_of(added) if ast.dump(one.node) not in known]
    lines = earlier.split("\n")
    place = max((node.end_lineno or 0 for node in takewhile(_is_preamble, ast.parse(earlier).body)), default=0)
    head = "\n".join([*lines[:place], *(one.text for one in new if one.is_import), *lines[place:]]).strip("\n")
    return "\n\n\n".join(filter(None, [head, *(one.text for one in new if not one.is_import)])) + "\n"


def names_of_tests(tests: str) -> set[str]:
    functions = [
        node for node in ast.walk(ast.parse(tests)) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ]
    return {node.name for node in functions if node.name.startswith("test")}


def _newly_bound(statements: list[Statement], known: set[str]) -> set[str]:
    return {name for one in statements if not one.is_import and ast.dump(one.node) not in known for name in one.binds}


def _is_preamble(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom) or (
        isinstance(getattr(node, "value", None), ast.Constant) and isinstance(node, ast.Expr)
    )
