"""Edits that keep a file's encoding and line ends. Lines count from 1."""

import difflib
import re

from auto_tool_agent.tools.toolbox.places import StrPath
from auto_tool_agent.tools.toolbox.reading import no_such_line
from auto_tool_agent.tools.toolbox.text_files import LINE_END, TextFile, lines_of, read_text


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
        raise no_such_line(file_name, line_number, len(lines))
    old = lines[line_number - 1]
    lines[line_number - 1] = _block(file, new_content) + old[len(old.rstrip("\r\n")) :]
    return file.save("".join(lines))


def insert_lines_into_file(file_name: StrPath, line_number: int, new_content: str) -> str:
    """Insert text before that line, or at the end if it is one past the last. Gives the file's path."""
    file = read_text(file_name)
    lines = file.lines
    if not 1 <= line_number <= len(lines) + 1:
        raise no_such_line(file_name, line_number, len(lines))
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


def _block(file: TextFile, content: str) -> str:
    """Lines with the file's ends between them, and none after the last."""
    return file.fitted(re.sub(LINE_END, "\n", content).removesuffix("\n"))


def _nearest(file: TextFile, wanted: str) -> str:
    lines = [line.rstrip("\r\n") for line in file.lines]
    parts = [part for part in wanted.splitlines() if part.strip() and part not in file.text]
    close = difflib.get_close_matches(parts[0], lines, n=1) if parts else []
    hint = f"The nearest is line {lines.index(close[0]) + 1}: {close[0]!r}. " if close else ""
    return f"{hint}Copy the text exactly, with its white space."
