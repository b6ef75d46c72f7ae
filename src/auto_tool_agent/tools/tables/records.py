"""JSON and JSON Lines, whose values have types of their own."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from auto_tool_agent.tools.tables.dates import comparable, iso_date
from auto_tool_agent.tools.tables.formats import File
from auto_tool_agent.tools.tables.table import ReadOptions, Row, Table, choose_sheet

_PEEK_CHARACTERS = 2_000_000
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)


def json_lists(file: File, options: ReadOptions) -> dict[str, Iterable[Row]]:
    """The file's lists of objects. Where an object wraps several, their keys serve as sheet names."""
    lines = file.lines(options.encoding)
    start = list(islice(lines, 10))
    first, *others = [line.strip() for line in start if line.strip()] or [""]
    # JSON Lines are often saved as .json, and a plain list sometimes as .jsonl.
    if file.ending in (".jsonl", ".ndjson"):
        has_object_lines = not first.startswith("[")
    else:
        has_object_lines = first.startswith("{") and first.endswith("}") and "".join(others).startswith("{")
    if has_object_lines:
        return {"": objects_in(chain(start, lines))}
    return dict(_document_lists(chain(start, lines), options.limit is not None))


def chosen_list(lists: Mapping[str, Iterable[Row]], sheet: str | int | None) -> Iterable[Row]:
    return lists[choose_sheet(list(lists), sheet if len(lists) > 1 else None)]


def lists_in(value: Any, key: str = "") -> Iterator[tuple[str, list[Row]]]:
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from lists_in(inner, f"{key}.{name}" if key else name)


def objects_in(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            row = _parse(line)
        except ValueError as error:
            cause = str(error).replace("line 1 ", "")
            raise ValueError(f"Line {number} is not JSON ({cause}). Correct it: each line is one object.") from None
        if not isinstance(row, dict):
            raise ValueError(f"Line {number} is not an object. Read each line with json.loads(line).")
        yield row


def _parse(text: str, is_cut: bool = False) -> Any:
    """Half an emoji, which a program leaves when it cuts a text short, becomes the replacement character."""
    from jiter import from_json  # unlike json, it can parse the start of a document

    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPE.sub(lambda escape: escape[1] or "\N{REPLACEMENT CHARACTER}", text)
    return from_json(text.encode(), partial_mode=is_cut)


def _document_lists(lines: Iterable[str], is_a_peek: bool) -> dict[str, list[Row]]:
    text, is_cut = io.StringIO(), False
    for line in lines:
        text.write(line[:_PEEK_CHARACTERS] if is_a_peek else line)
        if is_cut := is_a_peek and text.tell() >= _PEEK_CHARACTERS:
            break
    try:
        document = _parse(text.getvalue(), is_cut)
    except ValueError as error:
        raise ValueError(f"It is not JSON ({error}). Correct it there.") from None
    lists = dict(lists_in(document))
    if len(lists) > 1:
        lists = {key: rows for key, rows in lists.items() if rows}
    if not lists:
        shape = f"an object with the keys {list(document)[:20]}" if isinstance(document, dict) else "no list of objects"
        raise ValueError(f"It holds {shape}, which is not a table. Read it with json.load(open(path)).")
    if is_cut and len(last := list(lists.values())[-1]) > 1:
        last.pop()  # it may have lost its end
    return lists


def table_of(rows: list[Row], options: ReadOptions) -> Table:
    """Gives every row every column, and turns columns of ISO dates into dates. It works in place, to save memory."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    for index, row in enumerate(rows):
        rows[index] = {name: plain_number(row.get(name)) for name in names}
    for name in names:
        if name not in options.text and (days := _dates([row[name] for row in rows])):
            for row, day in zip(rows, days, strict=True):
                row[name] = day
    return Table(names, rows)


def plain_number(value: Any) -> Any:
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, Decimal):  # it cannot be added to a float
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value


def _dates(values: list[Any]) -> list[Any] | None:
    days = []
    for value in values:
        day = iso_date(value) if isinstance(value, str) else None
        if day is None and value not in (None, ""):
            return None
        days.append(day)
    return comparable(days) if any(days) else None
