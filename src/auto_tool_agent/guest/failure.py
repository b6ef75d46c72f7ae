"""Describes an exception for the model: the lines of its own code that led there, and the error."""

import errno
import linecache
import traceback

from auto_tool_agent.guest.preview import clip

_FRAMES, _MESSAGE_CHARACTERS = 4, 900


def remember_source(filename: str, source: str) -> None:
    """Lets tracebacks and `inspect` show code that is in no file."""
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)


def describe(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_written(frame.filename)]
    frames = list({(frame.filename, frame.lineno): frame for frame in reversed(frames)}.values())[::-1]
    lines = [f"In {_place(frame)}: {clip(frame.line or '', 200)}" for frame in frames[-_FRAMES:]]
    return "\n".join([*lines, summary(error) + _hint(error)])


def summary(error: BaseException) -> str:
    return clip(f"{type(error).__name__}: {error}".removesuffix(": "), _MESSAGE_CHARACTERS)


def _is_written(filename: str) -> bool:
    return filename.startswith(("<cell", "sandbox/")) or "/written_tests/" in filename


def _place(frame: traceback.FrameSummary) -> str:
    return "the cell" if frame.name == "<module>" and frame.filename.startswith("<cell") else frame.name


def _hint(error: BaseException) -> str:
    if isinstance(error, EOFError):
        return "\nNobody can type here, so input() gets nothing. Put the values in the code."
    if isinstance(error, SystemExit):
        return "\nDo not exit. End with final_answer(value)."
    if isinstance(error, ModuleNotFoundError):
        return '\nDo without it, or start the block with these lines:\n# /// script\n# dependencies = ["NAME"]\n# ///'
    if isinstance(error, OSError) and error.filename and error.errno in (errno.EACCES, errno.EROFS):
        return "\nWrite only under FILES. Secret files, and paths that the user did not name, cannot be read."
    return ""
