"""Pascal units, read with Pygments' lexer, so that nothing inside a string or a comment counts."""

import html
import re
from collections.abc import Iterator
from typing import Any

from pygments.lexers.pascal import DelphiLexer
from pygments.token import Comment, String

from auto_tool_agent.tools.toolbox.bundles import project_texts, skipped
from auto_tool_agent.tools.toolbox.places import StrPath
from auto_tool_agent.tools.toolbox.text_files import read_text


def remove_pascal_comments_from_string(code_string: str) -> str:
    """Pascal code without its comments. Strings and {$directives} stay."""
    kept, position = [], 0
    for start, kind, text in _tokens(code_string):
        if kind in Comment and not text.startswith(("{$", "(*$")):
            end = start + len(text.rstrip("\r"))
            joins_words = re.fullmatch(r"\w[\w{(]", code_string[start - 1 : start] + code_string[end : end + 1])
            kept += [code_string[position:start], " " if joins_words else ""]
            position = end
    return "".join([*kept, code_string[position:]])


def get_pascal_interface_from_code(content: str, remove_pascal_comments: bool = False) -> str:
    """The interface section of a Pascal unit's text."""
    section = _interface(content, remove_pascal_comments)
    if section is None:
        raise ValueError("The code has no interface section. Pass a unit, not a program or an include file.")
    return section


def get_pascal_interface_from_file(filename: StrPath, remove_pascal_comments: bool = False) -> str:
    """The interface section of the Pascal unit in a file."""
    return get_pascal_interface_from_code(read_text(filename).text, remove_pascal_comments)


def pascal_interface_to_string(folder_name: StrPath, remove_pascal_comments: bool = False) -> str:
    """The interface section of each Pascal unit of a project, in <pascal_interface filename="..."> blocks."""
    blocks = []
    for file in project_texts(folder_name, (".pas", ".pp", ".inc", ".lpr", ".dpr")):
        if isinstance(file, str):
            blocks.append(file)
        elif (section := _interface(file.text, remove_pascal_comments)) is None:
            blocks.append(skipped(file.name, "no interface section"))
        else:
            name = html.escape(str(file.name))
            blocks.append(f'<pascal_interface filename="{name}">\n{section}\n</pascal_interface>\n')
    return "".join(blocks)


def _interface(code: str, without_comments: bool) -> str | None:
    start = next(_keywords(code, "interface"), None)
    if start is None:
        return None
    section = code[start : next((end for end in _keywords(code, "implementation") if end > start), len(code))]
    return (remove_pascal_comments_from_string(section) if without_comments else section).strip()


def _keywords(code: str, word: str) -> Iterator[int]:
    """After `=` it starts an interface type, and after `.` or `&` it is a name."""
    before = " "
    for start, kind, text in _tokens(code):
        if kind not in Comment and text.strip():
            if kind not in String and text.lower() == word and before[-1] not in "=.&":
                yield start
            before = text


def _tokens(code: str) -> Iterator[tuple[int, Any, str]]:
    """Each with its place. `get_tokens` would change the line ends."""
    yield from DelphiLexer().get_tokens_unprocessed(code)  # type: ignore[no-untyped-call]
