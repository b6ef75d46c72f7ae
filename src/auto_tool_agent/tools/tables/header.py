"""Which line names the columns."""

import re
from collections.abc import Sequence
from statistics import median_high
from typing import Any

from auto_tool_agent.tools.tables.columns import is_no_value
from auto_tool_agent.tools.tables.dates import is_date
from auto_tool_agent.tools.tables.numbers import UNITS, is_number
from auto_tool_agent.tools.tables.table import Line

_LONGEST_PREAMBLE = 10
_YEAR = re.compile(r"(19|20)\d\d")
_UNIT = re.compile(rf"\(\D*\)|\[\D*\]|{UNITS}|units?|-")


def find_header(top: list[Line], given: int | None) -> tuple[int, Sequence[Any]]:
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
    width = median_high(len(filled(cells)) for cells in rows[(first + len(rows)) // 2 :])
    index = next(index for index in range(first, len(rows)) if len(filled(rows[index])) >= width)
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


def is_units_row(body: list[Line]) -> bool:
    """Whether the first row only gives the units of the numbers below it."""
    if len(body) < 2:
        return False
    cells = [str(cell) for cell in filled(body[0][1])]
    over_numbers = [cell for cell, below in zip(body[0][1], body[1][1], strict=False) if _shape(below) == "number"]
    return all(map(_UNIT.fullmatch, cells)) and any(cell not in ("", "-") for cell in over_numbers)


def filled(cells: Sequence[Any]) -> list[Any]:
    """The cells that are not empty."""
    return [cell for cell in cells if cell != ""]


def _past_details(top: list[Line]) -> int:
    """Skips comments and details such as "Exported:, today", which may be as wide as a narrow table."""
    for index, (_, cells) in enumerate(top):
        first, *others = map(str, filled(cells))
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
    return 2 * len(filled(above)) > len(filled(rows[0])) or (above[0] == "" and len(rows[0]) == 2)


def _past_false_start(top: list[Line], index: int) -> int:
    """Moves on to labels that stand over values, if what is above them is group names or a block of its own."""
    groups = top[index][1]
    for later in range(index + 1, min(index + _LONGEST_PREAMBLE, len(top) - 1)):
        number, cells = top[later]
        only_values_below = all(_shape(cell) != "text" for cell in top[later + 1][1])
        under_groups = later == index + 1 and (len(set(groups)) < len(filled(groups)) or only_values_below)
        after_gap = number > top[later - 1][0] + 1
        is_full = len(filled(cells)) >= len(filled(groups))
        if (under_groups or after_gap) and is_full and _stands_over_values(cells, top[later + 1 :]):
            is_table_above = later > index + 2 and _stands_over_values(groups, top[index + 1 : later])
            return index if is_table_above or cells == groups else later
    return index


def _stands_over_values(cells: Sequence[Any], below: list[Line]) -> bool:
    is_words = all(_shape(cell) == "text" and not is_no_value(str(cell)) for cell in cells)
    return is_words and not any(_is_label_row(row) for _, row in below)


def _nearest_labels(rows: list[Sequence[Any]], first: int, data: int) -> tuple[int, Sequence[Any]]:
    """The widest line of labels above the first full row, for a header that is narrower than its data."""
    labels = [index for index in range(first, data) if _is_label_row(rows[index])]
    if not labels:
        return first, []
    index = max(reversed(labels), key=lambda index: len(filled(rows[index])))
    return index + 1, rows[index]


def _is_data(row: Sequence[Any], below: list[Sequence[Any]]) -> bool:
    """Whether a line holds numbers or dates just where the next one does."""
    if _is_label_row(row) or not below:
        return False
    shapes = [
        (_shape(cell), _shape(under)) for cell, under in zip(row, below[0], strict=False) if "" not in (cell, under)
    ]
    return all(shape == under for shape, under in shapes)


def _is_long_row(above: list[Sequence[Any]], row: Sequence[Any]) -> bool:
    """Whether a line with values only seems to be the header because it has more cells than the real one."""
    return not _is_label_row(row) and any(_is_label_row(cells) and len(filled(cells)) > 1 for cells in above)


def _is_label_row(cells: Sequence[Any]) -> bool:
    return all(_shape(cell) == "text" or _YEAR.fullmatch(str(cell)) for cell in cells)


def _shape(cell: Any) -> str:
    return "number" if is_number(str(cell)) else "date" if is_date(str(cell)) else "text"
