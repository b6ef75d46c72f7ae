"""Renders an answer as text, Markdown, CSV or JSON, a line at a time."""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace

import simplejson

from auto_tool_agent.core import FORMATS
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.guest.plain import distinct
from auto_tool_agent.output.escaping import as_text, csv_cell, json_line, markdown_cell, text_cell
from auto_tool_agent.output.table import VALUE, Table, data_in, json_in, table_of

_BY_ENDING = {".md": "markdown", ".markdown": "markdown", ".csv": "csv", ".json": "json"}
_WIDEST_PADDING = 80  # one long cell must not widen a million rows
_LEFT_RAW_BY_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def format_for(path: Path | None, otherwise: str = "text") -> str:
    """The format to use when none is named."""
    return "markdown" if path is None else _BY_ENDING.get(path.suffix.lower(), otherwise)


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise UsageError(f'No format "{format}".{did_you_mean(format, FORMATS)} Use one of: {", ".join(FORMATS)}.')


def render(answer: Answer, format: str) -> Iterator[str]:
    """The output in pieces. A list is never held in memory."""
    check_format(format)
    return {"text": _text, "markdown": _markdown, "csv": _csv, "json": _json}[format](answer)


def _text(answer: Answer) -> Iterator[str]:
    if not answer.listed and not isinstance(value := answer.value, dict):
        yield value if isinstance(value, str) else _scalar_line(value)
        return
    table = table_of(answer)
    if table.facts:
        yield from (f"{text_cell(key)}: {text_cell(fact)}\n" for key, fact in table.facts.items())
        yield "\n"
    if table.columns == [VALUE] and not answer.columns:
        yield from (f"{text_cell(cell)}\n" for (cell,) in table.rows())
    elif table.columns:
        yield from _aligned(table)


def _aligned(table: Table) -> Iterator[str]:
    header = list(map(text_cell, table.columns))
    widths = list(map(_width, header))
    for row in table.rows():
        widths = list(map(max, widths, map(_width, map(text_cell, row))))
    widths = [min(width, _WIDEST_PADDING) for width in widths]
    rule = ["-" * width for width in widths]
    for row in itertools.chain([header, rule], table.rows()):
        cells = zip(map(text_cell, row), widths, strict=True)
        yield "  ".join([cell + " " * (width - _width(cell)) for cell, width in cells]).rstrip(" ") + "\n"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return wcswidth(text)


def _markdown(answer: Answer) -> Iterator[str]:
    if not answer.listed and not isinstance(value := answer.value, dict):
        yield value.removesuffix("\n") + "\n" if isinstance(value, str) else _scalar_line(value)
        return
    table = table_of(answer)
    if table.facts:
        yield from _markdown_table(["key", VALUE], table.facts.items())
        yield "\n"
    yield from _markdown_table(list(table.columns), table.rows()) if table.columns else ["No rows.\n"]


def _markdown_table(columns: list[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    for row in itertools.chain([columns, ["---"] * len(columns)], rows):
        yield f"| {' | '.join(map(markdown_cell, row))} |\n"


def _csv(answer: Answer) -> Iterator[str]:
    table = table_of(_data(answer, data_in))
    if not (header := distinct([*table.columns, *table.facts])):
        return
    # `writerow` returns what `write` does. It quotes a lone "\r" only while it ends its own lines with "\r\n".
    line = csv.writer(SimpleNamespace(write=lambda text: text[:-2] + "\n")).writerow
    facts = list(map(csv_cell, table.facts.values()))
    yield line(map(csv_cell, header))
    for row in table.rows():
        yield line([*map(csv_cell, row), *facts])


def _json(answer: Answer) -> Iterator[str]:
    answer = _data(answer, json_in)
    if not answer.listed:
        yield _escaped(simplejson.dumps(answer.value, ensure_ascii=False, indent=2)) + "\n"
        return
    before = "["
    for item in answer.items():
        yield f"{before}\n  {_escaped(json_line(item))}"
        before = ","
    yield "[]\n" if before == "[" else "\n]\n"


def _escaped(json: str) -> str:
    return json if json.isprintable() else _LEFT_RAW_BY_JSON.sub(lambda raw: f"\\u{ord(raw[0]):04x}", json)


def _data(answer: Answer, find: Callable[[str], Answer | None]) -> Answer:
    value = None if answer.listed else answer.value
    return (find(value) if isinstance(value, str) else None) or answer


def _scalar_line(value: object) -> str:
    return "null\n" if value is None else f"{as_text(value)}\n"
