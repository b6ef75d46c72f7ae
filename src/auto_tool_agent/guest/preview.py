"""Shows the model a value: whole if there is room, or else its shape, its head, its tail and how much is left out."""

import itertools
import reprlib
from collections.abc import Mapping
from typing import Any

LEAST_ROOM = 1200
"""In characters."""
_HEAD, _TAIL, _KEYS, _ITEM_CHARACTERS = 4, 2, 30, 240

_CONTAINERS = (list, tuple, set, frozenset, dict)


def preview(value: Any, room: int = LEAST_ROOM) -> str:
    if not is_large(value, room):
        return clip(repr(value), room)
    items = list(value.items() if isinstance(value, dict) else value)
    show = (lambda pair: f"{_brief(pair[0])}: {_brief(pair[1])}") if isinstance(value, dict) else _brief
    left_out = len(items) - _HEAD - _TAIL
    if left_out <= 0:
        return "\n".join([f"{shape(value)}:", *map(show, items)])
    gap = f"... {left_out:,} more left out ..."
    return "\n".join([f"{shape(value)}:", *map(show, items[:_HEAD]), gap, *map(show, items[-_TAIL:])])


def is_large(value: Any, room: int) -> bool:
    return isinstance(value, _CONTAINERS) and (len(value) > room or len(repr(value)) > room)


def shape(value: Any) -> str:
    """Such as "list of 5,000 dicts with keys name, size"."""
    kind = type(value).__name__
    if isinstance(value, Mapping):
        return f"{kind} of {len(value):,} keys" if len(value) > _KEYS else f"{kind} with keys {_keys([value])}"
    if not isinstance(value, _CONTAINERS):
        return kind
    sample = list(itertools.islice(value, 100))
    if not sample:
        return f"empty {kind}"
    if all(isinstance(item, Mapping) for item in sample):
        return f"{kind} of {len(value):,} dicts with keys {_keys(sample)}"
    return f"{kind} of {len(value):,} {' or '.join(sorted({type(item).__name__ for item in sample}))}"


def clip(text: str, limit: int) -> str:
    """The text, or its head and tail with the amount that is left out between them."""
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]} ... {len(text) - head - tail:,} characters left out ... {text[len(text) - tail :]}"


def _keys(rows: list[Any]) -> str:
    keys = list(dict.fromkeys(str(key) for row in rows for key in row))
    return ", ".join(keys[:_KEYS]) + (f" and {len(keys) - _KEYS} more" if len(keys) > _KEYS else "")


def _brief(value: Any) -> str:
    short = reprlib.Repr()
    short.maxlevel, short.maxlist, short.maxdict, short.maxstring, short.maxother = 3, 3, 12, 80, 80
    text = clip(short.repr(value), _ITEM_CHARACTERS)
    return f"({shape(value)}) {text}" if isinstance(value, list) and len(value) > short.maxlist else text
