"""Scores a candidate in a fresh jail: by an evaluator, by a command, or by whether it compiles."""

import math
import time
import tokenize
from concurrent.futures import CancelledError, Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.jail.toolchains import languages_of
from auto_tool_agent.solvers.trial import Rights, Trial, run_trial
from auto_tool_agent.tools.languages.table import language_called

_HEAD_CHARACTERS, _TAIL_CHARACTERS = 500, 1000


@dataclass(frozen=True)
class Scorer:
    evaluator: Path | None = None
    test: str | None = None
    seconds: float = 60
    source: str | None = None
    """The evaluator's text, if a jail has read it. Its path is then never opened here."""


@dataclass(frozen=True)
class Score:
    value: float | None
    """Higher is better. None ranks last: it failed, timed out or was not a finite number."""
    feedback: str
    measured: bool


class Fitness:
    """Safe to use from several threads. The evaluator is read once, here, so no later change to its file counts."""

    def __init__(self, rights: Rights, deadline: float, scorer: Scorer, ext: str, executor: Executor) -> None:
        if scorer.evaluator and scorer.test:
            raise UsageError("Give either --evaluator or --test, not both.")
        self._scorer, self._ext, self._executor, self._deadline = scorer, ext, executor, deadline
        self._rights = rights
        self._language = language_called(ext, languages_of(rights.options.data_dir))
        self._evaluator = None
        if scorer.evaluator and scorer.source is not None:
            self._evaluator = {"source": scorer.source, "origin": str(scorer.evaluator)}
        elif scorer.evaluator:
            self._evaluator = _read(rights.options.working_dir / scorer.evaluator)

    def check(self) -> None:
        """Raises a UsageError if nothing could be scored."""
        if self._evaluator:
            value, said = self._run("load_evaluator", **self._evaluator)
            subject = f"The evaluator {self._scorer.evaluator}"
        elif self._scorer.test:
            value, said = self._run("find_command", command=self._scorer.test)
            subject = "The command of --test"
        elif self._language:
            value, said = self._run("find_compiler", language=self._language.name)
            subject = f"The compiler for {self._ext}"
        else:
            return
        if value is None:
            raise UsageError(f"{subject} cannot start in the jail. See docs/guides/solvers.md.\n{said}")

    def score(self, text: str) -> Score:
        if self._evaluator:
            return Score(*self._run("evaluate", text=text, ext=self._ext, **self._evaluator), measured=True)
        if self._scorer.test:
            return Score(*self._run("run_command", text=text, ext=self._ext, command=self._scorer.test), measured=True)
        if not text.strip():
            return Score(None, "It is empty.", measured=False)
        if self._language:
            return Score(*self._run("compile_only", text=text, language=self._language.name), measured=False)
        return Score(0.0, "", measured=False)

    def _run(self, action: str, **arguments: Any) -> tuple[float | None, str]:
        seconds = min(self._scorer.seconds, max(self._deadline - time.monotonic(), 1))
        trial = Trial(self._rights, action, {**arguments, "seconds": seconds}, seconds)
        try:
            value, said = self._executor.submit(run_trial, trial).result()
        except CancelledError:
            raise AgentError(
                "A scoring was called off. If there is a cluster, check that its scheduler runs."
            ) from None
        return value if value is not None and math.isfinite(value) else None, bounded(said)


def _read(path: Path) -> dict[str, str]:
    try:
        with tokenize.open(path) as file:
            return {"source": file.read(), "origin": str(path.resolve())}
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read the evaluator: {error}. --evaluator takes a Python file.") from None


def bounded(text: str) -> str:
    text = text.strip()
    left_out = len(text) - _HEAD_CHARACTERS - _TAIL_CHARACTERS
    if left_out <= 0:
        return text
    return f"{text[:_HEAD_CHARACTERS]}\n... {left_out:,} characters left out ...\n{text[-_TAIL_CHARACTERS:]}"
