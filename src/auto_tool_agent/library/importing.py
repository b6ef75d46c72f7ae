"""Reads other people's tools from a folder or a git repository. Nothing of theirs runs, and no link is followed."""

import os
import re
import stat
import subprocess
import tempfile
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.library.copies import Copies
from auto_tool_agent.library.version import Version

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


@dataclass(frozen=True)
class Found:
    versions: list[Version]
    unread: dict[str, str]
    """Why each of the other tools was not read."""


def read_tools(source: str) -> Found:
    if _GIT_URL.fullmatch(source):
        with tempfile.TemporaryDirectory(prefix="auto_tool_agent-import-") as folder:
            _clone(source, folder)
            return _read_folder(Path(folder), _LOGIN.sub("", source))
    if not Path(source).expanduser().is_dir():
        raise UsageError(f'"{source}" is neither a folder nor a git URL, such as https://example.com/team/tools.git')
    return _read_folder(Path(source).expanduser(), source)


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
        said = error.stderr.strip() if isinstance(error, subprocess.CalledProcessError) else "It took too long."
        remedy = "Check the URL, or clone it yourself and import the folder."
        raise AgentError(_LOGIN.sub("", f"git could not clone {url}. {remedy}\n{said}")) from None


def _read_folder(root: Path, origin: str) -> Found:
    archive = root / "tools_archive"
    copies = Copies(archive if archive.is_dir() and not archive.is_symlink() else root)
    found = Found([], {})
    for name in sorted(copies.stamps()):
        source, tests = copies.paths(name)
        try:
            texts = _read(source), _read(tests) if os.path.lexists(tests) else ""
            found.versions.append(Version(name, *texts, request=f"imported from {origin}"))
        except (OSError, SyntaxError, ValueError) as error:
            found.unread[name] = f"It was not read: {error}"
    if not (found.versions or found.unread):
        raise UsageError(f"{origin} holds no tool. A tool is a file NAME.py, at the top or in tools_archive/.")
    return found


def _read(path: Path) -> str:
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path.name} is a symbolic link, or not a plain file.")
    if status.st_size > _FILE_BYTES:
        raise ValueError(f"{path.name} holds more than {_FILE_BYTES:,} bytes.")
    return decode_source(path.read_bytes())
