"""Writing, copying, deleting and looking at files."""

import os
import re
import shutil
import unicodedata
from datetime import datetime
from pathlib import Path
from typing import Any

from auto_tool_agent.tools.toolbox import places
from auto_tool_agent.tools.toolbox.places import StrPath, destination, find, layers
from auto_tool_agent.tools.toolbox.text_files import encoded, read_text

_SLUG_BYTES = 200


def save_string_to_file(content: str, filename: StrPath) -> str:
    """Write the text to a file, exactly and as UTF-8. Gives its path."""
    return places.write_bytes(filename, encoded(content, "utf-8", filename))


def append_string_to_file(content: str, filename: StrPath) -> str:
    """Add the text to the end of a file, which is made if need be. Gives its path."""
    if not find(filename).exists():
        return save_string_to_file(content, filename)
    file = read_text(filename)
    return file.save(file.text + file.fitted(content))


def copy_file(source_filename: StrPath, dest_filename: StrPath) -> str:
    """Copy a file byte for byte. Gives the copy's path."""
    source = find(source_filename)
    if any(place.is_dir() for place in layers(dest_filename)):
        dest_filename = Path(dest_filename, source.name)
    if (target := destination(dest_filename)).exists() and target.samefile(source):
        raise ValueError(f"{source_filename} and {dest_filename} are the same file. Give the copy another name.")
    with source.open("rb") as original, places.open_to_write(dest_filename, like=source) as copy:
        shutil.copyfileobj(original, copy)
    return str(target)


def delete_file(filepath: StrPath) -> str:
    """Delete a file."""
    path = _to_delete(filepath)
    if path.is_dir() and not path.is_symlink():
        raise IsADirectoryError(f"{filepath} is a folder. Use delete_directory.")
    path.unlink()
    return _deleted(filepath)


def delete_directory(directory_path: StrPath, recursive: bool = False) -> str:
    """Delete an empty folder, or with `recursive` a folder and all in it."""
    path = _to_delete(directory_path)
    if path.is_symlink() or not path.is_dir():
        raise NotADirectoryError(f"{directory_path} is not a folder. Use delete_file.")
    if any(own.is_relative_to(path.resolve()) for own in (places.files_folder(), Path.cwd())):
        raise PermissionError(f"{directory_path} is the run's own folder. Delete the things in it.")
    if not recursive and any(path.iterdir()):
        raise OSError(f"{directory_path} is not empty. To delete all in it, pass recursive=True.")
    shutil.rmtree(path)
    return _deleted(directory_path)


def mkdir(directory_path: StrPath, parents: bool = True) -> str:
    """Make a directory. Gives its path."""
    if not parents:
        places.folder_layers(Path(directory_path).parent)
    path = destination(directory_path)
    path.mkdir(parents=True, exist_ok=True)
    return str(path)


def force_directories(file_path: StrPath) -> str:
    """Make the parent folders of a file. Gives the innermost one's path."""
    return mkdir(os.path.split(file_path)[0] or ".")


def is_file(filename: StrPath) -> bool:
    """Whether a file of this name exists."""
    return find(filename).is_file()


def get_file_size(filename: StrPath) -> int:
    """A file's size in bytes."""
    if (path := find(filename)).is_dir():
        raise IsADirectoryError(f"{filename} is a folder. Add up the sizes of the files that list_directory gives.")
    return path.stat().st_size


def get_file_info(filepath: StrPath) -> dict[str, Any]:
    """The keys size, modified_time, is_file, is_dir, exists, readable and writable."""
    path = next(iter(layers(filepath)), Path(filepath))
    status = path.stat() if path.exists() else None
    return {
        "size": status.st_size if status else None,
        "modified_time": _stamp(datetime.fromtimestamp(status.st_mtime)) if status else None,
        "is_file": path.is_file(),
        "is_dir": path.is_dir(),
        "exists": status is not None,
        "readable": _can_read(path),
        "writable": places.is_writable(path.resolve()) and os.access(path, os.W_OK),
    }


def create_filename(topic: str, extension: str = ".md") -> str:
    """A topic's slug, with that ending."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", topic.lower()))
    slug = "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain)))
    if not slug or len(slug.encode()) > _SLUG_BYTES:
        raise ValueError(f"A topic needs letters or digits, and at most {_SLUG_BYTES} of them. Pass a few words.")
    return f"{slug}.{extension.lstrip('.')}" if extension else slug


def get_now() -> str:
    """The date and time, with the zone."""
    return _stamp(datetime.now())


def _stamp(moment: datetime) -> str:
    return moment.astimezone().isoformat(" ", "seconds")


def _can_read(path: Path) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _to_delete(name: StrPath) -> Path:
    path = next(iter(layers(name)), None)
    if path is None:
        raise FileNotFoundError(f"There is no {name}, so nothing was deleted.")
    if not path.is_absolute() and not places.is_writable(Path(os.path.normpath(path.parent.resolve() / path.name))):
        raise PermissionError(f"{name} is read-only. The user can allow changes with --allow-write or --repo.")
    return path


def _deleted(name: StrPath) -> str:
    return f"Deleted this run's copy of {name}. The original stays." if layers(name) else f"Deleted {name}."
