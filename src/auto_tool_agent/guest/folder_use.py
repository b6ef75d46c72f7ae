"""Notices whether written code has used the working folder, which decides where its recipe may be replayed."""

import os
import sys
from typing import Any

_TAKE_A_PATH = {"open", "os.listdir", "os.scandir", "os.chdir", "sqlite3.connect"}
_START_A_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"}


class FolderUse:
    def __init__(self) -> None:
        self.seen = False
        self._folder = os.path.join(os.getcwd(), "")
        own = [*sys.path, sys.prefix, sys.base_prefix, os.environ["TMPDIR"], os.environ["AUTO_TOOL_AGENT_FILES"]]
        self._own = tuple(path for path in own if path and not self._folder.startswith(os.path.join(path, "")))
        sys.addaudithook(self._notice)

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _START_A_PROGRAM:
            self.seen = True
        elif event in _TAKE_A_PATH and not self.seen and not isinstance(arguments[0], int):
            path = os.path.join(self._folder, os.fsdecode(arguments[0] or "."), "")
            self.seen = path.startswith(self._folder) and not path.startswith(self._own)
