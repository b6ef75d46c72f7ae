"""Which candidate is best, and which are bred from. Nothing here has an effect."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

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
    order = ranked(candidates)
    breeders = ([one for one in order if one.score.value is not None] or order)[:_BREEDERS]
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
