"""Takes a rendered answer to its file, or to standard output."""

import contextlib
import errno
import io
import os
import re
import stat
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.core.report import Report
from auto_tool_agent.output.cells import harmless
from auto_tool_agent.output.formats import render
from auto_tool_agent.output.pictures import markdown_with_pictures

# After `>> log`, such a path leads to an ordinary file, which the shell holds open.
_OPEN_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")


def check_destination(path: Path) -> None:
    """Raises a UsageError if an answer could not be delivered there. Leaves nothing behind."""
    try:
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Name a file in it, such as {path / 'answer.md'}.")
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        if not _is_stream(path):
            nearest = next(folder for folder in path.resolve().parents if folder.exists())
            tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UsageError(f"Cannot write to {path}: {error.strerror}. Choose another file with -o.") from error


def deliver(answer: Answer, format: str, path: Path | None, made: Sequence[Path] = ()) -> None:
    """Writes the answer to the path, or else to standard output. A reader that leaves early is no error."""
    pieces = render(answer, format)
    try:
        if made and format == "markdown":
            folder = Path.cwd() if path is None or _is_stream(path) else path.resolve().parent
            pieces = markdown_with_pictures(answer, made, folder)
        with contextlib.suppress(BrokenPipeError):
            if path is None:
                _write_to_stdout(pieces)
            elif _is_stream(path):
                with path.open("a", encoding="utf-8", errors="backslashreplace", newline="") as stream:
                    _write(stream, pieces)
            else:
                path.resolve().parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, pieces)
    except OSError as error:
        remedy = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
        raise AgentError(
            f"Cannot write the answer to {path or 'standard output'}: {error.strerror}. "
            f"{remedy}, or choose another file with -o."
        ) from error


def write_report(report: Report, path: Path) -> None:
    deliver(Answer.of(report), "json", path)


def _is_stream(path: Path) -> bool:
    """Whether the path is a device or a pipe: something to write to, never to replace."""
    try:
        return not stat.S_ISREG(path.stat().st_mode) or bool(_OPEN_DESCRIPTOR.fullmatch(str(path)))
    except FileNotFoundError:
        return False


def _write_to_stdout(pieces: Iterable[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe gets the same bytes as a file, whatever the locale of the cron job.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        _write(sys.stdout, pieces)
    except OSError:
        # Python flushes again as it exits, and would print the same error then.
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        raise


def _write(stream: TextIO, pieces: Iterable[str]) -> None:
    if stream.isatty():
        piece = "\n"
        for piece in pieces:
            stream.write(harmless(piece))
        if not piece.endswith("\n"):
            stream.write("\n")
    else:
        stream.writelines(pieces)
    stream.flush()
