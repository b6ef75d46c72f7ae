"""Decides each column's type from all of its cells."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from itertools import filterfalse
from typing import Any, Literal, TypeVar

from auto_tool_agent.tools.tables import dates, numbers
from auto_tool_agent.tools.tables.numbers import are_identifiers, is_code
from auto_tool_agent.tools.tables.table import CellTypeError, Grid, ReadOptions, Table

Convention = TypeVar("Convention")
Type = Literal["number", "date", "serial date", "truth value", "text"]

_NO_VALUE = re.compile(
    r"n/?a|n\.a\.|nan|nat|null|none|\\N|[-\u2013\u2014?.]+|#(n/a|div/0!|value!|ref!|name\?|num!)", re.I
)
_TRUTH = {"true": True, "false": False}
_TYPE_TESTS: dict[Type, tuple[Callable[[str], bool], tuple[type, ...]]] = {
    "number": (numbers.is_number, (int, float)),
    "date": (dates.is_date, (date, datetime)),
    "truth value": (lambda text: text.lower() in _TRUTH, (bool,)),
}
_SAMPLE = 1000


@dataclass(frozen=True)
class _Column:
    type: Type
    texts: list[str]
    """The distinct texts to convert."""
    mismatch: str | None = None
    """The first cell that is not of the type."""


def typed_table(grid: Grid, options: ReadOptions, usual_decimal: str | None = None) -> Table:
    """The grid with typed cells. What a column leaves open, the file's other columns settle."""
    if unknown := [name for name in options.text if name not in grid.columns]:
        raise ValueError(f"text= names {unknown[0]!r}, but the columns are {list(grid.columns)}.")
    columns = {name: _infer_type(name, cells, options) for name, cells in grid.columns.items()}
    marks = {name: numbers.decimal_mark(each.texts) for name, each in columns.items() if each.type == "number"}
    orders = {name: dates.day_comes_first(each.texts) for name, each in columns.items() if each.type == "date"}
    typed = []
    for name, cells in grid.columns.items():
        settled = replace(
            options,
            decimal=options.decimal or marks.get(name) or _shared(marks.values()) or usual_decimal,
            dayfirst=next((o for o in (options.dayfirst, orders.get(name)) if o is not None), _shared(orders.values())),
        )
        try:
            typed.append(_convert(cells, columns.pop(name), settled))
        except CellTypeError as error:
            if options.limit is None:
                raise ValueError(
                    f"Column {name!r}, line {grid.lines[cells.index(error.cell)]}: {error.cell!r:.80} {error.cause}."
                    f" To keep the column as text, pass text={[*options.text, name]}."
                ) from None
            typed.append(_as_text(cells, options))
        cells.clear()  # a large table does not fit in memory twice
    names = list(grid.columns)
    return Table(names, [dict(zip(names, row, strict=True)) for row in zip(*typed, strict=True)][: options.limit])


def is_no_value(text: str) -> bool:
    """Whether the text is one such as n/a or #DIV/0!, which among numbers or dates stands for an empty cell."""
    return bool(_NO_VALUE.fullmatch(text))


def _shared(conventions: Iterable[Convention | None]) -> Convention | None:
    known = set(conventions) - {None}
    return known.pop() if len(known) == 1 else None


def _infer_type(name: str, cells: list[Any], options: ReadOptions) -> _Column:
    if name in options.text:
        return _Column("text", [])
    values = [cell for cell in dict.fromkeys(cells) if not _is_empty(cell, options)]
    texts = [cell for cell in values if type(cell) is str]
    stored = [cell for cell in values if type(cell) is not str]
    if dates.are_serials(name, values):
        return _Column("serial date", [])
    for kind, (test, native) in _TYPE_TESTS.items():
        sample = values[:: len(values) // _SAMPLE + 1]
        if not any(test(cell) if type(cell) is str else type(cell) in native for cell in sample):
            continue
        unusual = numbers.not_plain(texts) if kind == "number" else texts
        if kind == "number" and (are_identifiers(name, texts) or len(numbers.units(unusual)) > 1):
            break
        mismatches = [*filterfalse(test, unusual), *(cell for cell in stored if type(cell) not in native)]
        if not mismatches:
            return _Column(kind, texts)
        if _are_typos(set(mismatches), cells, kind):
            return _Column(kind, [], mismatches[0])
    return _Column("text", [])


def _is_empty(cell: Any, options: ReadOptions) -> bool:
    return type(cell) is str and (not cell or cell in options.missing or (not cell[0].isdigit() and is_no_value(cell)))


def _are_typos(mismatches: set[Any], cells: list[Any], kind: Type) -> bool:
    """Whether a few cells spoil a column of values. As text it would sort wrongly, and nobody would notice."""
    if kind == "truth value" or (kind == "number" and any(is_code(str(mismatch)) for mismatch in mismatches)):
        return False
    may_be_labels = kind == "number" and all(str(cell).isdigit() for cell in cells if cell and cell not in mismatches)
    share = sum(cell in mismatches for cell in cells) / (len(cells) - cells.count(""))
    return share <= (0.1 if may_be_labels else 0.34)


def _convert(cells: list[Any], column: _Column, options: ReadOptions) -> list[Any]:
    if column.mismatch is not None:
        remedy = f"Correct the cell, or read it as None with missing={[*options.missing, str(column.mismatch)]}"
        raise CellTypeError(column.mismatch, f"is no {column.type}, unlike the rest. {remedy}")
    match column.type:
        case "number":
            values = _looked_up(cells, numbers.parse_numbers(column.texts, options.decimal))
            if any(type(value) is float for value in values):
                return [float(value) if type(value) is int else value for value in values]
            return values
        case "date":
            values = _looked_up(cells, dates.parse_dates(column.texts, options.dayfirst))
            # A workbook stores a day as its midnight.
            if all(cell.time() == time() for cell in cells if type(cell) is datetime):
                values = [
                    cell.date() if type(cell) is datetime else day for cell, day in zip(cells, values, strict=True)
                ]
            return dates.comparable(values) or _as_text(cells, options)
        case "serial date":
            return dates.from_serials([None if _is_empty(cell, options) else float(cell) for cell in cells])
        case "truth value":
            return _looked_up(cells, {text: _TRUTH[text.lower()] for text in column.texts})
        case "text":
            return _as_text(cells, options)


def _looked_up(cells: list[Any], values: dict[str, Any]) -> list[Any]:
    return [values.get(cell) if type(cell) is str else cell for cell in cells]


def _as_text(cells: list[Any], options: ReadOptions) -> list[str | None]:
    """Text that equals what a person would type: with composed accents and ordinary spaces."""
    distinct = (text for text in dict.fromkeys(map(str, cells)) if text and text not in options.missing)
    texts = {text: unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ") for text in distinct}
    return list(map(texts.get, map(str, cells)))
