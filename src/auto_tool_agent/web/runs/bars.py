"""A bar chart's figures and axis. Places are percentages, so text keeps its size at any width."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_UNKNOWN_SHARE = 10
"""The length of the mark that stands for an unknown amount."""


@dataclass(frozen=True)
class Part:
    value: float
    text: str


@dataclass(frozen=True)
class Bar:
    parts: Sequence[Part]
    """One for each series."""
    text: str
    has_unknown: bool = False


@dataclass(frozen=True)
class Measure:
    title: str
    series: dict[str, str]
    """Each name, with the class that colours it."""
    tick: Callable[[float], str]
    total: str = ""
    """The heading of a column for the bar's own text, if that says more than its parts."""


@dataclass(frozen=True)
class Chart:
    measure: Measure
    bars: dict[str, Bar]
    ticks: list[tuple[float, str]]
    top: float
    unknown_share = _UNKNOWN_SHARE

    def share(self, value: float) -> float:
        return round(100 * value / self.top, 2)

    @property
    def has_unknown(self) -> bool:
        return any(bar.has_unknown for bar in self.bars.values())


def chart_of(measure: Measure, bars: dict[str, Bar]) -> Chart:
    room = 1 - _UNKNOWN_SHARE / 100
    lengths = [sum(part.value for part in bar.parts) / (room if bar.has_unknown else 1) for bar in bars.values()]
    if not (longest := max(lengths, default=0)):
        return Chart(measure, bars, [(0, "")], 1)  # a figure on this axis would give the unknown a size
    step = _round_step(longest)
    steps = math.ceil(round(longest / step, 6))
    ticks = [(round(100 * count / steps, 2), measure.tick(count * step)) for count in range(steps + 1)]
    return Chart(measure, bars, ticks, steps * step)


def brief(number: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:g}{letter}"
    return f"{number:f}".rstrip("0").rstrip(".")


def _round_step(longest: float) -> float:
    """Four of it reach the longest."""
    power = 10.0 ** math.floor(math.log10(longest / 4))
    return next(power * factor for factor in (1, 2, 2.5, 5, 10) if round(longest / (power * factor), 6) <= 4)
