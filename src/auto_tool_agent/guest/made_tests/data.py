"""Made-up data, and the ways to walk and vary it.

It is a list of sources, of which the first is the call's arguments. Each is a dict with a `kind`, keys that say where
and in what format it is, and a `content`. A row is an item of an outermost list in a content.
"""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from typing import Any

Source = dict[str, Any]
Data = list[Source]
Slot = tuple[Any, Any, str]
"""A dict or list, a key or index in it, and the name of the field that this is or lies in."""

NOW = datetime(2025, 6, 16, 12, tzinfo=UTC)
"""What the clock says in a made test."""
AS_JSON = "as JSON"
"""The only key of a dict that stands for a text with JSON in it."""
WORD = re.compile(r"[^\W_]+")
IDENTIFIER = re.compile(
    r"(?i:(^|[_\s-])(id|name|arn|url|key|identifier)s?$)|[a-z](Id|ID|Name|Arn|ARN|Url|Identifier)s?$"
)
_ADDRESS = ("path", "url", "params")


class NoTests(Exception):
    """The message is a sentence that says why none can be made. It holds nothing of the user's data."""


def time(text: str) -> date:
    return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)


def letters(name: object) -> str:
    """Rows of AWS take a key in any case, and SQL a column."""
    return "".join(WORD.findall(str(name).lower()))


def mapped(value: Any, change: Callable[[Any], Any] = lambda leaf: leaf) -> Any:
    """A copy, with each plain value changed."""
    if isinstance(value, dict):
        return {key: mapped(item, change) for key, item in value.items()}
    return [mapped(item, change) for item in value] if isinstance(value, list) else change(value)


def slots(value: Any, field: str = "") -> Iterator[Slot]:
    """Every place in a value, the outer ones first."""
    if isinstance(value, dict | list):
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            name = key if isinstance(key, str) and key != AS_JSON else field
            yield value, key, name
            yield from slots(item, name)


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def words_in(value: Any) -> set[str]:
    return set(
        WORD.findall(
            " ".join(str(leaf) for leaf in leaves(value) if isinstance(leaf, str) or type(leaf) is int).lower()
        )
    )


def tables_in(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, list):
        yield value
    elif isinstance(value, dict) and AS_JSON not in value:
        for item in value.values():
            yield from tables_in(item)


def address_of(source: Source) -> list[Any]:
    """What tells it from the other files, or from the other replies to its operation."""
    return [source[key] for key in _ADDRESS if key in source]


def emptied(data: Data) -> Data:
    """The same sources with no rows."""
    copy: Data = mapped(data)
    for source in copy:
        for table in tables_in(source.get("content")):
            table.clear()
    return copy


def without(data: Data, field: str) -> Data:
    """Every second row that has this field lacks it. In a table, its cell is empty."""
    copy: Data = mapped(data)
    found = [(one, holder) for one in copy for holder, key, _ in slots(one.get("content")) if key == field]
    for source, holder in found[::2]:
        if "columns" in source:
            holder[field] = None
        else:
            del holder[field]
    return copy
