"""Text files, read so that writing them back changes no byte. A guess at the encoding could not promise that."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from auto_tool_agent.tools.toolbox.places import StrPath, find, write_bytes

BOM = "\ufeff"
LINE_END = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"

_MARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_CHUNK = 2**20


class NotText(ValueError):
    pass


@dataclass(frozen=True)
class TextFile:
    name: StrPath
    text: str
    encoding: str
    mark: str
    """The byte order mark, if it has one."""

    @property
    def lines(self) -> list[str]:
        return lines_of(self.text)

    @property
    def line_end(self) -> str:
        """The one that most of its lines have."""
        ends = re.findall(LINE_END, self.text)
        return max(["\n", "\r\n", "\r"], key=ends.count)

    def fitted(self, text: str) -> str:
        """New text with this file's line ends, unless it brings its own."""
        return text if "\r" in text else text.replace("\n", self.line_end)

    def save(self, text: str) -> str:
        return write_bytes(self.name, encoded(self.mark + text, self.encoding, self.name))


def read_text(name: StrPath, path: Path | None = None) -> TextFile:
    path = path or find(name)
    encoding = encoding_of(path)
    text = path.read_bytes().decode(encoding)
    return TextFile(name, text.removeprefix(BOM), encoding, BOM * text.startswith(BOM))


def each_line(path: Path) -> Iterator[str]:
    """Without their ends, and without holding the file in memory. What is not text raises at once."""
    encoding = encoding_of(path)

    def lines() -> Iterator[str]:
        with path.open(encoding=encoding) as file:
            if first := file.readline().removeprefix(BOM):
                yield first.removesuffix("\n")
            yield from (line.removesuffix("\n") for line in file)

    return lines()


def lines_of(text: str) -> list[str]:
    """With their ends. `splitlines` would also split at a form feed, where no editor does."""
    return re.findall(rf"[^\r\n]*{LINE_END}|[^\r\n]+", text)


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(8000)
    marked = [encoding for encoding in _MARKED if start.startswith(BOM.encode(encoding))]
    for encoding in marked or ([] if b"\0" in start else ["utf-8", "cp1252", "latin-1"]):
        with contextlib.suppress(UnicodeDecodeError), path.open(encoding=encoding) as text:
            while text.read(_CHUNK):
                pass
            return encoding
    raise NotText(f"{path} holds binary data, or UTF-16 with no byte order mark. Use open(name, 'rb') or copy_file.")


def encoded(text: str, encoding: str, name: StrPath) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        raise ValueError(
            f"{name} is in {encoding}, which has no {text[error.start]!r}, so it was not changed. "
            "Leave that character out, or write the whole file as UTF-8 with save_string_to_file."
        ) from None
