"""Finds the table among a file's lines: its header below any title, and its end above totals and notes."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from statistics import median_high
from typing import Any

from auto_tool_agent.tools.tables.columns import is_no_value
from auto_tool_agent.tools.tables.dates import is_date
from auto_tool_agent.tools.tables.numbers import UNITS, is_number, readings
from auto_tool_agent.tools.tables.table import Grid, Line

LONGEST_FOOTER = 10
TOTAL = (
    r"(?i)(?:(?:\S+ ){0,3}totals?|totals?(?: \S+){1,3}|totale|totaal|sum|summe|gesamt|gesamtsumme"
    r"|(?:full|whole) \w+|all \w+|year to date):?"
)
_COUNT_OF_ROWS = r"^\(?\d[\d,.]* (?i:rows?|records?)\b"  # as psql, SQL*Plus and many exports end
NOTE = rf": |^[*#]|(\S+ ){{3}}|{_COUNT_OF_ROWS}"
"""These two are for DuckDB as well as for `re`."""

_TOP_LINES = 60
_PLAIN_TOTAL = re.compile(r"(grand )?\S+", re.IGNORECASE)
_NAMED_NOTE = re.compile(rf"((foot)?notes?|sources?|quelle|hinweis)( \d+)?:|\*+ ?\w|{_COUNT_OF_ROWS}", re.IGNORECASE)
_LONGEST_PREAMBLE = 10
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(rf"\(\D*\)|\[\D*\]|{UNITS}|units?|-")


def find_body(
    lines: Iterable[Line], header_line: int | None, header: Sequence[Any] | None = None
) -> tuple[Sequence[Any], Iterator[Line]]:
    """The header's cells, unless they are given, and the lines below it that are not empty."""
    rest: Iterator[Line] = (line for line in lines if line[1].count("") < len(line[1]))
    if header is None:
        top = list(islice(rest, _TOP_LINES + (header_line or 0)))
        start, header = _find_header(top, header_line)
        rest = chain(top[start + bool(header and _is_units_row(top[start:])) :], rest)
    return header, (line for line in rest if line[1] != header)  # joined files repeat it


def grid_of(header: Sequence[Any], body: Iterable[Line], limit: int | None) -> Grid:
    """The cells under each column name, less totals and notes."""
    lines = list(islice(body, limit and limit + LONGEST_FOOTER))

    def cells_at(left_out: set[int], place: int) -> Iterator[Any]:
        return (cells[place] for number, cells in lines if place < len(cells) and number not in left_out)

    surplus = totals_and_notes(lines[:1] + lines[1:][-LONGEST_FOOTER:], len(header), cells_at)
    lines = [line for line in lines if line[0] not in surplus]
    columns = list(zip_longest(header, *(cells for _, cells in lines), fillvalue=""))
    named = zip(column_names(header, len(columns)), columns, strict=True)
    kept = {name: cells[1:] for name, cells in named if cells.count("") < len(cells)}
    return Grid(kept, [number for number, _ in lines])


def totals_and_notes(ends: list[Line], width: int, cells_at: Callable[[set[int], int], Iterable[Any]]) -> set[int]:
    """The lines that a sum or a count must not include, among the first line of data and the last few.

    `cells_at` gives a whole column, less some lines. It is called only if a line is labelled as a total.
    """
    end = len(ends)
    for index in range(end - 1, 0, -1):
        (number, cells), (number_above, above) = ends[index], ends[index - 1]
        text, *others = map(str, _filled(cells))
        if others or max(width, len(cells)) < 2 or not re.search(NOTE, text):
            break
        # Only an empty line or a word such as "Source:" tells notes from rows with one cell.
        if number > number_above + 1 or (_NAMED_NOTE.match(text) and len(_filled(above)) > 1):
            end = index
    surplus = {number for number, _ in ends[end:]}
    for line in (ends[end - 1], ends[0]) if end > 1 else ():  # Cost Explorer puts the total first
        number, cells = line
        if re.fullmatch(TOTAL, label := str(_filled(cells)[0])):
            is_usual = line is not ends[0] and bool(_PLAIN_TOTAL.fullmatch(label))
            if _is_total(cells, partial(cells_at, surplus | {number}), is_usual):
                surplus.add(number)
                break
    return surplus


def _is_total(cells: Sequence[Any], column: Callable[[int], Iterable[Any]], is_usual: bool) -> bool:
    """One sum bears out a last "Total". Any other needs most of its largest, which rounding harms least."""
    places = [place for place, cell in enumerate(cells) if readings(cell) or _is_a_sum(cell)]
    if is_usual:
        return any(_adds_up(column(place), cells[place]) for place in places)
    largest = sorted(places, key=lambda place: -abs(readings(cells[place]).get(".", 0)))[:3]
    return 2 * sum(_adds_up(column(place), cells[place]) for place in largest) > len(largest)


def _is_a_sum(cell: Any) -> bool:
    return str(cell).upper().startswith(("=SUM(", "=SUBTOTAL("))


def _adds_up(cells: Iterable[Any], total: Any) -> bool:
    if _is_a_sum(total):
        return True
    sums = {".": 0.0, ",": 0.0}
    for cell in cells:
        for mark, number in readings(cell).items():
            sums[mark] += number
    totals = readings(total).items()
    return any(math.isclose(sums[mark], number, rel_tol=1e-3, abs_tol=1e-6) for mark, number in totals)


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


def column_names(header: Sequence[Any], width: int) -> list[str]:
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
    over_numbers = [cell for cell, below in zip(body[0][1], body[1][1], strict=False) if type_of(below) == "number"]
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
        only_values_below = all(type_of(cell) != "text" for cell in top[later + 1][1])
        under_groups = later == index + 1 and (len(set(groups)) < len(_filled(groups)) or only_values_below)
        after_gap = number > top[later - 1][0] + 1
        is_full = len(_filled(cells)) >= len(_filled(groups))
        if (under_groups or after_gap) and is_full and _stands_over_values(cells, top[later + 1 :]):
            is_table_above = later > index + 2 and _stands_over_values(groups, top[index + 1 : later])
            return index if is_table_above or cells == groups else later
    return index


def _stands_over_values(cells: Sequence[Any], below: list[Line]) -> bool:
    is_words = all(type_of(cell) == "text" and not is_no_value(str(cell)) for cell in cells)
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
    pairs = [pair for pair in zip(row, below[0], strict=False) if "" not in pair]
    known = [pair for pair in pairs if not any(is_no_value(str(cell)) for cell in pair)]
    shapes = [(type_of(cell), type_of(under)) for cell, under in known]
    return all(shape == under for shape, under in shapes) and any(shape != "text" for shape, _ in shapes)


def _is_long_row(above: list[Sequence[Any]], row: Sequence[Any]) -> bool:
    """Whether a line with values only seems to be the header because it has more cells than the real one."""
    return not _is_label_row(row) and any(_is_label_row(cells) and len(_filled(cells)) > 1 for cells in above)


def _is_label_row(cells: Sequence[Any]) -> bool:
    return all(type_of(cell) == "text" or _YEAR.fullmatch(str(cell)) for cell in cells)


def type_of(cell: Any) -> str:
    return "number" if is_number(str(cell)) else "date" if is_date(str(cell)) else "text"
