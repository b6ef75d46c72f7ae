"""Describes a flat table's columns, so that a small model's query can be held to real names and values."""

import datetime
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from auto_tool_agent.guest.briefing import series, texts
from auto_tool_agent.guest.briefing.samples import Field, preparation_of
from auto_tool_agent.guest.briefing.source import Column, Schema
from auto_tool_agent.intent.words import Words, stems

_TEXTS, _FEW, _LONGEST = 500, 8, 60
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


def schema_of(call: str, name: str, table: Mapping[str, Sequence[Any]], words: Words) -> Schema | None:
    """`table` has all the cells of each column. None if one is nested, or holds values of several kinds."""
    if not all(map(_kind_of, table.values())):
        return None
    columns = [column for name, cells in table.items() for column in columns_from(name, cells, words)]
    order = series.order_of({name: cells for name, cells in table.items() if None not in cells}, words)
    apart = _series(table, order, columns)
    times = [table[one.name] for one in columns if one.kind in ("date", "timestamp")]
    pairs = (
        [(str(one), str(other)) for one, other, *_ in zip(*times, strict=True) if one and other] if times[1:] else []
    )
    ends_first = bool(pairs) and all(one >= other for one, other in pairs)
    return Schema(name, columns, order, apart or [], call, is_interleaved=apart is None, has_its_end_first=ends_first)


def columns_from(name: str, cells: Sequence[Any], words: Words) -> Iterator[Column]:
    """It, and those that hold the numbers in its texts."""
    filled = [cell for cell in cells if cell not in (None, "")]
    field = Field((name,), filled, len(cells), len(filled), blank="" if "" in cells else None)
    column = _column(field, _kind_of(filled), words)
    prepared = None if column.kind == "clock" else preparation_of(field, words)
    if not prepared or not prepared.gives:
        code = prepared.statements[0] if prepared and column.kind == "number" else ""  # such as -999 for no value
        yield replace(column, has_gaps=column.has_gaps or bool(code), statement=code)
        return
    if name not in prepared.gives:
        yield column
    has_gaps = field.is_sometimes_empty or not all(re.search(r"\d", text) for text in field.texts)
    for statement, (key, value) in zip(prepared.statements, prepared.gives.items(), strict=True):
        kind = "list" if isinstance(value, list) else "number"
        yield Column(key, kind, [str(value)], has_gaps=has_gaps, statement=statement, origin=name)


def _kind_of(cells: Sequence[Any]) -> str:
    """Empty unless a query can treat them all alike."""
    kinds = {_KINDS.get(kind, "") for kind in set(map(type, cells)) - {type(None)}} or {"text"}
    return kinds.pop() if len(kinds) == 1 else ""


def _column(field: Field, kind: str, words: Words) -> Column:
    name, own_texts = field.path[0], field.texts
    marks = texts.placeholders_in(own_texts, words) + [""] * (field.blank == "")
    distinct = [value for value in field.distinct if value not in marks]
    rows_for_each = len(field.values) / max(len(distinct), 1)
    is_few = 0 < len(distinct) <= _FEW and rows_for_each >= (2 if kind == "text" else 5)
    is_category = is_few and type(distinct[0]) in (str, int)
    shown = distinct if is_category else [*filter(words.mentions, own_texts)][:_FEW] or distinct[:1]
    is_a_clock = bool(own_texts) and all(map(_CLOCK.fullmatch, own_texts)) and not _OF_A_DURATION.search(name)
    return Column(
        name,
        "clock" if is_a_clock else kind,
        [str(value) for value in shown if len(str(value)) <= _LONGEST],
        is_category,
        is_label=_is_a_label(field, kind),
        repeats=rows_for_each > 1,
        has_gaps=field.is_sometimes_empty or bool(marks),
        is_mostly_empty=2 * field.rows_with_it < field.rows,
        largest=float(max(map(abs, distinct))) if kind == "number" else Column.largest,
        echoes=list(_echoes(distinct if kind == "text" else [], words)),
        varies_in_case=len({text.lower() for text in own_texts}) < len(own_texts),
        marks=marks,
    )


def _is_a_label(field: Field, kind: str) -> bool:
    """An id is one, and so is what tells nearly every row apart, unless it may be an amount."""
    name, distinct = field.path[0], field.distinct
    if kind not in ("text", "number") or len(distinct) < max(len(field.values), 0.9 * field.rows, 3):
        return bool(_OF_AN_ID.search(name))
    is_serial = kind == "number" and max(distinct) - min(distinct) == len(distinct) - 1
    return kind == "text" or is_serial or bool(_OF_AN_ID.search(name) or _OF_A_SERIAL.search(name))


def _echoes(distinct: Sequence[str], words: Words) -> Iterator[str]:
    lowered = [text.lower() for text in distinct]
    for stem in filter(str.isalpha, sorted(words.telling - _OF_ANY_QUESTION)):
        holders = [text for text, low in zip(distinct, lowered, strict=True) if stem in low]
        if len(holders) < len(distinct) and any(stem in stems(text) for text in holders[:_TEXTS]):
            yield stem


def _series(table: Mapping[str, Sequence[Any]], order: str, columns: Sequence[Column]) -> list[str] | None:
    """The fewest columns with which no time repeats, such as a station's name. None if two are not enough."""
    if not order:
        return []
    names = [one.name for one in columns if one.kind == "text" and one.repeats][:_FEW]
    for apart in (list(some) for count in range(3) for some in itertools.combinations(names, count)):
        if len(set(zip(*(table[name] for name in (order, *apart)), strict=True))) == len(table[order]):
            return apart
    return None
