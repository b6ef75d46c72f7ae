"""`FILES`: the folder in which a run makes files."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, UsageError


class MadeFiles:
    """Without `--files-dir`, files are made elsewhere and moved at the end, so no empty folder is ever left or seen."""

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
        changed = [path for path, _ in stamps_in([self.folder]) - self._before]
        made = sorted(path.relative_to(self.folder) for path in changed if not path.is_dir())
        if self.folder == self._destination:
            if self._is_new:
                with contextlib.suppress(OSError):
                    self.folder.rmdir()
        elif made:
            try:
                self._destination.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self.folder, self._destination)
            except OSError as error:
                raise AgentError(f"The run's files stay in {self.folder}: {error}. Choose a --files-dir.") from error
        else:
            shutil.rmtree(self.folder, ignore_errors=True)
        return [self._destination / path for path in made]

    def with_final_paths(self, answer: Answer) -> Answer:
        return with_moved_paths(answer, self.folder, self._destination)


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
