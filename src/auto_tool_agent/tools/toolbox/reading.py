"""Reading text files, whole and in parts. Lines count from 1."""

import difflib
import itertools

from auto_tool_agent.tools.toolbox.places import StrPath, find
from auto_tool_agent.tools.toolbox.text_files import BOM, each_line, encoding_of, read_text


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
    return _lines(file_name, line_number, line_number)[0]


def print_source_code_lines(filename: StrPath, start_line: int, end_line: int) -> None:
    """Print a range of lines with their numbers, both ends included."""
    if end_line < start_line:
        raise ValueError(f"end_line {end_line} is before start_line {start_line}. Swap them.")
    for number, line in enumerate(_lines(filename, start_line, end_line), start_line):
        print(f"{number}: {line}")


def compare_files(file1: StrPath, file2: StrPath, context_lines: int = 3) -> str:
    """The differences between two text files, as a unified diff. It is empty if their texts are the same."""
    lines = difflib.unified_diff(
        read_text(file1).lines, read_text(file2).lines, str(file1), str(file2), n=context_lines
    )
    return "".join(line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n" for line in lines)


def no_such_line(name: StrPath, number: int, count: int) -> IndexError:
    return IndexError(f"{name} has no line {number}. Lines count from 1, and it has {count}.")


def _lines(name: StrPath, first: int, last: int) -> list[str]:
    if first >= 1 and (lines := list(itertools.islice(each_line(find(name)), first - 1, last))):
        return lines
    raise no_such_line(name, first, get_file_lines(name))
