"""What the readers of all formats share: their values, their options and the choice of a sheet."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

Row = dict[str, Any]

Line = tuple[int, Sequence[Any]]
"""A line's number in its file, and its cells. An empty cell is an empty string."""

_TYPE_NAMES = {bool: "boolean", int | float | Decimal: "number", date: "date", str: "text", object: "other"}


@dataclass(frozen=True)
class Table:
    """Column names, and rows that each have every column."""

    columns: list[str]
    rows: list[Row]
    units: Mapping[str, Collection[str]] = field(default_factory=dict, compare=False)
    """For each column, the currencies and units that stood beside its numbers."""


@dataclass(frozen=True)
class Grid:
    """Cells by column, not yet typed, and the line that each row came from."""

    columns: Mapping[str, Sequence[Any]]
    lines: Sequence[object]


@dataclass(frozen=True)
class ReadOptions:
    """What the caller says about a file. `limit` makes it a peek: so many rows, with ambiguous columns as text."""

    limit: int | None = None
    header: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    text: Collection[str] = ()
    missing: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal={self.decimal!r} is not a decimal mark. Pass '.' or ','.")
        if self.separator is not None and len(self.separator) != 1:
            raise ValueError(f"separator={self.separator!r} is not one character. Pass one such as ';'.")
        for name in ("text", "missing"):
            if isinstance(given := getattr(self, name), str):
                object.__setattr__(self, name, [given])


class CellTypeError(Exception):
    """A cell that cannot be typed without a guess."""

    def __init__(self, cell: str, cause: str) -> None:
        self.cell, self.cause = cell, cause


def type_names(values: Iterable[Any]) -> set[str]:
    """The kinds of these values, by the names that a recipe stores."""
    kinds = set(map(type, values)) - {type(None)}
    return {next(name for known, name in _TYPE_NAMES.items() if issubclass(kind, known)) for kind in kinds}


def is_url(name: object) -> bool:
    return isinstance(name, str) and name.startswith(("http://", "https://"))


def choose_sheet(names: list[str], wanted: str | int | None) -> str:
    """The sheet with this name, in any letter case, or at this place from 0; or else the only one."""
    if wanted is None:
        if len(names) == 1:
            return names[0]
        raise ValueError(f"It has several sheets with data: {names}. Pass the one to read, such as sheet={names[0]!r}.")
    if wanted in names:
        return str(wanted)
    for place, name in enumerate(names):
        if wanted == place or str(wanted).strip().casefold() == name.strip().casefold():
            return name
    raise ValueError(f"It has no sheet {wanted!r}. Pass one of {names}.")
