"""Delivers what a run produced: the answer to a file or standard output, and the files that it made to their folder."""

import contextlib
import errno
import io
import json
import os
import re
import select
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO
from urllib.parse import quote, unquote

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.files import replacing
from auto_tool_agent.core.report import Report
from auto_tool_agent.output.escaping import terminal_safe
from auto_tool_agent.output.formats import Origin, format_for, render, render_workbook

# After `>> log`, such a path leads to an ordinary file, which the shell holds open.
_OPEN_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")
_PICTURE_ENDINGS = {".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"}
_LINK_TARGET = re.compile(r"(?<=\]\()[^()\n]+(?=\))")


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


def check_not_for_a_terminal(format: str | None, stream: TextIO) -> None:
    if format == "xlsx" and stream.isatty():
        raise UsageError("A workbook cannot be shown at a terminal. Name a file for it, as in: -o answer.xlsx")


def deliver(
    answer: Answer, format: str | None, path: Path | None, made: Sequence[Path] = (), origin: Origin | None = None
) -> bool:
    """Writes the answer to the path, or else to standard output. A reader that leaves early is no error, but False.

    With no format, the path's ending chooses one.
    """
    try:
        document = None if format else _document_named(answer, made, path)
        format = format or format_for(path, answer=answer)
        with contextlib.suppress(BrokenPipeError), _opened(path) as stream:
            check_not_for_a_terminal(format, stream)
            if document:
                with document.open("rb") as file:
                    stream.buffer.writelines(file)
            elif format == "xlsx":
                stream.buffer.writelines(render_workbook(answer, origin))
            elif made and format == "markdown":
                folder = Path.cwd() if path is None or _is_stream(path) else path.resolve().parent
                _write(stream, markdown_with_pictures(answer, made, folder))
            else:
                _write(stream, render(answer, format, origin, pictures_among(made)))
            stream.flush()
            return not _has_lost_its_reader(stream)
    except OSError as error:
        remedy = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Mend that"
        raise AgentError(
            f"Cannot write the answer to {path or 'standard output'}: {error.strerror}. "
            f"{remedy}, or choose another file with -o."
        ) from error
    return False


def _has_lost_its_reader(stream: TextIO) -> bool:
    """A write does not tell: the command drops a broken pipe's error, and a pipe takes what nobody will read."""
    watcher = select.poll()
    with contextlib.suppress(io.UnsupportedOperation):  # a caller's own stream may have no descriptor
        watcher.register(stream, 0)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in watcher.poll(0))


def write_report(report: Report, path: Path) -> None:
    deliver(Answer.of(report), "json", path)


def _is_stream(path: Path) -> bool:
    """Whether the path is a device or a pipe: something to write to, never to replace."""
    try:
        return not stat.S_ISREG(path.stat().st_mode) or bool(_OPEN_DESCRIPTOR.fullmatch(str(path)))
    except FileNotFoundError:
        return False


def _opened(path: Path | None) -> contextlib.AbstractContextManager[TextIO]:
    if path is None:
        return _standard_output()
    if _is_stream(path):
        return path.open("a", encoding="utf-8", errors="backslashreplace", newline="")
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    return replacing(path)


@contextlib.contextmanager
def _standard_output() -> Iterator[TextIO]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe gets the same bytes as a file, whatever the locale of the cron job.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        yield sys.stdout
    except OSError:
        # Python flushes again as it exits, and would print the same error then.
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        raise


def _write(stream: TextIO, pieces: Iterable[str]) -> None:
    if stream.isatty():
        piece = "\n"
        for piece in pieces:
            stream.write(terminal_safe(piece))
        if not piece.endswith("\n"):
            stream.write("\n")
    else:
        stream.writelines(pieces)


def pictures_among(made: Sequence[Path]) -> list[Path]:
    return [path for path in made if path.suffix.lower() in _PICTURE_ENDINGS and _is_plain_file(path)]


def _document_named(answer: Answer, made: Sequence[Path], path: Path | None) -> Path | None:
    """The workbook or page that the run made itself, if the answer is just its name and the path is for one."""
    if not made or answer.listed or format_for(path) not in ("xlsx", "html"):
        return None
    named = _file_named(text.strip(), made) if isinstance(text := answer.value, str) else None
    return named if named and format_for(named) == format_for(path) and _is_plain_file(named) else None


def _is_plain_file(made: Path) -> bool:
    """Written code may have left a link to a file that it could not read itself."""
    return made.is_file() and made.resolve() == made


