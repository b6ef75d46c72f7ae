"""A program's build folder, in which each source is compiled once."""

import fcntl
import hashlib
import json
import os
import re
import signal
import tempfile
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from pathlib import Path

from auto_tool_agent.tools.languages.process import TIMED_OUT, Finished, run_process, with_note
from auto_tool_agent.tools.languages.sources import Files, is_code, main_file, write_files
from auto_tool_agent.tools.languages.table import PLACEHOLDER, Language, language_called, read_languages

_MAY_GO_ON = "The compiler keeps what it has done, so another try may finish. If not, the run needs a longer --timeout."


def toolchain(name: str) -> tuple[Language, Path]:
    """The language's row, and its compiler or interpreter."""
    table = read_languages(os.environ.get("AUTO_TOOL_AGENT_LANGUAGES", ""))
    if not (language := language_called(name, table)):
        raise ValueError(f"There is no language {name[:40]!r}. The first argument is one of: {', '.join(table)}.")
    if not (program := language.find_program()):
        raise RuntimeError(f"{language.name} cannot be run here: {language.lack}")
    return language, program


@dataclass(frozen=True)
class Build:
    language: Language
    program: Path
    files: Files
    folder: Path

    @classmethod
    def of(cls, language: Language, program: Path, files: Files) -> "Build":
        digest = hashlib.sha256(json.dumps([language.name, files], sort_keys=True).encode()).hexdigest()
        return cls(language, program, files, _builds() / digest[:16])

    def compile(self, seconds: float) -> Finished:
        """All that the compiler said is in `stderr`."""
        record = self.folder / "compiled.json"
        (self.folder / "out").mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if record.exists():
                return Finished(*json.loads(record.read_text()))
            write_files(self.files, self.folder / "source")
            done = self._compile(seconds)
            if done.exit_code not in (TIMED_OUT, 128 + signal.SIGKILL):
                record.write_text(json.dumps(astuple(done)))
            return done

    def run(self, folder: Path, seconds: float, stdin: str | bytes, arguments: Sequence[str]) -> Finished:
        command = [*self._filled(self.language.run, self.folder / "source"), *arguments]
        done = run_process(command, folder, seconds, stdin, self._variables())
        return replace(done, stderr=self._with_own_names(done.stderr))

    def _compile(self, seconds: float) -> Finished:
        main, needed = main_file(self.language, self.files), self.language.must_hold
        if needed not in self.files[main]:
            return Finished("", f"{main} would only be printed. Start it with {needed}{self.language.name}", 1)
        if not self.language.compile:
            return Finished("", "", 0)
        command = self._filled(self.language.compile, Path())
        done = run_process(command, self.folder / "source", seconds, variables=self._variables(), merge=True)
        said = self._with_own_names(done.stdout)
        if done.exit_code == TIMED_OUT:
            return Finished("", with_note(said, f"{done.stderr} {_MAY_GO_ON}"), TIMED_OUT)
        return Finished("", with_note(said, done.stderr) if done.stderr else said, done.exit_code)

    def _variables(self) -> dict[str, str]:
        return {name: " ".join(self._filled([text], Path())) for name, text in self.language.environment.items()}

    def _filled(self, words: Sequence[str], base: Path) -> list[str]:
        """`base` is the way to the sources from where the command runs."""
        main = main_file(self.language, self.files)
        sources = [name for name in self.files if is_code(self.language, name)]
        namespace = self.language.namespace and re.search(self.language.namespace, self.files[main], re.M)
        lists = {
            "{sources}": [str(base / name) for name in sources],
            "{siblings}": [str(base / name) for name in sources if Path(name).parent == Path(main).parent],
        }
        values = {
            "program": self.program,
            "bin": self.program.resolve().parent,
            "source": self.folder / "source",
            "main": base / main,
            "module": f"{namespace[1]}.{Path(main).stem}" if namespace else Path(main).stem,
            "out": self.folder / "out",
            "cache": self.folder.parent / f"{self.language.name}-cache",
            "scratch": tempfile.gettempdir(),
            "heap_mb": max(int(os.environ.get("AUTO_TOOL_AGENT_MEMORY_MB", "512")) // 2, 32),
            **{key.strip("{}"): " ".join(names) for key, names in lists.items()},
        }
        return [
            part for word in words for part in lists.get(word) or [PLACEHOLDER.sub(lambda at: str(values[at[1]]), word)]
        ]

    def _with_own_names(self, text: str) -> str:
        return text.replace(f"{self.folder / 'source'}{os.sep}", "")


def _builds() -> Path:
    """All the jails of a run share one folder, and no other run sees it."""
    return Path(os.environ.get("AUTO_TOOL_AGENT_BUILDS") or _builds_outside_a_run().name)


@cache
def _builds_outside_a_run() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="auto_tool_agent-builds-")
