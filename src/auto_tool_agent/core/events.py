"""What a run tells its listeners. The terminal and the history only listen."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Event:
    pass


@dataclass(frozen=True)
class Notice(Event):
    """Something that the user should know, such as a retry or a download."""

    text: str


@dataclass(frozen=True)
class TextStreamed(Event):
    """The next piece of the model's reply."""

    text: str


@dataclass(frozen=True)
class Progress(Event):
    """How far a long task has come, in bytes. It is over when `done` reaches `total`."""

    task: str
    done: int
    total: int


@dataclass(frozen=True)
class Warned(Event):
    """Something that may bear on the answer. The report keeps it."""

    text: str
    incomplete: bool = False
    """The answer is known to fall short."""


@dataclass(frozen=True)
class ModelChosen(Event):
    name: str
    endpoint: str | None


@dataclass(frozen=True)
class Briefed(Event):
    """What the model is told of the data before its first step."""

    text: str


@dataclass(frozen=True)
class StepStarted(Event):
    number: int


@dataclass(frozen=True)
class ToolChecked(Event):
    name: str
    lint_faults: tuple[str, ...]
    tests_passed: int
    tests_skipped: int
    test_failures: tuple[str, ...]


@dataclass(frozen=True)
class ToolSaved(Event):
    name: str
    path: Path
    verdict: str


@dataclass(frozen=True)
class ToolUsed(Event):
    name: str


@dataclass(frozen=True)
class StepFinished(Event):
    number: int
    reply: str
    cell: str
    observation: str
    failed: bool
    sent_back: bool = False


@dataclass(frozen=True)
class CallMade(Event):
    """An AWS operation, an HTTP request or a database query of written code. `error` is empty if it succeeded."""

    kind: str
    target: str
    account: str
    region: str
    error: str


@dataclass(frozen=True)
class AgentsAtWork(Event):
    """Those of a solver."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class CandidateScored(Event):
    contest: str
    """Tells one call of a solver from another in the same run."""
    id: int
    agent: str
    generation: int
    parents: tuple[int, ...]
    score: float | None
    measured: bool
    is_best: bool
    """So far."""


@dataclass(frozen=True)
class ContestEnded(Event):
    summary: str


@dataclass(frozen=True)
class FromChild(Event):
    """An event of a subagent. It is wrapped, so that no listener takes its steps for the run's own."""

    name: str
    event: Event


Emit = Callable[[Event], None]
