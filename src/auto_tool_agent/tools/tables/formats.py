"""Detects a file's format and encoding, and says how to read a file that is no table."""

from pathlib import Path
from typing import Literal, TextIO

from auto_tool_agent.tools.tables.table import ReadOptions

Format = Literal["delimited", "workbook", "json", "parquet"]

_BY_ENDING: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "delimited"),
    **dict.fromkeys((".xlsx", ".xlsm"), "workbook"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}

TABLE_ENDINGS = frozenset(_BY_ENDING)
"""The file endings that count as tables, in lower case and with their dots."""

PLAIN_ENDINGS = frozenset({"", ".txt", ".dat"})
"""Files that are tables only if their lines have separators."""

AS_TEXT = "Read its lines with open(path)."

_BY_START = {
    b"SQLite format 3": "is a SQLite database. Query it with sqlite3.connect(path).",
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Office file. Save it as plain .xlsx or .csv.",
    b"\x1f\x8b": "is compressed. Read it with gzip.open(path, 'rt').",
    b"%PDF": "is a PDF, not a table. Export its table as .csv or .xlsx.",
}

_ADVICE = {
    ".zip": "Open it with zipfile.ZipFile(path).",
    ".xml": "Parse it with xml.etree.ElementTree.parse(path).",
    ".toml": "Parse it with tomllib.",
    ".ini": "Parse it with configparser.",
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "Save it as .xlsx or .csv."),
}
PEEK_SIZE = 2_000_000
"""How much of a file a peek looks at."""

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


def format_of(path: Path) -> Format:
    """The file's format. Raises a ValueError that says how to read a file of another kind."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Read each file in it: for file in Path({str(path)!r}).iterdir().")
    with path.open("rb") as file:
        start = file.read(16)
    for signature, remedy in _BY_START.items():
        if start.startswith(signature):
            raise ValueError(f"{path} {remedy}")
    ending = path.suffix.lower()
    if start.startswith(b"PK\x03\x04") and _BY_ENDING.get(ending) == "delimited":
        return "workbook"  # renaming a workbook is a common way to "convert" it
    if ending in _BY_ENDING:
        return _BY_ENDING[ending]
    if ending in PLAIN_ENDINGS:
        return "json" if start.startswith((b'{"', b"[{")) else "delimited"
    raise ValueError(f"{path} is not a CSV, TSV, xlsx, JSON or Parquet table. {_ADVICE.get(ending, AS_TEXT)}")


def open_text(path: Path, options: ReadOptions) -> TextIO:
    """Opens a text file, with every kind of line end read as a line feed."""
    return path.open(encoding=options.encoding or _encoding(path, -1 if options.limit is None else PEEK_SIZE))


def _encoding(path: Path, size: int) -> str:
    import chardet

    with path.open("rb") as file:
        data = file.read(size)
    # The only accent may be on the last line, far beyond what chardet looks at by default.
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError("It holds binary data or control codes. If it is text, pass encoding='utf-8' or the like.")
    return encoding
