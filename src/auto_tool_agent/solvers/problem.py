"""What a solver is given and what it gives: the problem, its candidates, and which are best or are bred from."""

import math
import random
import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.solvers.fitness import Score, Scorer

MERGE = "merge"
_BREEDERS = 20
_WORTH_MIXING = 0.2
_MOST_CANDIDATES = 64


@dataclass(frozen=True)
class Origin:
    agent: str
    generation: int = 0
    parents: tuple[int, ...] = ()
    model: str | None = None


@dataclass(frozen=True)
class Candidate:
    id: int
    """From 1, in the order of scoring."""
    text: str
    score: Score
    origin: Origin

    @property
    def worth(self) -> float:
        return -math.inf if self.score.value is None else self.score.value


def ranked(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Best first. Of equals, a merge that works comes first, and then the oldest."""

    def place(one: Candidate) -> tuple[float, bool, int]:
        return -one.worth, one.origin.agent != MERGE or one.score.value is None, one.id

    return sorted(candidates, key=place)


def essence(text: str) -> str:
    """What duplicates share: all but the white space at the ends of lines and of the text."""
    return "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")


def distance(one: Candidate, other: Candidate) -> float:
    """The share of their lines that only one of them has."""
    ours, theirs = ({line.strip() for line in candidate.text.split("\n")} - {""} for candidate in (one, other))
    return len(ours ^ theirs) / max(len(ours | theirs), 1)


def choose_parents(candidates: Sequence[Candidate], count: int, dice: random.Random) -> list[tuple[Candidate, ...]]:
    """For each child. The first comes from the best; the last mixes two, if two that work differ enough."""
    assignment = ranked(candidates)
    breeders = ([one for one in assignment if one.score.value is not None] or assignment)[:_BREEDERS]
    if not breeders:
        return [()] * count
    children = Counter(parent for one in candidates for parent in one.origin.parents)
    chosen = [breeders[0]]
    while len(chosen) < count:
        novelty = [(0.1 + min(distance(one, taken) for taken in chosen)) / (1 + children[one.id]) for one in breeders]
        chosen += dice.choices(breeders, [new / rank for rank, new in enumerate(novelty, 1)])
    mates = (one for one in breeders if one.score.value is not None and distance(one, chosen[-1]) >= _WORTH_MIXING)
    mate = next(mates, None) if count > 1 else None
    return [*((one,) for one in chosen[:-1]), (chosen[-1], mate) if mate else (chosen[-1],)]


def has_reached(candidates: Sequence[Candidate], target: float | None) -> bool:
    return target is not None and any(one.score.measured and one.worth >= target for one in candidates)


def generations_without_gain(candidates: Sequence[Candidate], last: int) -> int:
    return last - (ranked(candidates)[0].origin.generation if candidates else 0)


class Pool:
    """Safe to use from several threads."""

    def __init__(
        self,
        score: Callable[[str], Score],
        judge: Callable[[str, str], int],
        on_added: Callable[[Sequence[Candidate]], None],
        earlier: Sequence[Candidate] = (),
    ) -> None:
        """`judge` gives 1, 0 or -1 as its first text is better than its second, as good or worse."""
        self.candidates = tuple(earlier)
        self._score, self._judge, self._on_added = score, judge, on_added
        self._known = {essence(one.text): one for one in earlier}
        self._turns: dict[str, threading.Lock] = {}
        self._adding = threading.Lock()

    def add(self, text: str, origin: Origin) -> tuple[Candidate, bool]:
        """The candidate with this text, and whether it is new."""
        key = essence(text)
        with self._turns.setdefault(key, threading.Lock()):
            if key in self._known:
                return self._known[key], False
            score = self._score(text)
            with self._adding:
                candidate = Candidate(len(self.candidates) + 1, text, self._settled(text, score), origin)
                self.candidates += (candidate,)
                self._known[key] = candidate
                self._on_added(self.candidates)
            return candidate, True

    def _settled(self, text: str, score: Score) -> Score:
        """What is not measured meets the best so far, and stands a rung above it, beside it or below it."""
        if score.value is None or not math.isfinite(score.value):
            return replace(score, value=None)
        rivals = [one for one in ranked(self.candidates) if one.score.value is not None]
        if score.measured or not rivals:
            return score
        return replace(score, value=rivals[0].worth + self._judge(text, rivals[0].text))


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
