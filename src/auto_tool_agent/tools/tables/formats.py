"""Finds the files that a name stands for, unpacks and decodes them, and tells their format."""

import glob
import importlib
import io
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Literal

from auto_tool_agent.tools.tables.table import choose_sheet
from auto_tool_agent.tools.toolbox.places import files_folder, find

Format = Literal["delimited", "workbook", "json", "parquet", "sqlite"]

_BY_ENDING: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "delimited"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}

TABLE_ENDINGS = frozenset(_BY_ENDING)
"""The file endings that count as tables, in lower case and with their dots."""

PLAIN_ENDINGS = frozenset({"", ".txt", ".dat", ".log"})
"""Files that are tables only if their lines have regular columns."""

AS_TEXT = "Read its lines with open(path)."

_ZIP = b"PK\x03\x04"
_PACKINGS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
"""By a file's first bytes, the standard module that unpacks it."""
_PACKED_ENDING = re.compile(r"\.(gz|gzip|bz2|xz)$", re.IGNORECASE)
_USUAL_RATIO = 10
_BY_START: dict[bytes, Format] = {
    b"SQLite format 3\0": "sqlite",
    b"PAR1\x15": "parquet",
    _ZIP: "workbook",  # renaming a workbook is a common way to "convert" it
    b"\xd0\xcf\x11\xe0": "workbook",
}
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_ADVICE = {
    ".pdf": "Export its table as .csv or .xlsx.",
    ".zst": "Unpack it, or pack it with gzip.",
    ".tar": "Open it with tarfile.open(path).",
    ".xml": "Parse it with xml.etree.ElementTree.parse(path).",
    ".toml": "Parse it with tomllib.",
    ".ini": "Parse it with configparser.",
    ".numbers": "Save it as .xlsx or .csv.",
}
_START_BYTES = 4096


@dataclass(frozen=True)
class File:
    """A file as it is once unpacked."""

    path: Path
    packing: str
    """The standard module that unpacks it, or ""."""
    name: str
    """In a zip archive, that of the member."""
    size: int
    """An estimate, where the packing does not record it."""

    @property
    def ending(self) -> str:
        return PurePath(self.name).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        module = importlib.import_module(self.packing or "io")
        damage = getattr(module, "BadZipFile", getattr(module, "BadGzipFile", getattr(module, "LZMAError", EOFError)))
        try:
            if self.packing == "zipfile":
                with module.ZipFile(self.path) as archive, archive.open(self.name) as stream:
                    yield stream
            else:
                with module.open(self.path, "rb") as stream:
                    yield stream
        except (EOFError, zlib.error, damage) as error:
            raise ValueError(f"It is cut short or damaged ({error}). Fetch it again.") from None

    def unpacked(self, folder: Path) -> Path:
        """For a library that takes only a plain file."""
        if not self.packing:
            return self.path
        with self.open() as stream, tempfile.NamedTemporaryFile(dir=folder, delete=False) as copy:
            shutil.copyfileobj(stream, copy)
        return Path(copy.name)

    def lines(self, encoding: str | None) -> Iterator[str]:
        """Each with the line end that it has."""
        with self.open() as stream:
            start = stream.read(_START_BYTES)
        encoding = encoding or ("utf-16" if start.startswith((b"\xff\xfe", b"\xfe\xff")) else None)
        if not encoding and b"\0" in start:
            raise ValueError("It holds binary data. If it is text, pass encoding='utf-16-le' or the like.")
        with self.open() as stream:
            if encoding:
                yield from io.TextIOWrapper(stream, encoding, newline="")
            else:
                yield from _in_one_encoding(io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline=""))


def paths_of(name: str | os.PathLike[str]) -> list[Path]:
    """The local files that a path or a pattern stands for. What the run has written comes before the working folder."""
    if (path := find(name)).exists() or not re.search(r"[*?[]", pattern := os.fspath(name)):
        return [path]
    roots = (None, files_folder())  # Path.glob would take no absolute pattern, and would find hidden files
    found = {one for root in roots for one in glob.glob(pattern, root_dir=root, recursive=True)}  # noqa: PTH207
    if paths := [path for path in map(find, sorted(found)) if path.is_file()]:
        return paths
    raise FileNotFoundError(f"No file matches {pattern}.")


def file_at(path: Path, member: str | int | None = None) -> File:
    """`member` chooses among the files of a zip archive."""
    if path.is_dir():
        raise ValueError(f"It is a folder. Name its files with a pattern, such as {f'{path}/*.csv'!r}.")
    size = path.stat().st_size
    with path.open("rb") as stream:
        start = stream.read(16)
        stream.seek(max(size - 4, 0))
        recorded = int.from_bytes(stream.read(), "little")  # gzip's, which wraps at 4 GB
    for signature, packing in _PACKINGS.items():
        if re.match(signature, start):
            size = recorded if packing == "gzip" and recorded > size else size * _USUAL_RATIO
            return File(path, packing, _PACKED_ENDING.sub("", path.name), size)
    if start.startswith(_ZIP) and path.suffix.lower() == ".zip":
        return _member_of(path, member)
    return File(path, "", _PACKED_ENDING.sub("", path.name), size)  # a download may have been unpacked on its way


def format_of(file: File) -> Format:
    """Raises a ValueError that says how to read a file of another kind."""
    with file.open() as stream:
        start = stream.read(_START_BYTES)
    if file.ending not in _ADVICE:
        by_start = next((kind for signature, kind in _BY_START.items() if start.startswith(signature)), None)
        is_json = _JSON_START.match(start.decode("ascii", "ignore").replace("\0", ""))
        if kind := by_start or ("json" if is_json else _BY_ENDING.get(file.ending)):
            return "delimited" if file.ending == ".xls" and not by_start else kind  # as many web exports are
        if file.ending in PLAIN_ENDINGS or start.startswith(b"#Version:"):  # CloudFront's logs end in an id
            return "delimited"
    raise ValueError(f"It is not a CSV, TSV, xlsx, JSON or Parquet table. {_ADVICE.get(file.ending, AS_TEXT)}")


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Puts the file's name before the cause of an error."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(f"{source}: {error}. Pass its encoding, such as encoding='shift_jis'.") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _member_of(path: Path, wanted: str | int | None) -> File:
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            members = [one for one in archive.infolist() if not one.is_dir()]
    except zipfile.BadZipFile as error:
        raise ValueError(f"It is cut short or damaged ({error}). Fetch it again.") from None
    sizes = {one.filename: one.file_size for one in members if not re.search(r"(^|/)(__MACOSX/|\.)", one.filename)}
    if not sizes:
        raise ValueError("It is an archive with no file in it.")
    name = choose_sheet(list(sizes), wanted if len(sizes) > 1 else None)
    return File(path, "zipfile", name, sizes[name])


def _in_one_encoding(lines: Iterable[str]) -> Iterator[str]:
    """UTF-8 or cp1252. Either reading of a file that mixes the two would garble some of its lines."""
    first = ""
    for number, line in enumerate(lines, start=1):
        if line.isascii():
            yield line
            continue
        encoding = "cp1252" if re.search("[\udc80-\udcff]", line) else "UTF-8"
        if encoding != (first := first or encoding):
            raise ValueError(
                f"Line {number} is in {encoding}, but the lines before it are in {first}."
                " Save it in one encoding, or pass the right encoding=."
            )
        yield line if encoding == "UTF-8" else line.encode(errors="surrogateescape").decode(encoding)
