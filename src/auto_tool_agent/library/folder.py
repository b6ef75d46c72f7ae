"""Tools as files in a folder: the sandbox, an archive, or someone else's folder or git repository."""

import contextlib
import os
import re
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.util import decode_source
from pathlib import Path

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.library.version import MadeTests, Version, version_in

_GIT_URL = re.compile(r"(https?|ssh|git|file)://[^\s-].*|\w[\w.-]*@\w[\w.-]*:[^\s-].*")
_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_CLONE = ["git", "-c", f"core.hooksPath={os.devnull}", "clone", "--quiet", "--depth=1", "--template="]
_UNATTENDED = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_LFS_SKIP_SMUDGE": "1",
}
_CLONE_SECONDS, _FILE_BYTES = 300, 1_000_000


class ToolFolder:
    """Each tool is `NAME.py`, with its tests in `test_NAME.py`."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def stamps(self) -> dict[str, str]:
        """For each tool in the folder, a text that changes whenever either of its files does."""
        files = {}
        with contextlib.suppress(FileNotFoundError), os.scandir(self.path) as entries:
            files = {entry.name[:-3]: _stamp(entry) for entry in entries if entry.name.endswith(".py")}
        return {
            name: stamp + files.get(f"test_{name}", "")
            for name, stamp in files.items()
            if stamp and not name.startswith(("test_", "_", ".")) and name != "conftest"
        }

    def stamp(self, name: str) -> str:
        return "".join(map(_stamp, self.paths(name)))

    def read(self, name: str) -> Version:
        source, tests = (decode_source(path.read_bytes()) if path.exists() else "" for path in self.paths(name))
        return version_in(name, source, tests)

    def write(self, version: Version) -> None:
        self._write(version, with_source=True)

    def write_made(self, name: str, made: MadeTests | None) -> None:
        """Leaves all that a person wrote as it is."""
        found = self.read(name)
        if (wanted := replace(found, made=made)).test_file != found.test_file:
            self._write(wanted, with_source=False)

    def delete(self, name: str) -> None:
        for path in self.paths(name):
            path.unlink(missing_ok=True)

    def paths(self, name: str) -> tuple[Path, Path]:
        return self.path / f"{name}.py", self.path / f"test_{name}.py"

    def _write(self, version: Version, with_source: bool) -> None:
        source, tests = self.paths(version.name)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if version.test_file:
                write_atomically(tests, [version.test_file])
            else:
                tests.unlink(missing_ok=True)
            if with_source:
                write_atomically(source, [version.source])
        except OSError as error:
            raise AgentError(
                f"Cannot write {source}: {error.strerror}. Check the disk's space and its mode."
            ) from error


def _stamp(file: Path | os.DirEntry[str]) -> str:
    try:
        status = file.stat()
    except OSError:
        return ""
    return f"{status.st_ctime_ns}:{status.st_mtime_ns}:{status.st_size};"


@dataclass(frozen=True)
class ImportedTools:
    versions: list[Version]
    unread: dict[str, str]
    """Why each of the other tools was not read."""


def read_tools(source: str) -> ImportedTools:
    """Reads someone else's folder or git repository. None of its code runs, and no link is followed."""
    with fetched(source) as (folder, origin):
        return _read_folder(folder, origin)


@contextlib.contextmanager
def fetched(source: str) -> Iterator[tuple[Path, str]]:
    """The folder, or a passing clone of the git repository, and what to call it: a URL without its login."""
    if _GIT_URL.fullmatch(source):
        with tempfile.TemporaryDirectory(prefix="auto_tool_agent-import-") as folder:
            _clone(source, folder)
            yield Path(folder), _LOGIN.sub("", source)
    elif Path(source).expanduser().is_dir():
        yield Path(source).expanduser(), source
    else:
        raise UsageError(f'"{source}" is neither a folder nor a git URL, such as https://example.com/team/tools.git')


def _clone(url: str, folder: str) -> None:
    try:
        subprocess.run(
            [*_CLONE, "--no-recurse-submodules", "--", url, folder],
            env=os.environ | _UNATTENDED,
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # with no terminal, ssh cannot ask either
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_CLONE_SECONDS,
            check=True,
        )
    except FileNotFoundError as error:
        raise UsageError("git is not on PATH. Install it, or import a folder.") from error
    except subprocess.SubprocessError as error:
        reason = error.stderr.strip() if isinstance(error, subprocess.CalledProcessError) else "It took too long."
        remedy = "Check the URL, or clone it yourself and import the folder."
        raise AgentError(_LOGIN.sub("", f"git could not clone {url}. {remedy}\n{reason}")) from None


def _read_folder(root: Path, origin: str) -> ImportedTools:
    archive = root / "tools_archive"
    folder = ToolFolder(archive if archive.is_dir() and not archive.is_symlink() else root)
    imported = ImportedTools([], {})
    for name in sorted(folder.stamps()):
        source, tests = folder.paths(name)
        try:
            texts = _read(source), _read(tests) if os.path.lexists(tests) else ""
            imported.versions.append(version_in(name, *texts, request=f"imported from {origin}"))
        except (OSError, SyntaxError, ValueError) as error:
            imported.unread[name] = f"It was not read: {error}"
    if not (imported.versions or imported.unread):
        raise UsageError(f"{origin} holds no tool. A tool is a file NAME.py, at the top or in tools_archive/.")
    return imported


def _read(path: Path) -> str:
    return decode_source(read_plain_file(path))


def read_plain_file(path: Path) -> bytes:
    """Of someone else's, so a link, a device or a huge file raises a ValueError."""
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path.name} is a symbolic link, or not a plain file.")
    if status.st_size > _FILE_BYTES:
        raise ValueError(f"{path.name} holds more than {_FILE_BYTES:,} bytes.")
    return path.read_bytes()
