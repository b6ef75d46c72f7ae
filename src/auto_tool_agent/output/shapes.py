"""The shape that a request wishes for: fitting a value to it, and saying where one does not fit."""

import functools
import json
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

_MOST_KEYS_SHOWN = 12


@dataclass(frozen=True)
class Record:
    """A dict with these keys. An `open` one is only an example of a mapping, such as {"env": "prod"}."""

    fields: dict[str, "Shape"]
    open: bool = False


@dataclass(frozen=True)
class ListOf:
    item: "Shape"


Kind = Literal["any", "string", "integer", "number", "boolean"]
Shape = Kind | Record | ListOf

_KINDS = {str: "string", int: "integer", Decimal: "number", bool: "boolean", dict: "dict", list: "list"}


def fitted(shape: Shape, value: Any) -> Any:
    """The value with its keys spelt and ordered as wished. Others are dropped, but only if none is missing."""
    if isinstance(shape, ListOf) and isinstance(value, list):
        return [fitted(shape.item, item) for item in value]
    if not (isinstance(shape, Record) and isinstance(value, dict)):
        return value
    sources, others = _matched(tuple(shape.fields), tuple(value))
    record = {name: fitted(shape.fields[name], value[key]) for name, key in sources}
    if shape.open or len(record) < len(shape.fields):
        record.update((key, value[key]) for key in others)
    return record


def fault(shape: Shape, value: Any) -> str | None:
    """The first misfit of a fitted value, as words to follow its name. It names keys and types, never data."""
    if shape == "any" or value is None:
        return None
    if isinstance(shape, ListOf) and isinstance(value, list):
        return next((f"[{at}]{found}" for at, item in enumerate(value) if (found := fault(shape.item, item))), None)
    if isinstance(shape, Record) and isinstance(value, dict):
        return None if shape.open else _record_fault(shape, value)
    kind = _KINDS[type(value)]
    if shape == kind or (shape, kind) == ("number", "integer"):
        return None
    if (shape, kind) == ("integer", "number") and value == value.to_integral_value():
        return None
    wanted = "dict" if isinstance(shape, Record) else "list" if isinstance(shape, ListOf) else shape
    return f" has type {kind}, not {wanted}"


def described(shape: Shape) -> str:
    if isinstance(shape, ListOf):
        return f"[{described(shape.item)}]"
    if isinstance(shape, Record):
        fields = [f"{_quoted(name)}: {described(part)}" for name, part in shape.fields.items()]
        return "{" + ", ".join([*fields, "..."] if shape.open else fields) + "}"
    return "..." if shape == "any" else shape


def _record_fault(shape: Record, value: dict[str, Any]) -> str | None:
    if missing := [name for name in shape.fields if name not in value]:
        keys = ", ".join(_quoted(key[:40]) for key in list(value)[:_MOST_KEYS_SHOWN])
        return f" lacks {', '.join(map(_quoted, missing))} (it has {keys or 'no keys'})"
    for name, part in shape.fields.items():
        if found := fault(part, value[name]):
            return f"[{_quoted(name)}]{found}"
    return None


@functools.lru_cache(maxsize=256)  # a million rows have only a few sets of keys
def _matched(names: tuple[str, ...], keys: tuple[str, ...]) -> tuple[list[tuple[str, str]], list[str]]:
    """Each wished name with the key that holds it, and the keys left over. Two likely keys are no match."""
    sources, others = [], [key for key in keys if key not in names]
    for name in names:
        if name in keys:
            sources.append((name, name))
        elif len(alike := [key for key in others if _letters(key) == _letters(name)]) == 1:
            sources.append((name, alike[0]))
            others.remove(alike[0])
    return sources, others


def _letters(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
