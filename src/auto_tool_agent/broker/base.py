"""One thing that an answer is known to lack."""

from collections.abc import Iterable
from dataclasses import dataclass

_SHOWN = 3


@dataclass(frozen=True)
class Shortfall:
    text: str
    remedy: str = ""
    """What the model can do about it, if anything."""


def some_of(names: Iterable[str], separator: str = "; ") -> str:
    """The first few, and how many more there are."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _SHOWN} more" if len(distinct) > _SHOWN else ""
    return separator.join(distinct[:_SHOWN]) + more
