"""What a solver is given, and what it gives."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.solvers.fitness import Score, Scorer
from auto_tool_agent.solvers.selection import Candidate

_MOST_CANDIDATES = 64


@dataclass(frozen=True)
class Problem:
    task: str
    ext: str = ".py"
    scorer: Scorer = field(default_factory=Scorer)
    initial: str | None = None
    """The text that the evolutive solver starts from."""
    system_prompt: str = ""
    """Goes before each agent's system prompt."""
    label: str = ""
    """Names one problem of many. Its candidates are then neither shown nor put in the run's report."""

    def __post_init__(self) -> None:
        if not isinstance(self.task, str) or not self.task.strip():
            raise UsageError("There is no task. Say in words what is to be made.")
        if not isinstance(self.ext, str) or not re.fullmatch(r"\.?[\w+]{1,16}", self.ext):
            raise UsageError(f'"{self.ext}" is not the ending of a file. Give one such as .py or .md.')
        if self.scorer.evaluator and self.scorer.test:
            raise UsageError("Give either an evaluator or a test, not both.")
        object.__setattr__(self, "ext", "." + self.ext.removeprefix("."))

    @cached_property
    def intent(self) -> Intent:
        return Intent(self.task)


@dataclass(frozen=True)
class SolverConfig:
    candidates: int = 3
    """Agents at once: in all for the fast solver, and in each generation for the evolutive one."""
    generations: int = 5
    agent_steps: int = 10
    refinements: int = 1
    """How often an agent is shown its candidate's poor score, and tries again."""
    models: tuple[str, ...] = ()
    """The agents take them in turn. With none, each has the run's own."""
    final_model: str | None = None
    """Merges, judges and advises."""
    target: float | None = None
    plateau: int = 3
    resume: bool = False

    def __post_init__(self) -> None:
        for name, least in dict(candidates=1, generations=0, agent_steps=1, refinements=0, plateau=1).items():  # noqa: C408
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}.")
        if self.candidates > _MOST_CANDIDATES:
            raise UsageError(f"There can be at most {_MOST_CANDIDATES} candidates at once. Ask for fewer.")
        if not isinstance(self.target, int | float | None):
            raise UsageError(f"target must be a number, not {self.target!r}.")

    def model_of(self, place: int) -> str | None:
        return self.models[place % len(self.models)] if self.models else None


DEFAULT_CONFIG = SolverConfig()


@dataclass(frozen=True)
class Result:
    text: str
    score: Score
    """If it is not `measured`, its value is only a rung on the judge's ladder."""
    files: tuple[Path, ...]
    """The first holds the text."""
    stopped: str = "done"
    """Or "target", "plateau" or "budget"."""
    candidates: tuple[Candidate, ...] = ()

    @property
    def verdict(self) -> str:
        if self.score.value is None:
            return "it fails, as every candidate does"
        if self.score.measured:
            return f"measured: {self.score.value:.10g}"
        rivals = sum(candidate.score.value is not None for candidate in self.candidates) - 1
        return "judged by a model, not measured" if rivals else "not measured, and there was no other to judge it by"
