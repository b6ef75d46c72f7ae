"""Describes a flat table's columns, so that a small model's query can be held to real names and values."""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from auto_tool_agent.guest.briefing import series, texts
from auto_tool_agent.guest.briefing.samples import Field, fields_of, preparation_of
from auto_tool_agent.guest.briefing.source import Column, Schema
from auto_tool_agent.intent.questions import has_form
from auto_tool_agent.intent.words import Words, stems

_ROWS, _TEXTS, _FEW, _LONGEST = 5000, 500, 8, 60
_CLOCK = re.compile(r"([01]\d|2[0-3])(:[0-5]\d){1,2}")
_OF_A_DURATION = re.compile(
    r"(?i)duration|length|elapsed|taken|spent|worked|m:ss|(lap|finish|run|chip|talk|hold) ?_?time"
)
_OF_AN_ID = re.compile(r"(?i:\bid|_id)$|Id$")
_OF_A_SERIAL = re.compile(r"(?i)(\b|_)(no|num|number|ref)\.?$|#$")
_KINDS = {
    bool: "boolean",
    str: "text",
    datetime.date: "date",
    datetime.datetime: "timestamp",
    datetime.time: "clock",
    **dict.fromkeys([int, float, Decimal], "number"),
}


def schema_of(file: str, rows: Sequence[dict[str, Any]], words: Words) -> Schema | None:
    """None if a column is nested, or holds values of several kinds."""
    fields = fields_of(rows := rows[:_ROWS])
    kinds = [{_KINDS.get(type(value)) for value in field.values} or {"text"} for field in fields]
    if any(len(field.path) > 1 for field in fields) or any(len(own) > 1 or None in own for own in kinds):
        return None
    columns = [one for field, own in zip(fields, kinds, strict=True) for one in _columns(field, str(own.pop()), words)]
    order = series.order_of({one.path[0]: one.values for one in fields if not one.is_sometimes_empty}, words)
    return Schema(file.partition(".")[0], columns, order, _series(rows, order, columns))


def columns_in_a_database(name: str, kind: str, cells: Sequence[Any], words: Words, is_key: bool) -> list[Column]:
    """`cells` are a sample, which only a column of text has."""
    filled = [cell for cell in cells if cell is not None]
    columns = _columns(Field((name,), filled, len(cells), len(filled)), kind, words) if filled else []
    return [replace(column, has_gaps=True) for column in columns] or [Column(name, kind, is_label=is_key)]


def order_among(columns: Sequence[Column], key: Sequence[str], words: Words) -> str:
    """Of a database's table, whose rows have no order of their own."""
    times = [one.name for one in columns if one.kind in ("date", "timestamp") or series.counts_periods(one.name)]
    best = max(
        times,
        key=lambda name: (name in key, not series.counts_periods(name), not words.telling.isdisjoint(stems(name))),
        default="",
    )
    return best if has_form(words.text, "neighbours") else ""


def _columns(field: Field, kind: str, words: Words) -> Iterator[Column]:
    """It, and those that hold the numbers in its texts."""
    column = _column(field, kind, words)
    prepared = None if column.kind == "clock" else preparation_of(field, words)
    if not prepared or not prepared.gives:
        code = prepared.statements[0] if prepared and kind == "number" else ""  # such as -999 for no value
        yield replace(column, has_gaps=column.has_gaps or bool(code), statement=code)
        return
    if column.name not in prepared.gives:
        yield column
    has_gaps = sum(bool(re.search(r"\d", text)) for text in field.values) < field.rows
    for statement, (key, value) in zip(prepared.statements, prepared.gives.items(), strict=True):
        kind = "list" if isinstance(value, list) else "number"
        yield Column(key, kind, [str(value)], has_gaps=has_gaps, statement=statement, origin=column.name)


def _column(field: Field, kind: str, words: Words) -> Column:
    name, marks = field.path[0], texts.placeholders_in(field.texts, words) + [""] * (field.blank == "")
    distinct = [value for value in field.distinct if value not in marks]
    rows_for_each = len(field.values) / max(len(distinct), 1)
    is_few = 0 < len(distinct) <= _FEW and rows_for_each >= (2 if kind == "text" else 5)
    is_category = is_few and type(distinct[0]) in (str, int)
    shown = distinct if is_category else [text for text in field.texts if words.mentions(text)][:_FEW] or distinct[:1]
    is_serial = kind == "number" and field.identifies and max(distinct) - min(distinct) == len(distinct) - 1
    is_a_clock = bool(field.texts) and all(map(_CLOCK.fullmatch, field.texts)) and not _OF_A_DURATION.search(name)
    spelt = [set(stems(text)) for text in field.texts[:_TEXTS] if text not in marks]
    return Column(
        name,
        "clock" if is_a_clock else kind,
        [str(value) for value in shown if len(str(value)) <= _LONGEST],
        is_category,
        is_label=is_serial
        or (field.identifies and (kind == "text" or bool(_OF_A_SERIAL.search(name))))
        or bool(_OF_AN_ID.search(name)),
        repeats=rows_for_each > 1,
        has_gaps=field.is_sometimes_empty or bool(marks),
        is_mostly_empty=2 * field.rows_with_it < field.rows,
        largest=float(max(map(abs, distinct))) if kind == "number" else Column.largest,
        echoes=[
            one for one in sorted(words.telling) if one.isalpha() and 0 < sum(one in own for own in spelt) < len(spelt)
        ],
        varies_in_case=len({text.lower() for text in field.texts}) < len(field.texts),
        marks=marks,
    )


def _series(rows: Sequence[dict[str, Any]], order: str, columns: Sequence[Column]) -> list[str]:
    """Where times repeat, the column with which they no longer do, such as a station's name."""
    if not order or len({row[order] for row in rows}) == len(rows):
        return []
    names = [one.name for one in columns if one.kind == "text" and not one.is_label]
    return [name for name in names if len({(row[order], row.get(name)) for row in rows}) == len(rows)][:1]
