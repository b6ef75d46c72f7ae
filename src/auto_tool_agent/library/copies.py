"""The sandbox folder: each live tool's editable copy, `NAME.py`, with its tests in `test_NAME.py`."""

import contextlib
import os
from importlib.util import decode_source
from pathlib import Path

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.library.version import Version


class Copies:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def stamps(self) -> dict[str, str]:
        """For each tool in the folder, a text that changes whenever either of its files does."""
        files = {}
        with contextlib.suppress(FileNotFoundError), os.scandir(self.folder) as entries:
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
        return Version(name, source, tests)

    def write(self, version: Version) -> None:
        source, tests = self.paths(version.name)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if version.tests:
                write_atomically(tests, [version.tests])
            else:
                tests.unlink(missing_ok=True)
            write_atomically(source, [version.source])
        except OSError as error:
            raise AgentError(
                f"Cannot write {source}: {error.strerror}. Check the disk's space and its mode."
            ) from error

    def delete(self, name: str) -> None:
        for path in self.paths(name):
            path.unlink(missing_ok=True)

    def paths(self, name: str) -> tuple[Path, Path]:
        return self.folder / f"{name}.py", self.folder / f"test_{name}.py"


def _stamp(file: Path | os.DirEntry[str]) -> str:
    try:
        status = file.stat()
    except OSError:
        return ""
    return f"{status.st_ctime_ns}:{status.st_mtime_ns}:{status.st_size};"
