"""Reads a compiler's or a runtime's complaints as file, line and message."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from typing import TypedDict

_MOST_CHARACTERS, _LINE_CHARACTERS = 100_000, 500


class Diagnostic(TypedDict):
    file: str
    line: int
    message: str


def diagnostics_in(text: str, patterns: Sequence[str], names: Collection[str]) -> list[Diagnostic]:
    """The errors in the files of these names. Some tools give a name without its folder."""
    text = "\n".join(line[:_LINE_CHARACTERS] for line in text[:_MOST_CHARACTERS].split("\n"))
    own = {PurePosixPath(name).name: name for name in names} | {name: name for name in names}
    found = [
        (name, int(match["line"]), (match["message"] or "").strip())
        for pattern in patterns
        for match in re.finditer(pattern, text, re.M)
        if (name := own.get((match["file"] or "").removeprefix("./"))) and (match["line"] or "").isdecimal()
    ]
    return [Diagnostic(file=file, line=line, message=message) for file, line, message in dict.fromkeys(found)]