def markdown_with_pictures(answer: Answer, made: Sequence[Path], folder: Path) -> Iterator[str]:
    """Links to made files work from `folder`. A picture that the answer does not link follows it."""
    unlinked = [path for path in made if path.suffix.lower() in _PICTURE_ENDINGS]

    def relink(target: re.Match[str]) -> str:
        path = _file_named(unquote(target[0].strip("<>")), made)
        if path in unlinked:
            unlinked.remove(path)
        return _link(path, folder) if path else target[0]

    text = None if answer.listed else answer.value
    is_only_a_picture = isinstance(text, str) and _file_named(text.strip(), unlinked)
    if isinstance(text, str) and not is_only_a_picture:
        yield from render(Answer.of(_LINK_TARGET.sub(relink, text)), "markdown")
    elif not is_only_a_picture:
        yield from render(answer, "markdown")
    for place, path in enumerate(unlinked):
        label = re.sub(r"[\W_]+", " ", path.stem).strip()
        yield ("" if is_only_a_picture and not place else "\n") + f"![{label}]({_link(path, folder)})\n"


def _file_named(name: str, made: Sequence[Path]) -> Path | None:
    """By its whole path, or by its path within `FILES`."""
    ending = name.removeprefix("./").removeprefix("FILES/")
    fitting = [path for path in made if str(path) == name or str(path).endswith(f"/{ending}")]
    return min(fitting, key=lambda path: len(path.parts), default=None)


def _link(path: Path, folder: Path) -> str:
    return quote(os.fsencode(os.path.relpath(path, folder)))


class MadeFiles:
    """`FILES`, the folder in which a run makes files.

    Without `--files-dir`, they are made elsewhere and moved at the end, so no empty folder is ever left or seen.
    """

    def __init__(self, chosen: Path | None, default: Path) -> None:
        self._destination = (chosen or default).resolve()
        self._is_new = not self._destination.exists()
        self.folder = self._destination if chosen else Path(tempfile.mkdtemp(prefix="auto_tool_agent-files-")).resolve()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"Cannot make the folder {chosen}: {error.strerror}. Choose another --files-dir."
            ) from error
        self._before = stamps_in([self.folder])

    def collect(self) -> list[Path]:
        """Puts the files in their place, and lists those that the run made or changed."""
        made = self._newly_made()
        if made and self.folder != self._destination:
            try:
                self._destination.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self.folder, self._destination)
            except OSError as error:
                raise AgentError(f"The run's files stay in {self.folder}: {error}. Choose a --files-dir.") from error
        else:
            self.discard()
        return [self._destination / path for path in made]

    def hand_over(self, default: Path) -> list[Path]:
        """As `collect`, for a turn of a conversation. The jail goes on using the folder, so it is copied."""
        made = self._newly_made()
        if made and self.folder != self._destination:
            self._destination = default.resolve()
            try:
                _copy_files(self.folder, self._destination)
            except OSError as error:
                raise AgentError(f"Cannot copy the run's files to {default}: {error}. Choose a --files-dir.") from error
        return [self._destination / path for path in made if (self._destination / path).exists()]

    def discard(self) -> None:
        """A chosen folder goes only if it is new and empty."""
        if self.folder != self._destination:
            shutil.rmtree(self.folder, ignore_errors=True)
        elif self._is_new:
            with contextlib.suppress(OSError):
                self.folder.rmdir()

    def with_final_paths(self, answer: Answer) -> Answer:
        return with_moved_paths(answer, self.folder, self._destination)

    def _newly_made(self) -> list[Path]:
        before, self._before = self._before, stamps_in([self.folder])
        return sorted(path.relative_to(self.folder) for path, _ in self._before - before if not path.is_dir())


def _copy_files(source: Path, destination: Path) -> None:
    """Written code may swap a file or a folder for a link at any moment, so none is followed."""
    for folder, _, names, descriptor in os.fwalk(source):
        place = destination / Path(folder).relative_to(source)
        place.mkdir(parents=True, exist_ok=True)
        for name in names:
            if stat.S_ISREG(mode := os.lstat(name, dir_fd=descriptor).st_mode):
                opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
                with os.fdopen(opened, "rb") as original, (place / name).open("xb") as copy:
                    shutil.copyfileobj(original, copy)
                    os.fchmod(copy.fileno(), mode & 0o777)


def with_moved_paths(answer: Answer, old_folder: Path, new_folder: Path) -> Answer:
    old, new = (json.dumps(str(folder))[1:-1].encode() for folder in (old_folder, new_folder))
    spool = tempfile.TemporaryFile()  # noqa: SIM115
    answer.spool.seek(0)
    spool.writelines(line.replace(old, new) for line in answer.spool)
    return replace(answer, spool=spool)


def stamps_in(trees: Iterable[Path]) -> set[tuple[Path, int]]:
    """Each file and folder, with the time of its last change."""
    stamps = set()
    for path in (path for tree in trees for path in [tree, *tree.rglob("*")]):
        with contextlib.suppress(OSError):
            stamps.add((path, path.lstat().st_ctime_ns))
    return stamps
