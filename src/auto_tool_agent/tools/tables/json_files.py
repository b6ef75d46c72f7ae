"""JSON and JSON Lines."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from jiter import from_json  # unlike json, it can parse the start of a document

from auto_tool_agent.tools.tables.records import even_table
from auto_tool_agent.tools.tables.sheets import choose_sheet
from auto_tool_agent.tools.tables.table import Options, Row, Table
from auto_tool_agent.tools.tables.text import START, open_text


def read_json(path: Path, sheet: str | int | None, options: Options) -> dict[str, Table]:
    """The file's list of objects. Where an object wraps several lists, their keys serve as sheet names."""
    with open_text(path, options) as file:
        is_lines = _has_object_lines(file, path.suffix.lower() in (".jsonl", ".ndjson"))
        file.seek(0)
        lists = {"": list(islice(_objects(file), options.limit))} if is_lines else _document_lists(file, options)
    return tables_of(lists, sheet, options)


def tables_of(lists: dict[str, list[Row]], sheet: str | int | None, options: Options) -> dict[str, Table]:
    if len(lists) == 1:
        lists = {"": lists.popitem()[1]}
    elif options.limit is None:
        name = choose_sheet(list(lists), sheet)
        lists = {name: lists[name]}
    return {name: even_table(rows[: options.limit], options) for name, rows in lists.items()}


def _has_object_lines(file: TextIO, by_ending: bool) -> bool:
    """JSON Lines are often saved as .json, and a plain list sometimes as .jsonl."""
    first, *others = [line.strip() for line in file.read(START).split("\n") if line.strip()] or [""]
    if by_ending:
        return not first.startswith("[")
    return first.startswith("{") and first.endswith("}") and bool(others) and others[0].startswith("{")


def _objects(lines: Iterable[str]) -> Iterator[Row]:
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


def _document_lists(file: TextIO, options: Options) -> dict[str, list[Row]]:
    data = file.read(-1 if options.limit is None else START).encode()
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


def lists_in(value: Any, key: str = "") -> Iterator[tuple[str, list[Row]]]:
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from lists_in(inner, f"{key}.{name}" if key else name)
