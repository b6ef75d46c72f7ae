"""Which reader a file needs, and what to say of a file that is no table."""

from pathlib import Path
from typing import Literal

Kind = Literal["delimited", "workbook", "json", "parquet"]

_BY_ENDING: dict[str, Kind] = {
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


def kind_of(path: Path) -> Kind:
    """The file's format. Raises a ValueError that says how to read a file of another kind."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Read each file in it: for file in Path({str(path)!r}).iterdir().")
    with path.open("rb") as file:
        start = file.read(16)
    for signature, advice in _BY_START.items():
        if start.startswith(signature):
            raise ValueError(f"{path} {advice}")
    ending = path.suffix.lower()
    if start.startswith(b"PK\x03\x04") and _BY_ENDING.get(ending) == "delimited":
        return "workbook"  # renaming a workbook is a common way to "convert" it
    if ending in _BY_ENDING:
        return _BY_ENDING[ending]
    if ending in PLAIN_ENDINGS:
        return "json" if start.startswith((b'{"', b"[{")) else "delimited"
    raise ValueError(f"{path} is not a CSV, TSV, xlsx, JSON or Parquet table. {_ADVICE.get(ending, AS_TEXT)}")
