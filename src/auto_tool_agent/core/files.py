"""Writing a file so that a reader, a crash or a full disk never leaves half of it."""

import contextlib
import os
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO


def write_atomically(path: Path, pieces: Iterable[str]) -> None:
    with replacing(path) as file:
        file.writelines(pieces)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """What is written replaces the file (or the one that it links to) at the end, keeping its mode."""
    target = path.resolve()
    partial = target.with_name(f".{os.urandom(6).hex()}.partial")
    nameless = _open_nameless(target.parent)
    try:
        with open(nameless or partial, "x", encoding="utf-8", errors="backslashreplace", newline="") as file:  # noqa: PTH123
            with contextlib.suppress(FileNotFoundError):
                os.chmod(nameless or partial, stat.S_IMODE(target.stat().st_mode))  # noqa: PTH101
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                _give_name(nameless, target)
        if not nameless:
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _open_nameless(folder: Path) -> int | None:
    """A file that vanishes with its process, even on kill -9. Not every system or file system has them."""
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def _give_name(descriptor: int, target: Path) -> None:
    """A link cannot replace a file, so it goes by way of a fixed name, which the next writer clears after a kill."""
    waypoint = target.with_name(f".{zlib.crc32(os.fsencode(target.name)):08x}.partial")
    while True:
        try:
            # Only when it is given a src_dir_fd does Python follow the link in /proc.
            os.link(f"/proc/self/fd/{descriptor}", waypoint, src_dir_fd=descriptor)
            break
        except FileExistsError:
            waypoint.unlink(missing_ok=True)
    try:
        waypoint.replace(target)
    except FileNotFoundError:
        pass  # a writer of the same file came a moment later, and wins
    except OSError:
        waypoint.unlink(missing_ok=True)
        raise
