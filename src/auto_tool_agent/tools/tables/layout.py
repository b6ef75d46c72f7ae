"""Finds the table among a file's lines: its header below any title, and its end above totals and notes."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from statistics import median_high
from typing import Any

from auto_tool_agent.tools.tables.columns import is_no_value
from auto_tool_agent.tools.tables.dates import is_date
from auto_tool_agent.tools.tables.numbers import UNITS, is_number, readings
from auto_tool_agent.tools.tables.table import Grid, Line, ReadOptions

_TOP_LINES = 60
_LONGEST_FOOTER = 10
_BATCH = 500
_TOTAL = re.compile(r"((grand )?totals?|totale|totaal|sum|summe|gesamt|gesamtsumme):?", re.IGNORECASE)
_LONGEST_PREAMBLE = 10
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(rf"\(\D*\)|\[\D*\]|{UNITS}|units?|-")


def find_table(lines: Iterable[Line], options: ReadOptions, *, unnamed_cells: bool) -> Grid:
    """The cells under each column name. `unnamed_cells` lets a row run on past the header's end."""
    rest = (line for line in lines if line[1].count("") < len(line[1]))
    top = list(islice(rest, _TOP_LINES + (options.header or 0)))
    start, header = _find_header(top, options.header)
    if header and _is_units_row(top[start:]):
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
    named = zip_longest(_column_names(header, len(columns)), header, columns, fillvalue="")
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
    cells = _filled(row)
    return len(row) > 1 and len(cells) == 1 and bool(re.search(r": |^[*#]|(\S+ ){3}", str(cells[0])))


def _is_total(columns: list[list[Any]], index: int) -> bool:
    label = _filled([column[index] for column in columns])[0]
    return bool(_TOTAL.fullmatch(str(label))) and any(_adds_up(column[:index], column[index]) for column in columns)


def _adds_up(cells: list[Any], total: Any) -> bool:
    if str(total).upper().startswith(("=SUM(", "=SUBTOTAL(")):
        return True
    sums = {".": 0.0, ",": 0.0}
    for cell in cells:
        for mark, number in readings(cell).items():
            sums[mark] += number
    return any(math.isclose(sums[mark], number, rel_tol=1e-3) for mark, number in readings(total).items())


