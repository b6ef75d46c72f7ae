"""The candidates of a contest: which is best, and which are bred from."""

import math
import random
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from auto_tool_agent.solvers.fitness import Score

MERGE = "merge"
_BREEDERS = 20
_WORTH_MIXING = 0.2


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
