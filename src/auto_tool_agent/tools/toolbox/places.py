"""Where a path leads: what the run has written to FILES lies over the working folder."""

import json
import os
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]

WRITABLE = "AUTO_TOOL_AGENT_WRITABLE"
"""The variable that lists, in JSON, the places besides FILES that the run may change."""


def files_folder() -> Path:
    return Path(os.environ.get("AUTO_TOOL_AGENT_FILES", ".")).resolve()


def find(path: StrPath) -> Path:
    """A file that the run has written comes before one of the same name in the working folder."""
    written = _in_files(path)
    return written if written and written.is_file() else Path(path)


def layers(path: StrPath) -> list[Path]:
    """All that exists under this name: in FILES, and then in the working folder."""
    found = [place for place in (_in_files(path), Path(path)) if place and os.path.lexists(place)]
    return found[-1:] if len({os.path.realpath(place) for place in found}) == 1 else found


def folder_layers(path: StrPath) -> list[Path]:
    if folders := [place for place in layers(path) if place.is_dir()]:
        return folders
    if layers(path):
        raise NotADirectoryError(f"{path} is not a folder. Pass the folder that holds it.")
    raise FileNotFoundError(f"There is no folder {path}. list_directory('.') shows what there is.")


def destination(path: StrPath) -> Path:
    """Where a writer puts this path: in FILES, unless it is absolute or its own place is writable."""
    written = _in_files(path)
    if written and written.is_file():
        return written
    if Path(path).is_absolute() or is_writable(Path(path).resolve()):
        return Path(path)
    if written is None:
        raise PermissionError(f"{path} leads out of the run's folder. Use a relative path that stays inside it.")
    return written


def is_writable(real: Path) -> bool:
    """As the host says, since `os.access` knows nothing of Landlock, or of a run with no jail."""
    return any(map(real.is_relative_to, [files_folder(), *json.loads(os.environ.get(WRITABLE, "[]"))]))


def open_to_write(path: StrPath, like: Path | None = None) -> BinaryIO:
    """Makes the folders too. A new file gets the mode of `like`, or of the file that it lies over."""
    target, original = destination(path), like or find(path)
    mode = original.stat().st_mode & 0o777 | 0o200 if original.is_file() else 0o666
    target.parent.mkdir(parents=True, exist_ok=True)
    return open(target, "wb", opener=lambda name, flags: os.open(name, flags, mode))


def write_bytes(path: StrPath, data: bytes) -> str:
    """Gives the path that was written."""
    with open_to_write(path) as file:
        file.write(data)
    return os.fspath(file.name)


def _in_files(path: StrPath) -> Path | None:
    files = files_folder()
    return files / path if (files / path).resolve().is_relative_to(files) else None
