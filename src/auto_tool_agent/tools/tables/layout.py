"""Finds the table among a file's lines: below its title, above its totals and notes."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from auto_tool_agent.tools.tables.header import column_names, filled, find_header, is_units_row
from auto_tool_agent.tools.tables.numbers import readings
from auto_tool_agent.tools.tables.table import Grid, Line, Options

_TOP_LINES = 60
_LONGEST_FOOTER = 10
_BATCH = 500
_TOTAL = re.compile(r"((grand )?totals?|totale|totaal|sum|summe|gesamt|gesamtsumme):?", re.IGNORECASE)


def lay_out(lines: Iterable[Line], options: Options, *, unnamed_cells: bool) -> Grid:
    """The cells under each column name. `unnamed_cells` lets a row run on past the header's end."""
    rest = (line for line in lines if line[1].count("") < len(line[1]))
    top = list(islice(rest, _TOP_LINES + (options.header or 0)))
    start, header = find_header(top, options.header)
    if header and is_units_row(top[start:]):
        start += 1
    body: Iterator[Line] = (line for line in chain(top[start:], rest) if line[1] != header)  # joined files repeat it
    if options.limit is not None:
        body = islice(body, options.limit + _LONGEST_FOOTER)
    if header and not unnamed_cells:
        body = _within(body, len(header))
    columns, numbers = _transpose(body, len(header))
    end = _end_of_data(columns, numbers)
    for column in columns:
        del column[end:]
    named = zip_longest(column_names(header, len(columns)), header, columns, fillvalue="")
    kept = {name: list(cells) for name, given, cells in named if given != "" or cells.count("") < len(cells)}
    return Grid(kept, numbers[:end])


def _within(lines: Iterable[Line], width: int) -> Iterator[Line]:
    for number, cells in lines:
        if len(cells) > width and any(cells[width:]):
            raise ValueError(
                f"Line {number} has {len(cells)} cells but the header has {width}: {list(cells)!r:.200}. Put quotes"
                " around a value that holds the separator, or pass header=LINE (0 for none) or separator=."
            )
        yield number, cells


def _transpose(lines: Iterator[Line], width: int) -> tuple[list[list[Any]], Sequence[int]]:
    """Columns and line numbers. It goes in batches, since a list for each row would double the memory."""
    columns: list[list[Any]] = [[] for _ in range(width)]
    numbers = array("L")
    while batch := list(islice(lines, _BATCH)):
        parts = list(zip_longest(*(cells for _, cells in batch), fillvalue=""))
        columns += [[""] * len(numbers) for _ in parts[len(columns) :]]
        for index, column in enumerate(columns):
            column += parts[index] if index < len(parts) else [""] * len(batch)
        numbers.extend(number for number, _ in batch)
    return columns, numbers


def _end_of_data(columns: list[list[Any]], numbers: Sequence[int]) -> int:
    """How many rows come before the totals and the notes, which a sum or a count must not include."""
    end = len(numbers)
    for index in range(end - 1, max(0, end - _LONGEST_FOOTER), -1):
        if not _is_note([column[index] for column in columns]):
            break
        if numbers[index] > numbers[index - 1] + 1:  # only an empty line tells notes from rows with one cell
            end = index
    return end - 1 if end > 1 and _is_total(columns, end - 1) else end


def _is_note(row: list[Any]) -> bool:
    cells = filled(row)
    return len(row) > 1 and len(cells) == 1 and bool(re.search(r": |^[*#]|(\S+ ){3}", str(cells[0])))


def _is_total(columns: list[list[Any]], index: int) -> bool:
    label = filled([column[index] for column in columns])[0]
    return bool(_TOTAL.fullmatch(str(label))) and any(_adds_up(column[:index], column[index]) for column in columns)


def _adds_up(cells: list[Any], total: Any) -> bool:
    if str(total).upper().startswith(("=SUM(", "=SUBTOTAL(")):
        return True
    sums = {".": 0.0, ",": 0.0}
    for cell in cells:
        for mark, number in readings(cell).items():
            sums[mark] += number
    return any(math.isclose(sums[mark], number, rel_tol=1e-3) for mark, number in readings(total).items())
