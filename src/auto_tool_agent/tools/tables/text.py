"""Turns a file's bytes into text."""

from pathlib import Path
from typing import TextIO

import chardet

from auto_tool_agent.tools.tables.table import Options

START = 2_000_000
"""How much of a file a peek looks at."""

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


def open_text(path: Path, options: Options) -> TextIO:
    """Opens a text file, with every kind of line end read as a line feed."""
    return path.open(encoding=options.encoding or _encoding(path, -1 if options.limit is None else START))


def _encoding(path: Path, size: int) -> str:
    with path.open("rb") as file:
        data = file.read(size)
    # The only accent may be on the last line, far beyond what chardet looks at by default.
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError("It holds binary data or control codes. If it is text, pass encoding='utf-8' or the like.")
    return encoding
