"""Decides each column's type from all of its cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import filterfalse
from typing import Any, Literal, TypeVar

from auto_tool_agent.tools.tables import dates, numbers
from auto_tool_agent.tools.tables.numbers import are_identifiers, is_code
from auto_tool_agent.tools.tables.table import CellTypeError, Grid, ReadOptions, Table

Convention = TypeVar("Convention")
Type = Literal["number", "date", "serial date", "truth value", "text"]

_NEVER_A_VALUE = {"N/A", "not_supported", "no_information"}  # as in IAM's credential report
NO_VALUE = re.compile(  # for DuckDB as well
    r"(?i)n/?a|n\.a\.|nan|nat|null|none|\\N|#(n/a|div/0!|value!|ref!|name\?|num!)"
    "|[-\N{EN DASH}\N{EM DASH}?.]+|not_supported|no_information"
)
_TRUTH = {"true": True, "false": False}
_TYPE_TESTS: dict[Type, tuple[Callable[[str], bool], tuple[type, ...]]] = {
    "number": (numbers.is_number, (int, float)),
    "date": (dates.is_date, (date, datetime)),
    "truth value": (lambda text: text.lower() in _TRUTH, (bool,)),
}
_SAMPLE = 1000


@dataclass(frozen=True)
class Column:
    """What a column's cells mean."""

    type: Type
    values: Mapping[Any, Any]
    """The value of each distinct cell."""
    decimal: str | None = None
    units: Collection[str] = ()
    fault: CellTypeError | None = None
    """Why it cannot be typed without a guess. Its values are then text."""


@dataclass(frozen=True)
class _Inferred:
    type: Type
    texts: list[str]
    """The distinct texts to convert."""
    mismatch: str | None = None
    """The first cell that is not of the type."""
    units: Collection[str] = ()


def typed_table(grid: Grid, options: ReadOptions, usual_decimal: str | None = None) -> Table:
    """The grid with typed cells."""
    columns = judge({name: Counter(cells) for name, cells in grid.columns.items()}, options, usual_decimal)
    for name, column in columns.items():
        if column.fault and options.limit is None:
            raise refusal(name, grid.lines[grid.columns[name].index(column.fault.cell)], column.fault, options)
    typed = [map(column.values.get, grid.columns[name]) for name, column in columns.items()]
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*typed, strict=True)]
    return Table(list(columns), rows[: options.limit], {name: column.units for name, column in columns.items()})


def judge(counts: Mapping[str, Counter[Any]], options: ReadOptions, usual_decimal: str | None) -> dict[str, Column]:
    """Takes how often each cell occurs in each column. What a column leaves open, the file's other columns settle."""
    if unknown := [name for name in options.text if name not in counts]:
        raise ValueError(f"text= names {unknown[0]!r}, but the columns are {list(counts)}.")
    inferred = {name: _infer_type(name, cells, options) for name, cells in counts.items()}
    marks = {name: numbers.decimal_mark(each.texts) for name, each in inferred.items() if each.type == "number"}
    orders = {name: dates.day_comes_first(each.texts) for name, each in inferred.items() if each.type == "date"}
    columns = {}
    for name, cells in counts.items():
        settled = replace(
            options,
            decimal=options.decimal or marks.get(name) or _shared(marks.values()) or usual_decimal,
            dayfirst=next((o for o in (options.dayfirst, orders.get(name)) if o is not None), _shared(orders.values())),
        )
        try:
            values = _convert(list(cells), inferred[name], settled)
        except CellTypeError as fault:
            columns[name] = Column("text", _as_text(cells, options), fault=fault)
            continue
        if values is not None:
            meanings = dict(zip(cells, values, strict=True))
            columns[name] = Column(inferred[name].type, meanings, settled.decimal, inferred[name].units)
        elif name not in options.text and cells.keys() <= {"", *_NEVER_A_VALUE}:
            columns[name] = Column("text", dict.fromkeys(cells))
        else:
            columns[name] = Column("text", _as_text(cells, options))
    return columns


