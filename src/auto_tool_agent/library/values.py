"""Turns the words of a command line, or JSON, into values, by a parameter's annotation."""

import ast
import contextlib
import json
from collections.abc import Callable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from auto_tool_agent.library.parameters import alternatives, item_annotations

TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}

_COLLECTIONS: dict[str, Callable[[list[Any]], Any]] = {
    **dict.fromkeys(["list", "sequence", "iterable", "collection"], list),
    **{"tuple": tuple, "set": set, "frozenset": frozenset},
}
_SCALARS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(["str", "any", "object"], str),
    **{"int": int, "float": float, "decimal": Decimal, "bytes": str.encode},
    **{"date": date.fromisoformat, "datetime": datetime.fromisoformat, "time": time.fromisoformat},
    "bool": lambda text: TRUTHS[text.lower()],
    "path": lambda text: Path(text).expanduser(),
    "none": lambda text: {"none": None, "null": None}[text.lower()],
}
JSON_TYPES = {
    **dict.fromkeys(_COLLECTIONS, "array"),
    **dict.fromkeys(["dict", "mapping"], "object"),
    **dict.fromkeys(["str", "bytes", "path", "date", "datetime", "time"], "string"),
    **{"int": "integer", "float": "number", "decimal": "number", "bool": "boolean", "none": "null"},
}
_DECODED: dict[str, tuple[type, ...]] = {
    **{"array": (list, tuple), "object": (dict,), "string": (str,)},
    **{"integer": (int,), "number": (int, float), "boolean": (bool,), "null": (type(None),)},
}
_MISFITS = (ValueError, KeyError, ArithmeticError, TypeError, RuntimeError)


def converted(texts: Sequence[str], annotation: ast.expr | None) -> Any:
    """The value of the first alternative that fits. Only a collection takes several texts. Raises a ValueError."""
    for kind, parts in alternatives(annotation):
        with contextlib.suppress(*_MISFITS):
            if kind in _COLLECTIONS:
                return _collection(kind, parts, texts)
            [text] = texts
            return _single(kind, parts, text)
    raise ValueError("no alternative fits")


def is_switch(annotation: ast.expr | None) -> bool:
    return {kind for kind, _ in alternatives(annotation)} - {"none"} == {"bool"}


def from_json(value: Any, annotation: ast.expr | None) -> Any:
    """The value of the first alternative that fits. Raises a ValueError."""
    for kind, parts in alternatives(annotation):
        with contextlib.suppress(*_MISFITS):
            return _from_json(kind, parts, value)
    raise ValueError("no alternative fits")


def _from_json(kind: str, parts: list[ast.expr], value: Any) -> Any:
    if kind == "literal":
        return {(type(choice), choice): choice for choice in map(ast.literal_eval, parts)}[type(value), value]
    if kind not in JSON_TYPES:  # an alias, or a TypedDict
        return value
    if kind == "int" and isinstance(value, float) and value.is_integer():
        return int(value)
    if type(value) not in _DECODED[JSON_TYPES[kind]] and (kind, type(value)) != ("decimal", str):
        raise TypeError(kind)
    if kind in _COLLECTIONS:
        pairs = zip(value, item_annotations(kind, parts, len(value)), strict=True)
        return _COLLECTIONS[kind]([from_json(item, annotation) for item, annotation in pairs])
    if isinstance(value, dict):
        key, item = parts if parts else (None, None)
        return {_item(name, key): from_json(member, item) for name, member in value.items()}
    return _SCALARS[kind](str(value))


def _single(kind: str, parts: list[ast.expr], text: str) -> Any:
    if kind in _SCALARS:
        return _SCALARS[kind](text)
    if kind == "literal":
        return {str(choice): choice for choice in map(ast.literal_eval, parts)}[text]
    if kind in ("dict", "mapping"):
        key, item = parts if parts else (None, None)
        return {_item(name, key): _item(value, item) for name, value in {**json.loads(text)}.items()}
    return json.loads(text) if text.startswith(("{", "[")) else text  # an alias, or a TypedDict


def _collection(kind: str, parts: list[ast.expr], texts: Sequence[str]) -> Any:
    items = list(texts)
    if len(texts) == 1:
        items = json.loads(texts[0]) if texts[0].startswith("[") else _split(texts[0])
    annotations = item_annotations(kind, parts, len(items))
    return _COLLECTIONS[kind]([_item(item, annotation) for item, annotation in zip(items, annotations, strict=True)])


def _split(text: str) -> list[str]:
    return [text] if text.startswith("{") else [item.strip() for item in text.split(",") if item]


def _item(value: Any, annotation: ast.expr | None) -> Any:
    """JSON has typed all but its text already."""
    return converted([value], annotation) if isinstance(value, str) else value
