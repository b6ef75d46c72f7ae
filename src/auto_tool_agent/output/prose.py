"""Finds the data in an answer that is text: JSON, CSV or a Markdown table, with or without words around it."""

import csv
import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from auto_tool_agent.core.answer import Answer, decode
from auto_tool_agent.guest.plain import distinct
from auto_tool_agent.output.table import numbered

if TYPE_CHECKING:
    from markdown_it.token import Token

Grid = list[list[str]]  # the header, then the rows

_UNLABELLED = ("", "text", "txt", "plaintext")


def json_in(text: str) -> Answer | None:
    """The object or array that the text is, or holds in its only such fence. "123" and "true" are just text."""
    whole = _container(text)
    if whole is not None:
        return Answer.of(whole)
    if "```" not in text and "~~~" not in text:
        return None
    fences = [token for token in _parsed(text) if token.type == "fence" and _language(token) in ("json", *_UNLABELLED)]
    values = [value for fence in fences if (value := _container(fence.content)) is not None]
    return Answer.of(values[0]) if len(values) == 1 else None


def data_in(text: str) -> Answer | None:
    """The text's JSON, or else the rows of all its tables."""
    if found := json_in(text):
        return found
    whole = _evident_csv(text)
    grids = [whole] if whole else [grid for grid in _grids(text) if grid]
    if not grids:
        return None
    columns: dict[str, None] = {}
    records: list[dict[str, str]] = []
    for grid in grids:
        names = distinct(numbered(grid[0], max(map(len, grid))))
        columns.update(dict.fromkeys(names))
        records.extend(dict(zip(names, row, strict=False)) for row in grid[1:])
    return Answer.of(records, tuple(columns))


def _container(text: str) -> Any:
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
            yield _evident_csv(token.content)
        elif token.type == "fence" and _language(token) in ("csv", "tsv"):
            yield _csv(token.content, "\t" if _language(token) == "tsv" else ",")
        elif token.type == "fence" and _language(token) in ("markdown", "md", *_UNLABELLED):
            yield from _grids(token.content)


def _csv(text: str, delimiter: str = ",") -> Grid:
    try:
        return [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True) if row]
    except csv.Error:
        return []


def _evident_csv(text: str) -> Grid:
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
            grid[-1].append("".join(_words(token)))
    return grid


def _words(cell: "Token") -> Iterator[str]:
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
