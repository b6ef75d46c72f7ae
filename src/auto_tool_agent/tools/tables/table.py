"""The values that the readers pass around."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]

Line = tuple[int, Sequence[Any]]
"""A line's number in its file, and its cells. An empty cell is an empty string."""


@dataclass(frozen=True)
class Table:
    """Column names, and rows that each have every column."""

    columns: list[str]
    rows: list[Row]


@dataclass(frozen=True)
class Grid:
    """Cells by column, not yet typed, and the line that each row came from."""

    columns: dict[str, list[Any]]
    lines: Sequence[int]


@dataclass(frozen=True)
class Options:
    """What the caller says about a file. `limit` makes it a peek: only so many rows, and doubts stay text."""

    limit: int | None = None
    header: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    text: Collection[str] = ()
    missing: Collection[str] = ()


class Doubt(Exception):
    """A cell that cannot be typed without a guess."""

    def __init__(self, cell: str, cause: str) -> None:
        self.cell, self.cause = cell, cause