def _find_header(top: list[Line], given: int | None) -> tuple[int, Sequence[Any]]:
    """Where the data starts among a file's first lines, and the header's cells: none if it has no header."""
    if given == 0 or not top:
        return 0, []
    if given is not None:
        numbers = [number for number, _ in top]
        if given not in numbers:
            raise ValueError(
                f"Line {given} is empty, so it is not the header. The first line with cells is {numbers[0]}."
            )
        return numbers.index(given) + 1, top[numbers.index(given)][1]
    rows = [cells for _, cells in top]
    first = _past_details(top)
    width = median_high(len(_filled(cells)) for cells in rows[(first + len(rows)) // 2 :])
    index = next(index for index in range(first, len(rows)) if len(_filled(rows[index])) >= width)
    if index > first and top[index - 1][0] + 1 == top[index][0] and _is_header_with_gaps(rows[index - 1], rows[index:]):
        index -= 1
    index = _past_false_start(top, index)
    if _is_data(rows[index], rows[index + 1 :]) or _is_long_row(rows[first:index], rows[index]):
        return _nearest_labels(rows, first, index)
    return index + 1, rows[index]


def _column_names(header: Sequence[Any], width: int) -> list[str]:
    """A name for each column: on one line, unpadded and unique."""
    given = [" ".join(str(cell).removesuffix(" 00:00:00").split()) for cell in header]
    names: dict[str, None] = {}
    for place, name in enumerate(given + [""] * (width - len(given)), start=1):
        unique, count = name or f"column_{place}", 1
        while unique in names or (unique != name and unique in given):
            count += 1
            unique = f"{name or f'column_{place}'}_{count}"
        names[unique] = None
    return list(names)


def _is_units_row(body: list[Line]) -> bool:
    """Whether the first row only gives the units of the numbers below it."""
    if len(body) < 2:
        return False
    cells = [str(cell) for cell in _filled(body[0][1])]
    over_numbers = [cell for cell, below in zip(body[0][1], body[1][1], strict=False) if _type_of(below) == "number"]
    return all(map(_UNIT.fullmatch, cells)) and any(cell not in ("", "-") for cell in over_numbers)


def _filled(cells: Sequence[Any]) -> list[Any]:
    """The cells that are not empty."""
    return [cell for cell in cells if cell != ""]


def _past_details(top: list[Line]) -> int:
    """Skips comments and details such as "Exported:, today", which may be as wide as a narrow table."""
    for index, (_, cells) in enumerate(top):
        first, *others = map(str, _filled(cells))
        is_comment = first.startswith("#") and len(first) > 1 and not others
        is_detail = first.endswith(":") and len(others) == 1 and not others[0].endswith(":")
        is_title = not others and index + 1 < len(top) and str(top[index + 1][1][0]).endswith(":")
        if not (is_comment or is_detail or is_title):
            return index
    return 0


def _is_header_with_gaps(above: Sequence[Any], rows: list[Sequence[Any]]) -> bool:
    """Tells a header that leaves a column unnamed from a title, or from group names over the real header."""
    if not _is_label_row(above):
        return False
    if _is_label_row(rows[0]) and not all(map(_is_label_row, rows[1:])):
        return False
    return 2 * len(_filled(above)) > len(_filled(rows[0])) or (above[0] == "" and len(rows[0]) == 2)


def _past_false_start(top: list[Line], index: int) -> int:
    """Moves on to labels that stand over values, if what is above them is group names or a block of its own."""
    groups = top[index][1]
    for later in range(index + 1, min(index + _LONGEST_PREAMBLE, len(top) - 1)):
        number, cells = top[later]
        only_values_below = all(_type_of(cell) != "text" for cell in top[later + 1][1])
        under_groups = later == index + 1 and (len(set(groups)) < len(_filled(groups)) or only_values_below)
        after_gap = number > top[later - 1][0] + 1
        is_full = len(_filled(cells)) >= len(_filled(groups))
        if (under_groups or after_gap) and is_full and _stands_over_values(cells, top[later + 1 :]):
            is_table_above = later > index + 2 and _stands_over_values(groups, top[index + 1 : later])
            return index if is_table_above or cells == groups else later
    return index


def _stands_over_values(cells: Sequence[Any], below: list[Line]) -> bool:
    is_words = all(_type_of(cell) == "text" and not is_no_value(str(cell)) for cell in cells)
    return is_words and not any(_is_label_row(row) for _, row in below)


def _nearest_labels(rows: list[Sequence[Any]], first: int, data: int) -> tuple[int, Sequence[Any]]:
    """The widest line of labels above the first full row, for a header that is narrower than its data."""
    labels = [index for index in range(first, data) if _is_label_row(rows[index])]
    if not labels:
        return first, []
    index = max(reversed(labels), key=lambda index: len(_filled(rows[index])))
    return index + 1, rows[index]


def _is_data(row: Sequence[Any], below: list[Sequence[Any]]) -> bool:
    """Whether a line holds numbers or dates just where the next one does."""
    if _is_label_row(row) or not below:
        return False
    shapes = [
        (_type_of(cell), _type_of(under)) for cell, under in zip(row, below[0], strict=False) if "" not in (cell, under)
    ]
    return all(shape == under for shape, under in shapes)


def _is_long_row(above: list[Sequence[Any]], row: Sequence[Any]) -> bool:
    """Whether a line with values only seems to be the header because it has more cells than the real one."""
    return not _is_label_row(row) and any(_is_label_row(cells) and len(_filled(cells)) > 1 for cells in above)


def _is_label_row(cells: Sequence[Any]) -> bool:
    return all(_type_of(cell) == "text" or _YEAR.fullmatch(str(cell)) for cell in cells)


def _type_of(cell: Any) -> str:
    return "number" if is_number(str(cell)) else "date" if is_date(str(cell)) else "text"
