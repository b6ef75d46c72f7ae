"""Reading and editing text files. Lines count from 1.

A file is read so that writing it back changes no byte. A guess at the encoding could not promise that.
"""

import contextlib
import difflib
import itertools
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


def load_string_from_file(filename: StrPath) -> str:
    """A file's whole text."""
    return read_text(filename).text


def read_file_range(filename: StrPath, start_byte: int, end_byte: int) -> str:
    """The text from byte `start_byte` (the first is 0) up to, but not including, `end_byte`.

    Half a character shows as U+FFFD.
    """
    path = find(filename)
    size = path.stat().st_size
    if not 0 <= start_byte <= min(end_byte, size):
        raise ValueError(f"{filename} has {size} bytes. Pass a start from 0 to {size}, and an end that is no less.")
    with path.open("rb") as file:
        file.seek(start_byte)
        text = file.read(min(end_byte, size) - start_byte).decode(encoding_of(path), "replace")
    return text if start_byte else text.removeprefix(BOM)


def get_file_lines(filename: StrPath) -> int:
    """The number of lines in a file."""
    return sum(1 for _ in each_line(find(filename)))


def get_line_from_file(file_name: StrPath, line_number: int) -> str:
    """One line, without its end. Lines count from 1."""
    return _line_range(file_name, line_number, line_number)[0]


def print_source_code_lines(filename: StrPath, start_line: int, end_line: int) -> None:
    """Print a range of lines with their numbers, both ends included."""
    if end_line < start_line:
        raise ValueError(f"end_line {end_line} is before start_line {start_line}. Swap them.")
    for number, line in enumerate(_line_range(filename, start_line, end_line), start_line):
        print(f"{number}: {line}")


def compare_files(file1: StrPath, file2: StrPath, context_lines: int = 3) -> str:
    """The differences between two text files, as a unified diff. It is empty if their texts are the same."""
    lines = difflib.unified_diff(
        read_text(file1).lines, read_text(file2).lines, str(file1), str(file2), n=context_lines
    )
    return "".join(line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n" for line in lines)


def replace_on_file(filename: StrPath, old_value: str, new_value: str) -> str:
    """Replace every match of a text in a file; it is an error if there is none. Gives the new text."""
    if not old_value:
        raise ValueError("old_value is empty. Pass the text to replace, or use insert_lines_into_file.")
    file = read_text(filename)
    # A model writes \n for any line end. One that writes \r means just that, as in turning CRLF into LF.
    if "\r" in old_value:
        pattern, new = re.escape(old_value), new_value
    else:
        pattern, new = LINE_END.join(map(re.escape, old_value.split("\n"))), file.fitted(new_value)
    text, count = re.subn(pattern, lambda _: new, file.text)
    if not count:
        raise ValueError(f"{filename} does not hold old_value, so it was not changed. {_nearest(file, old_value)}")
    file.save(text)
    return text


def replace_on_file_with_files(filename: StrPath, file_with_old_value: StrPath, file_with_new_value: StrPath) -> str:
    """As replace_on_file, with the old and the new value each read from a file."""
    old, new = (re.sub(LINE_END, "\n", read_text(name).text) for name in (file_with_old_value, file_with_new_value))
    return replace_on_file(filename, old, new)


def replace_line_in_file(file_name: StrPath, line_number: int, new_content: str) -> str:
    """Replace one line with one or more. Gives the file's path."""
    file = read_text(file_name)
    lines = file.lines
    if not 1 <= line_number <= len(lines):
        raise _no_such_line(file_name, line_number, len(lines))
    old = lines[line_number - 1]
    lines[line_number - 1] = _block(file, new_content) + old[len(old.rstrip("\r\n")) :]
    return file.save("".join(lines))


def insert_lines_into_file(file_name: StrPath, line_number: int, new_content: str) -> str:
    """Insert text before that line, or at the end if it is one past the last. Gives the file's path."""
    file = read_text(file_name)
    lines = file.lines
    if not 1 <= line_number <= len(lines) + 1:
        raise _no_such_line(file_name, line_number, len(lines))
    block = _block(file, new_content)
    follows_an_open_line = line_number > len(lines) > 0 and not file.text.endswith(("\n", "\r"))
    lines.insert(line_number - 1, file.line_end + block if follows_an_open_line else block + file.line_end)
    return file.save("".join(lines))


def trim_right_lines(multi_line_string: str) -> str:
    """The text without trailing white space on any line."""
    return "".join(line.rstrip() + line[len(line.rstrip("\r\n")) :] for line in lines_of(multi_line_string))


def trim_right_lines_in_file(filename: StrPath) -> str:
    """Remove trailing whitespace from every line of a file. Gives its path."""
    file = read_text(filename)
    return file.save(trim_right_lines(file.text))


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


def _no_such_line(name: StrPath, number: int, count: int) -> IndexError:
    return IndexError(f"{name} has no line {number}. Lines count from 1, and it has {count}.")


def _line_range(name: StrPath, first: int, last: int) -> list[str]:
    if first >= 1 and (lines := list(itertools.islice(each_line(find(name)), first - 1, last))):
        return lines
    raise _no_such_line(name, first, get_file_lines(name))


def _block(file: TextFile, content: str) -> str:
    """Lines with the file's ends between them, and none after the last."""
    return file.fitted(re.sub(LINE_END, "\n", content).removesuffix("\n"))


def _nearest(file: TextFile, wanted: str) -> str:
    lines = [line.rstrip("\r\n") for line in file.lines]
    parts = [part for part in wanted.splitlines() if part.strip() and part not in file.text]
    close = difflib.get_close_matches(parts[0], lines, n=1) if parts else []
    hint = f"The nearest is line {lines.index(close[0]) + 1}: {close[0]!r}. " if close else ""
    return f"{hint}Copy the text exactly, with its white space."
