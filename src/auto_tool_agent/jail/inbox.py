"""A running jail cannot be widened, so what a later turn names is copied to a folder that it can read."""

import os
import re
import shutil
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Emit, Notice
from auto_tool_agent.core.options import Options
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.jail.backends import BACKENDS
from auto_tool_agent.jail.rights import secrets_under
from auto_tool_agent.jail.view import View, is_within, runtime

MAX_BYTES = 2**30


@dataclass(frozen=True)
class Inbox:
    folder: Path
    """No jail can write here, so none can plant a link for the host to follow."""
    options: Options
    environment: Environment
    emit: Emit
    opened: float = field(default_factory=time.time)

    def with_copies(self, intent: Intent, view: View, backend: str) -> str:
        """The request, naming a copy in place of each path that the jail cannot read."""
        request = intent.request
        if not BACKENDS[backend].confines:
            return request
        for path in intent.paths(self.options.working_dir):
            if not self._is_seen(path, view, backend) and (copy := self._copy(path)):
                request = self._renamed(request, path, copy)
        return request

    def _is_seen(self, path: Path, view: View, backend: str) -> bool:
        real = path.resolve()
        if is_within(real, [tree.resolve() for tree in (*view.write, *runtime().read)]):
            return True
        is_stale = BACKENDS[backend].pins_file(real, view) and real.is_file() and real.stat().st_ctime > self.opened
        return is_within(real, [tree.resolve() for tree in view.read]) and not is_stale

    def _copy(self, path: Path) -> Path | None:
        secrets = secrets_under(path, self.options, self.environment, self.emit)
        if secrets is None:
            return None
        real, copy = path.resolve(), Path(tempfile.mkdtemp(dir=self.folder), path.name)
        try:
            found = real.rglob("*") if real.is_dir() else [real]
            files = [one for one in found if one.is_file() and not one.is_symlink() and not is_within(one, secrets)]
            if sum(file.stat().st_size for file in files) > MAX_BYTES:
                raise OSError(f"it holds more than {MAX_BYTES // 2**30} GB")
            for file in files:
                (copy / file.relative_to(real)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, copy / file.relative_to(real))
        except OSError as error:
            raise UsageError(f"Cannot copy {path} into the jail: {error}. Name it in a new conversation.") from error
        if not files:
            return None
        self.emit(Notice(f"Written code reads a copy of {path}."))
        return copy

    def _renamed(self, request: str, path: Path, copy: Path) -> str:
        spellings = [path, os.path.relpath(path, self.options.working_dir), f"~/{os.path.relpath(path, Path.home())}"]
        spelt = rf"(?<![\w./~-])(\./)?({'|'.join(re.escape(str(one)) for one in spellings)})(?![\w-]|[./][\w*])"
        renamed, count = re.subn(spelt, lambda _: str(copy), request)
        return renamed if count else f"{request}\n(Read {copy} for {path.name}.)"
