"""Finds the columns and rows in an answer: in any value, or in text that holds JSON, CSV or a Markdown table."""

import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from auto_tool_agent.core.answer import Answer, decode
from auto_tool_agent.guest.plain import distinct

if TYPE_CHECKING:
    from markdown_it.token import Token

VALUE = "value"
_MOST_COLUMN_LISTS = 20  # more lists than this are groups, whatever their lengths

Rows = Callable[[], Iterator[Sequence[Any]]]
Grid = list[list[str]]  # the header, then the rows

_PLAIN_LANGUAGES = ("", "text", "txt", "plaintext")


@dataclass(frozen=True)
class Table:
    """Each call of `rows` reads them anew. `facts` is what a dict held beside its one list of rows."""

    columns: Sequence[str]
    rows: Rows
    facts: Mapping[str, Any] = field(default_factory=dict)


def table_of(answer: Answer) -> Table:
    if answer.listed:
        return _of_items(answer.items, answer.columns)
    value = answer.value
    if isinstance(value, dict) and not (answer.columns and value.keys() >= set(answer.columns)):
        return _of_dict(value)
    return _of_list([value])


def key_of_rows(value: dict[str, Any]) -> str | None:
    """The key under which a dict wraps its only list, if that is a list of rows."""
    keys = [key for key, item in value.items() if isinstance(item, list)]
    return keys[0] if len(keys) == 1 and _all(dict, value[keys[0]]) else None


def _of_list(items: list[Any]) -> Table:
    return _of_items(lambda: iter(items))


def _of_items(items: Callable[[], Iterator[Any]], known: Sequence[str] = ()) -> Table:
    seen: dict[str, Any] = dict.fromkeys(known)
    width, only_lists = 0, True
    for item in items():
        seen.update(_record(item))
        if only_lists := only_lists and isinstance(item, list):
            width = max(width, len(item))
    if only_lists and width:
        return _of_lists(items, width)
    columns = list(seen)
    return Table(columns, lambda: (list(map(_record(item).get, columns)) for item in items()))


def _of_lists(items: Callable[[], Iterator[list[Any]]], width: int) -> Table:
    first, *second = itertools.islice(items(), 2)
    # Only text above a number marks a header: text above text may as well be data.
    headed = bool(first) and _all(str, first) and any(isinstance(cell, int | Decimal) for row in second for cell in row)
    return Table(
        _padded_names(first if headed else [], width),
        lambda: (row + [None] * (width - len(row)) for row in itertools.islice(items(), int(headed), None)),
    )


def _of_dict(value: dict[str, Any]) -> Table:
    parts = list(value.values())
    if (key := key_of_rows(value)) is not None and (value[key] or len(value) == 1):
        return replace(_of_list(value[key]), facts={name: item for name, item in value.items() if name != key})
    if _all(dict, parts):
        return _keyed(list(value), parts)
    if not _all(list, parts):
        return Table(["key", VALUE], lambda: iter(value.items()))
    if _are_columns(parts):
        return Table(list(value), lambda: zip(*parts, strict=True))
    pairs = [(key, item) for key, items in value.items() for item in items or [{}]]
    return _keyed([key for key, _ in pairs], [_record(item) for _, item in pairs])


def _are_columns(lists: list[list[Any]]) -> bool:
    lengths = set(map(len, lists))
    alike = len(lists) == 1 or (len(lists) <= _MOST_COLUMN_LISTS and len(lengths) == 1 and min(lengths) > 1)
    return alike and not any(isinstance(item, dict) for items in lists for item in items)


def _keyed(keys: list[str], records: list[dict[str, Any]]) -> Table:
    taken = {name for record in records for name in record}
    column = "key"
    while column in taken:
        column = f"_{column}"
    return _of_list([{column: key, **record} for key, record in zip(keys, records, strict=True)])


def _record(item: Any) -> dict[str, Any]:
    return item if isinstance(item, dict) else {VALUE: item}


def _all(kind: type, items: Iterable[Any]) -> bool:
    return all(isinstance(item, kind) for item in items)


def _padded_names(names: Sequence[str], width: int) -> list[str]:
    """The names, and made-up ones for the columns beyond them."""
    return [*names, *(f"column_{number + 1}" for number in range(len(names), width))]


def json_in(text: str) -> Answer | None:
    """The object or array that the text is, or holds in its only such fence. "123" and "true" are just text."""
    whole = _json_container(text)
    if whole is not None:
        return Answer.of(whole)
    if "```" not in text and "~~~" not in text:
        return None
    fences = [
        token for token in _parsed(text) if token.type == "fence" and _language(token) in ("json", *_PLAIN_LANGUAGES)
    ]
    values = [value for fence in fences if (value := _json_container(fence.content)) is not None]
    return Answer.of(values[0]) if len(values) == 1 else None


def data_in(text: str) -> Answer | None:
    """The text's JSON, or else the rows of all its tables."""
    if found := json_in(text):
        return found
    whole = _unlabelled_csv(text)
    grids = [whole] if whole else [grid for grid in _grids(text) if grid]
    if not grids:
        return None
    columns: dict[str, None] = {}
    records: list[dict[str, str]] = []
    for grid in grids:
        names = distinct(_padded_names(grid[0], max(map(len, grid))))
        columns.update(dict.fromkeys(names))
        records.extend(dict(zip(names, row, strict=False)) for row in grid[1:])
    return Answer.of(records, tuple(columns))


def is_only_data(text: str) -> bool:
    """Whether it is JSON or CSV from end to end."""
    return _json_container(text) is not None or bool(_unlabelled_csv(text))


def _json_container(text: str) -> Any:
    try:
        return decode(text) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, ArithmeticError, RecursionError):
        return None


def _grids(text: str) -> Iterator[Grid]:
    tokens = iter(_parsed(text))
    for token in tokens:
        if token.type == "table_open":
            yield _markdown_table(tokens)
        elif token.type == "inline":
            yield _unlabelled_csv(token.content)
        elif token.type == "fence" and _language(token) in ("csv", "tsv"):
            yield _csv(token.content, "\t" if _language(token) == "tsv" else ",")
        elif token.type == "fence" and _language(token) in ("markdown", "md", *_PLAIN_LANGUAGES):
            yield from _grids(token.content)


def _csv(text: str, delimiter: str = ",") -> Grid:
    try:
        return [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True) if row]
    except csv.Error:
        return []


def _unlabelled_csv(text: str) -> Grid:
    """CSV without a label must be a full rectangle, and lack the space that follows a comma in a sentence."""
    grid = _csv(text)
    is_rectangle = len(grid) > 1 and len(grid[0]) > 1 and len(set(map(len, grid))) == 1
    return grid if is_rectangle and not any(name.startswith((" ", "|")) for name in grid[0]) else []


def _markdown_table(tokens: Iterator["Token"]) -> Grid:
    grid: Grid = []
    while (token := next(tokens)).type != "table_close":
        if token.type == "tr_open":
            grid.append([])
        elif token.type == "inline":
            grid[-1].append("".join(_cell_text(token)))
    return grid


def _cell_text(cell: "Token") -> Iterator[str]:
    """A cell's text without its markup. A link keeps its address."""
    address = ""
    for token in cell.children or []:
        if token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        elif token.type == "link_close":
            yield address
        else:
            is_break = token.type == "html_inline" and token.content.strip("<>/ ").lower() == "br"
            yield "\n" if is_break else token.content


def _parsed(text: str) -> list["Token"]:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").parse(text)


def _language(fence: "Token") -> str:
    return fence.info.strip().partition(" ")[0].lower()