def refusal(name: str, line: object, fault: CellTypeError, options: ReadOptions) -> ValueError:
    return ValueError(
        f"Column {name!r}, line {line}: {fault.cell!r:.80} {fault.cause}."
        f" To keep the column as text, pass text={[*options.text, name]}."
    )


def may_be_typed(name: str, cells: Iterable[str]) -> bool:
    """Whether cells that were judged to be text may prove to be values, once more of the column is seen."""
    texts = [cell for cell in cells if cell and not is_no_value(cell)]
    values = [text for text in texts if any(test(text) for test, _ in _TYPE_TESTS.values())]
    return not texts or (bool(values) and not numbers.are_surely_identifiers(name, texts))


def is_no_value(text: str) -> bool:
    """Whether the text is one such as n/a or #DIV/0!, which among numbers or dates stands for an empty cell."""
    return bool(NO_VALUE.fullmatch(text))


def _shared(conventions: Iterable[Convention | None]) -> Convention | None:
    known = set(conventions) - {None}
    return known.pop() if len(known) == 1 else None


def _infer_type(name: str, cells: Counter[Any], options: ReadOptions) -> _Inferred:
    if name in options.text:
        return _Inferred("text", [])
    values = [cell for cell in cells if not _is_empty(cell, options)]
    texts = [cell for cell in values if type(cell) is str]
    stored = [cell for cell in values if type(cell) is not str]
    if dates.are_serials(name, values):
        return _Inferred("serial date", [])
    for kind, (test, native) in _TYPE_TESTS.items():
        sample = values[:: len(values) // _SAMPLE + 1]
        if not any(test(cell) if type(cell) is str else type(cell) in native for cell in sample):
            continue
        unusual = numbers.not_plain(texts) if kind == "number" else texts
        units = numbers.units(unusual) if kind == "number" else ()
        if kind == "number" and (are_identifiers(name, texts) or len(units) > 1 or _are_millicores(name, units)):
            break
        mismatches = [*filterfalse(test, unusual), *(cell for cell in stored if type(cell) not in native)]
        if not mismatches:
            return _Inferred(kind, texts, units=units)
        if _are_typos(set(mismatches), cells, kind):
            return _Inferred(kind, [], mismatches[0])
    return _Inferred("text", [])


def _are_millicores(name: str, units: Collection[str]) -> bool:
    """Kubernetes writes 250m beside 2, and the second is the larger."""
    return "m" in units and "cpu" in name.lower()


def _is_empty(cell: Any, options: ReadOptions) -> bool:
    return type(cell) is str and (not cell or cell in options.missing or (not cell[0].isdigit() and is_no_value(cell)))


def _are_typos(mismatches: set[Any], cells: Counter[Any], kind: Type) -> bool:
    """Whether a few cells spoil a column of values. As text it would sort wrongly, and nobody would notice."""
    if kind == "truth value" or (kind == "number" and any(is_code(str(mismatch)) for mismatch in mismatches)):
        return False
    may_be_labels = kind == "number" and all(str(cell).isdigit() for cell in cells if cell and cell not in mismatches)
    share = sum(cells[cell] for cell in mismatches) / (cells.total() - cells[""])
    return share <= (0.1 if may_be_labels else 0.34)


def _convert(cells: list[Any], column: _Inferred, options: ReadOptions) -> list[Any] | None:
    """None if the cells stay text."""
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
            return dates.comparable(_looked_up(cells, dates.parse_dates(column.texts, options.dayfirst)))
        case "serial date":
            return dates.from_serials([None if _is_empty(cell, options) else float(cell) for cell in cells])
        case "truth value":
            return _looked_up(cells, {text: _TRUTH[text.lower()] for text in column.texts})
        case "text":
            return None


def _looked_up(cells: list[Any], values: dict[str, Any]) -> list[Any]:
    return [values.get(cell) if type(cell) is str else cell for cell in cells]


def _as_text(cells: Iterable[Any], options: ReadOptions) -> dict[Any, str | None]:
    """Text that equals what a person would type: with composed accents and ordinary spaces."""
    return {
        cell: unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
        if (text := str(cell)) and text not in options.missing
        else None
        for cell in cells
    }
