"""JSON, JSON Lines and Parquet: the formats whose values have types of their own."""

import math
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from auto_tool_agent.tools.tables.dates import comparable, iso_date
from auto_tool_agent.tools.tables.formats import PEEK_SIZE, open_text
from auto_tool_agent.tools.tables.table import ReadOptions, Row, Table, choose_sheet


def read_json(path: Path, sheet: str | int | None, options: ReadOptions) -> dict[str, Table]:
    """The file's list of objects. Where an object wraps several lists, their keys serve as sheet names."""
    with open_text(path, options) as file:
        is_lines = _has_object_lines(file, path.suffix.lower() in (".jsonl", ".ndjson"))
        file.seek(0)
        lists = {"": list(islice(_objects(file), options.limit))} if is_lines else _document_lists(file, options)
    return tables_of(lists, sheet, options)


def tables_of(lists: dict[str, list[Row]], sheet: str | int | None, options: ReadOptions) -> dict[str, Table]:
    if len(lists) == 1:
        lists = {"": lists.popitem()[1]}
    elif options.limit is None:
        name = choose_sheet(list(lists), sheet)
        lists = {name: lists[name]}
    return {name: _table_of(rows[: options.limit], options) for name, rows in lists.items()}


def lists_in(value: Any, key: str = "") -> Iterator[tuple[str, list[Row]]]:
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from lists_in(inner, f"{key}.{name}" if key else name)


def read_parquet(path: Path, options: ReadOptions) -> Table:
    """The file's rows, with the types that it declares."""
    from arro3 import io

    try:
        batches = io.read_parquet(path)
        names = batches.schema.names
        rows = list(islice(_rows(batches, names), options.limit))
    except BaseException as error:
        if type(error).__name__ not in ("Exception", "PanicException"):  # arro3's errors have no class to import
            raise
        raise ValueError(f"It is not a sound Parquet file ({error}). Export it again, or correct its ending.") from None
    return Table(names, _table_of(rows, options).rows)


def _has_object_lines(file: TextIO, by_ending: bool) -> bool:
    """JSON Lines are often saved as .json, and a plain list sometimes as .jsonl."""
    first, *others = [line.strip() for line in file.read(PEEK_SIZE).split("\n") if line.strip()] or [""]
    if by_ending:
        return not first.startswith("[")
    return first.startswith("{") and first.endswith("}") and bool(others) and others[0].startswith("{")


def _objects(lines: Iterable[str]) -> Iterator[Row]:
    from jiter import from_json

    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            row = from_json(line.encode())
        except ValueError as error:
            cause = str(error).replace("line 1 ", "")
            raise ValueError(f"Line {number} is not JSON ({cause}). Correct it: each line is one object.") from None
        if not isinstance(row, dict):
            raise ValueError(f"Line {number} is not an object. Read each line with json.loads(line).")
        yield row


def _document_lists(file: TextIO, options: ReadOptions) -> dict[str, list[Row]]:
    from jiter import from_json  # unlike json, it can parse the start of a document

    data = file.read(-1 if options.limit is None else PEEK_SIZE).encode()
    is_cut = bool(file.read(1))
    try:
        document = from_json(data, partial_mode=is_cut)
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


def _rows(batches: Any, names: list[str]) -> Iterator[Row]:
    for batch in batches:
        for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            yield dict(zip(names, values, strict=True))


def _table_of(rows: list[Row], options: ReadOptions) -> Table:
    """Gives every row every column, and turns columns of ISO dates into dates. It works in place, to save memory."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    for index, row in enumerate(rows):
        rows[index] = {name: _plain(row.get(name)) for name in names}
    for name in names:
        if name not in options.text and (days := _dates([row[name] for row in rows])):
            for row, day in zip(rows, days, strict=True):
                row[name] = day
    return Table(names, rows)


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):  # it cannot be added to a float
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def _dates(values: list[Any]) -> list[Any] | None:
    days = []
    for value in values:
        day = iso_date(value) if isinstance(value, str) else None
        if day is None and value not in (None, ""):
            return None
        days.append(day)
    return comparable(days) if any(days) else None
