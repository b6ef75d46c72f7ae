"""Lays out a contest's candidates: their parents by generation, and their scores in the order of scoring."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields

from auto_tool_agent.core.events import CandidateScored
from auto_tool_agent.core.report import Report
from auto_tool_agent.history.runs import Page, page_bounds

_CANDIDATES = 100  # on one page
_ABREAST = 6  # fit a phone
_ROW_PIXELS = 76
_FLOOR = 84  # where the lowest score lies; failures lie at 100


@dataclass(frozen=True)
class Point:
    """Places are percentages, from the top left."""

    candidate: CandidateScored
    best: float | None
    """The best score so far."""
    x: float
    y: float
    best_y: float | None


@dataclass(frozen=True)
class Lineage:
    points: Page[Point]
    levels: dict[float, float]
    """The score at each height of the axis."""
    places: dict[int, tuple[float, int]]
    """Of each id in the graph: a percentage across, and pixels down."""
    generations: dict[int, int]
    """Pixels down to each one's first row."""
    height: int
    winner: CandidateScored | None
    ancestry: set[int]
    """The winner, and all that it descends from."""
    failed: int
    is_measured: bool


def contests_of(report: Report) -> dict[str, list[CandidateScored]]:
    contests = defaultdict(list)
    for row in report.candidates:
        contests[row["contest"]].append(CandidateScored(*(row[field.name] for field in fields(CandidateScored))))
    return dict(contests)


def lineage_of(candidates: Sequence[CandidateScored], page_number: int) -> Lineage:
    number, pages, skipped = page_bounds(page_number, _CANDIDATES, len(candidates))
    window = slice(skipped, skipped + _CANDIDATES)
    shown, bests = candidates[window], _best_so_far(candidates)[window]
    values = [value for value in (*bests, *(one.score for one in shown)) if value is not None]
    low, high = min(values, default=0), max(values, default=0)

    def y(value: float) -> float:
        spread = high / 2 - low / 2  # halved, so that no difference overflows
        return round(_FLOOR * ((high / 2 - value / 2) / spread if spread else 0.5), 2)

    points = []
    for place, (one, best) in enumerate(zip(shown, bests, strict=True)):
        x, height = round(100 * (place + 0.5) / len(shown), 2), 100 if one.score is None else y(one.score)
        points.append(Point(one, best, x, height, None if best is None else y(best)))
    is_measured = any(one.measured for one in candidates)
    middle = low / 2 + high / 2 if is_measured else (low + high) // 2
    winner = next((one for one in reversed(candidates) if one.is_best and one.score is not None), None)
    return Lineage(
        Page(points, number, pages, len(candidates)),
        {y(value): value for value in (low, middle, high)} if values else {},
        *_graph(shown),
        winner=winner,
        ancestry=_ancestry(candidates, winner),
        failed=sum(one.score is None for one in candidates),
        is_measured=is_measured,
    )


def _best_so_far(candidates: Sequence[CandidateScored]) -> list[float | None]:
    best, bests = None, []
    for one in candidates:
        best = one.score if one.is_best else best
        bests.append(best)
    return bests


def _graph(candidates: Sequence[CandidateScored]) -> tuple[dict[int, tuple[float, int]], dict[int, int], int]:
    places: dict[int, tuple[float, int]] = {}
    generations: dict[int, int] = {}
    top = 0
    for (generation, _), group in sorted(_tiers(candidates).items()):
        # Under their parents, so that fewer lines cross.
        group.sort(key=lambda one: min((places[id][0] for id in one.parents if id in places), default=0))
        for start in range(0, len(group), _ABREAST):
            row, down = group[start : start + _ABREAST], top + _ROW_PIXELS // 3
            generations.setdefault(generation, down)
            places |= {one.id: (round(100 * (place + 0.5) / len(row), 2), down) for place, one in enumerate(row)}
            top += _ROW_PIXELS
    return places, generations, top


def _tiers(candidates: Sequence[CandidateScored]) -> dict[tuple[int, int], list[CandidateScored]]:
    """A candidate whose parent is of its own generation goes a tier below that parent."""
    tiers, tier_of = defaultdict(list), dict[int, tuple[int, int]]()
    for one in candidates:
        above = [tier_of[id][1] for id in one.parents if id in tier_of and tier_of[id][0] == one.generation]
        tier_of[one.id] = (one.generation, max(above, default=-1) + 1)
        tiers[tier_of[one.id]].append(one)
    return tiers


def _ancestry(candidates: Sequence[CandidateScored], winner: CandidateScored | None) -> set[int]:
    ids = {winner.id} if winner else set()
    for one in reversed(candidates):
        if one.id in ids:
            ids.update(one.parents)
    return ids
