"""A table at a URL, with all its pages."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests

from auto_tool_agent.tools.next_page import next_page
from auto_tool_agent.tools.tables.formats import TABLE_ENDINGS
from auto_tool_agent.tools.tables.records import chosen_list, lists_in, table_of
from auto_tool_agent.tools.tables.table import ReadOptions, Row, Table

_MOST_PAGES = 10_000
_ENDINGS = {"ndjson": ".jsonl", "jsonl": ".jsonl", "json": ".json", "csv": ".csv", "spreadsheetml": ".xlsx"}


def read_url(url: str, sheet: str | int | None, options: ReadOptions, read_file: Callable[[Path], Table]) -> Table:
    """Follows a JSON reply's next link. A cursor is left to the caller, who knows the parameter's name."""
    response = _get(url)
    if (ending := ending_of(response)) != ".json":
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, f"reply{ending}")).write_bytes(response.content)
            return read_file(path)
    lists: dict[str, list[Row]] = {}
    seen = {url}
    while True:
        reply = response.json()
        for name, rows in lists_in(reply):
            lists.setdefault(name, []).extend(rows)
        following = next_page(reply, response.headers)
        url = urljoin(response.url, following.value) if following and following.is_link else url
        if url in seen or len(seen) == _MOST_PAGES:
            break
        seen.add(url)
        response = _get(url)
    if not lists:
        raise ValueError(f"{url} gives no list of objects, and so no table. Read it with requests.get(url).json().")
    filled = {name: rows for name, rows in lists.items() if rows}
    return table_of(list(chosen_list(filled or {"": []}, sheet)), options)


def ending_of(response: Any) -> str:
    """That of a file with this content."""
    kind, ending = response.headers.get("Content-Type", ""), Path(urlsplit(response.url).path).suffix.lower()
    by_kind = next((ending for word, ending in _ENDINGS.items() if word in kind), ".txt")
    return ending if ending in TABLE_ENDINGS else by_kind


def _get(url: str) -> requests.Response:
    response = requests.get(url)
    response.raise_for_status()
    return response
