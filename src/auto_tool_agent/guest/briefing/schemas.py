"""Describes a flat table's columns, so that a small model's query can be held to real names and values."""

import datetime
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from auto_tool_agent.guest.briefing import series, texts
from auto_tool_agent.guest.briefing.samples import Field, preparation_of
from auto_tool_agent.guest.briefing.source import MOMENT, Column, Schema
from auto_tool_agent.intent.words import Words, stems

Cells = Mapping[str, Sequence[Any]]
"""All those of each column."""

_TEXTS, _FEW, _LONGEST, _LEAST_STEPS = 500, 8, 60, 4
_CLOCK = re.compile(r"([01]\d|2[0-3])(:[0-5]\d){1,2}")
_OF_A_DURATION = re.compile(
    r"(?i)duration|length|elapsed|taken|spent|worked|m:ss|(lap|finish|run|chip|talk|hold) ?_?time"
)
_OF_AN_ID = re.compile(r"(?i:\bid|_id)$|Id$")
_OF_A_SERIAL = re.compile(r"(?i)(\b|_)(no|num|number|ref)\.?$|#$")
_OF_ANY_QUESTION = set(stems("before after first last next previous over under above below average mean median"))
_KINDS = {
    bool: "boolean",
    str: "text",
    datetime.date: "date",
    datetime.datetime: "timestamp",
    datetime.time: "clock",
    **dict.fromkeys([int, float, Decimal], "number"),
}


def schema_of(name: str, table: Cells, words: Words) -> Schema | None:
    """None if a column that the request speaks of holds lists, or values of several kinds."""
    statements: dict[str, str] = {}
    for key, cells, statement in [*_flattened(table), *_moments(table), *_as_texts(table)]:
        table, statements[key] = {**table, key: cells}, statement
    unfit = [key for key, cells in table.items() if not _kind_of(cells)]
    if any(words.telling.intersection(stems(key)) for key in unfit if not _are_objects(table[key])):
        return None
    table = {key: cells for key, cells in table.items() if key not in unfit}
    columns = [
        replace(column, statement="\n".join(filter(None, [statements.get(key), column.statement])))
        for key, cells in table.items()
        for column in columns_from(key, cells, words)
    ]
    columns = [replace(one, kind="timestamp") if one.name == MOMENT else one for one in columns]
    order = _order(table, columns, words)
    apart = _series(table, order, columns)
    columns = [replace(one, only_rises=_only_rises(one, table, order, apart or [])) for one in columns]
    times = [table[one.name] for one in columns if one.kind in ("date", "timestamp")]
    pairs = (
        [(str(one), str(other)) for one, other, *_ in zip(*times, strict=True) if one and other] if times[1:] else []
    )
    ends_first = bool(pairs) and all(one >= other for one, other in pairs)
    return Schema(name, columns, order, apart or [], is_interleaved=apart is None, has_its_end_first=ends_first)


def columns_from(name: str, cells: Sequence[Any], words: Words) -> Iterator[Column]:
    """It, and those that hold the numbers in its texts."""
    filled = [cell for cell in cells if cell not in (None, "")]
    field = Field((name,), filled, len(cells), len(filled), blank="" if "" in cells else None)
    column = _column(field, _kind_of(filled), words)
    prepared = None if column.kind == "clock" else preparation_of(field, words)
    if not prepared or not prepared.gives or column.sort_key:
        code = prepared.statements[0] if prepared and column.kind == "number" else ""  # such as -999 for no value
        yield replace(column, has_gaps=column.has_gaps or bool(code), statement=code)
        return
    if name not in prepared.gives:
        yield column
    if column.is_label and " " not in field.texts[0] and field.texts[0][0].isalpha():  # as snap-0a1b is
        return
    has_gaps = field.is_sometimes_empty or not all(re.search(r"\d", text) for text in field.texts)
    spread = Counter(stem for text in field.texts[:_TEXTS] for stem in set(stems(text)))
    labels = [stem for stem, count in spread.items() if stem.isalpha() and 4 * count >= len(field.texts[:_TEXTS])]
    for statement, (key, value) in zip(prepared.statements, prepared.gives.items(), strict=True):
        kind = "list" if isinstance(value, list) else "number"
        yield Column(key, kind, [str(value)], has_gaps=has_gaps, statement=statement, origin=name, labels=labels)


def is_named_as_a_label(name: str) -> bool:
    return bool(_OF_AN_ID.search(name) or _OF_A_SERIAL.search(name))


def _flattened(table: Cells) -> Iterator[tuple[str, list[Any], str]]:
    """For each key of a column of objects: a name, its cells, and the statement that gives them."""
    for name, cells in table.items():
        for key in dict.fromkeys(key for cell in cells if _are_objects([cell]) for key in cell):
            statement = f"row[{f'{name} {key}'!r}] = (row[{name!r}] or {{}}).get({key!r})"
            yield from [(f"{name} {key}", [(cell or {}).get(key) for cell in cells], statement)] * _are_objects(cells)


def _as_texts(table: Cells) -> Iterator[tuple[str, list[Any], str]]:
    """JSON may have 12 in one row, and "12" or "n/a" in the next."""
    for name, cells in table.items():
        if {_KINDS.get(type(cell)) for cell in cells if cell is not None} == {"number", "text"}:
            statement = f"row[{name!r}] = None if row[{name!r}] is None else str(row[{name!r}])"
            yield name, [None if cell is None else str(cell) for cell in cells], statement


