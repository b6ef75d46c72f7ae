"""Lets `sqlite3` read a database in write-ahead mode, which would otherwise need to write beside it."""

import contextlib
import os
from pathlib import Path
from typing import Any

_WRITE_AHEAD = slice(18, 20), b"\2\2"  # in the file's header


def adapt_sqlite(sqlite3: Any) -> None:
    connect = sqlite3.connect

    def connect_anywhere(database: Any, *arguments: Any, **options: Any) -> Any:
        with contextlib.suppress(OSError, TypeError):
            path = Path(database).absolute()
            with path.open("rb") as file:
                is_write_ahead = file.read(20)[_WRITE_AHEAD[0]] == _WRITE_AHEAD[1]
            if is_write_ahead and not _is_writable(path):
                database, options = _read_only_uri(path), options | {"uri": True}
        return connect(database, *arguments, **options)

    sqlite3.connect = connect_anywhere


def _is_writable(path: Path) -> bool:
    """By trying, since `os.access` knows nothing of Landlock."""
    try:
        os.close(os.open(path, os.O_RDWR))
    except OSError:
        return False
    return True


def _read_only_uri(path: Path) -> str:
    import shutil
    import tempfile

    log = Path(f"{path}-wal")
    if not log.exists():
        return f"{path.as_uri()}?immutable=1"
    copy = Path(tempfile.mkdtemp(), path.name)  # the newest rows are still in the log
    shutil.copyfile(path, copy)
    shutil.copyfile(log, f"{copy}-wal")
    return f"{copy.as_uri()}?mode=ro"
