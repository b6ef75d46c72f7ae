"""Code as a page shows it: in coloured pieces, and as the differences between two versions. All of it stays text."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String, is_token_subtype

from auto_tool_agent.library.version import Version

_CLASSES = {
    **{Comment: "comment", Keyword: "keyword", Operator.Word: "keyword", String: "string", Number: "numeral"},
    **dict.fromkeys([Name.Function, Name.Class, Name.Decorator], "defined"),
}


@dataclass(frozen=True)
class Line:
    kind: Literal["same", "removed", "added", "gap"]
    text: str = ""
    number: int | None = None


def files_of(version: Version) -> dict[str, str]:
    return {f"{version.name}.py": version.source, f"test_{version.name}.py": version.tests}


def coloured(source: str) -> list[list[tuple[str, str]]]:
    """Each line as pieces of text, with the class of each."""
    lines: list[list[tuple[str, str]]] = [[]]
    for token, text in PythonLexer(stripnl=False).get_tokens(source):
        kind = next((name for parent, name in _CLASSES.items() if is_token_subtype(token, parent)), "")
        first, *others = text.split("\n")
        lines[-1].append((kind, first))
        lines += [[(kind, other)] for other in others]
    return lines[:-1]  # the lexer ends every text with a line break


def differences(old: Version, new: Version) -> dict[str, list[Line]]:
    """By file name, for the files that differ."""
    pairs = zip(files_of(old).items(), files_of(new).values(), strict=True)
    found = {file: list(_lines(before.splitlines(), after.splitlines())) for (file, before), after in pairs}
    return {file: lines for file, lines in found.items() if lines}


def _lines(old: list[str], new: list[str]) -> Iterator[Line]:
    for place, group in enumerate(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes()):
        if place:
            yield Line("gap")
        for tag, old_start, old_end, new_start, new_end in group:
            if tag != "equal":
                yield from (Line("removed", old[at], at + 1) for at in range(old_start, old_end))
            yield from (
                Line("same" if tag == "equal" else "added", new[at], at + 1) for at in range(new_start, new_end)
            )