def _are_objects(cells: Sequence[Any]) -> bool:
    return set(map(type, cells)) - {type(None)} == {dict}


def _moments(table: Cells) -> Iterator[tuple[str, list[Any], str]]:
    """One column for a date and a time of day, where a table has one of each."""
    dates = [name for name, cells in table.items() if set(map(type, cells)) == {datetime.date}]
    clocks = [name for name, cells in table.items() if _are_clocks(name, cells)]
    if len(dates) == len(clocks) == 1:
        moments = [f"{day} {time}" for day, time in zip(table[dates[0]], table[clocks[0]], strict=True)]
        yield MOMENT, moments, f"row[{MOMENT!r}] = '{{}} {{}}'.format(row[{dates[0]!r}], row[{clocks[0]!r}])"


def _are_clocks(name: str, cells: Sequence[Any]) -> bool:
    return bool(cells) and all(_CLOCK.fullmatch(str(cell)) for cell in cells) and not _OF_A_DURATION.search(name)


def _kind_of(cells: Sequence[Any]) -> str:
    """Empty unless a query can treat them all alike."""
    kinds = {_KINDS.get(kind, "") for kind in set(map(type, cells)) - {type(None)}} or {"text"}
    return kinds.pop() if len(kinds) == 1 else ""


def _column(field: Field, kind: str, words: Words) -> Column:
    name, own_texts = field.path[0], field.texts
    marks = texts.marks_in(own_texts, words) + [""] * (field.blank == "")
    distinct = [value for value in field.distinct if value not in marks]
    rows_for_each = len(field.values) / max(len(distinct), 1)
    is_few = 0 < len(distinct) <= _FEW and rows_for_each >= (2 if kind == "text" else 5)
    is_category = is_few and type(distinct[0]) in (str, int)
    shown = distinct if is_category else [*filter(words.mentions, own_texts)][:_FEW] or distinct[:1]
    return Column(
        name,
        "clock" if _are_clocks(name, distinct) else kind,
        [str(value) for value in shown if len(str(value)) <= _LONGEST],
        is_category,
        is_label=_is_a_label(field, kind),
        repeats=rows_for_each > 1,
        has_gaps=field.is_sometimes_empty or bool(marks),
        is_mostly_empty=2 * field.rows_with_it < field.rows,
        largest=float(max(map(abs, distinct))) if kind == "number" else Column.largest,
        echoes=list(_echoes(distinct if kind == "text" else [], words)),
        varies_in_case=len({text.lower() for text in own_texts}) < len(own_texts),
        sort_key=series.sort_key(distinct) if distinct else "",
        marks=marks,
    )


def _is_a_label(field: Field, kind: str) -> bool:
    """An id is one, and so is what tells nearly every row apart, unless it may be an amount."""
    name, distinct = field.path[0], field.distinct
    if kind not in ("text", "number") or len(distinct) < max(len(field.values), 0.9 * field.rows, 3):
        return is_named_as_a_label(name) and (kind != "text" or bool(_OF_AN_ID.search(name)))
    is_serial = kind == "number" and max(distinct) - min(distinct) == len(distinct) - 1
    return kind == "text" or is_serial or is_named_as_a_label(name)


def _echoes(distinct: Sequence[str], words: Words) -> Iterator[str]:
    lowered = [text.lower() for text in distinct]
    for stem in filter(str.isalpha, sorted(words.telling - _OF_ANY_QUESTION)):
        holders = [text for text, low in zip(distinct, lowered, strict=True) if stem in low]
        if len(holders) < len(distinct) and any(stem in stems(text) for text in holders[:_TEXTS]):
            yield stem


def _order(table: Cells, columns: Sequence[Column], words: Words) -> str:
    """Dates and times come first, then labels such as "Jun 2025", times of day, and numbers that count down."""
    whole = [one for one in columns if not one.has_gaps and one.name in table]
    down = [one for one in whole if one.is_label and one.kind == "number" and _rises(table[one.name][::-1])]
    candidates = [
        MOMENT * (MOMENT in table),
        series.order_of({one.name: table[one.name] for one in whole}, words),
        *(one.name for one in whole if one.sort_key),
        *(one.name for one in whole if one.kind == "clock"),
        *(one.name for one in down),
    ]
    return "" if series.is_as_written(words) else next(filter(None, candidates), "")


def _only_rises(column: Column, table: Cells, order: str, apart: Sequence[str]) -> bool:
    if column.kind != "number" or column.is_label or column.statement or column.name == order:
        return False
    cells = table[column.name]
    is_by_place = not order or _kind_of(table[order]) == "text"
    keys = zip(
        *(map(str, table[name]) for name in apart), range(len(cells)) if is_by_place else table[order], strict=True
    )
    rows = sorted((key, cell) for key, cell in zip(keys, cells, strict=True) if cell is not None)
    return all(_rises([cell for _, cell in one]) for _, one in itertools.groupby(rows, lambda row: row[0][:-1]))


def _rises(values: Sequence[Any]) -> bool:
    return len(set(values)) >= _LEAST_STEPS and list(values) == sorted(values)


def _series(table: Cells, order: str, columns: Sequence[Column]) -> list[str] | None:
    """The fewest columns with which no time repeats, such as a station's name. None if two are not enough."""
    if not order:
        return []
    names = [one.name for one in columns if one.kind == "text" and one.repeats][:_FEW]
    for apart in (list(some) for count in range(3) for some in itertools.combinations(names, count)):
        if len(set(zip(*(table[name] for name in (order, *apart)), strict=True))) == len(table[order]):
            return apart
    return None
