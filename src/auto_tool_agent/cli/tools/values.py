"""Turns the words of a command line into values, by a parameter's annotation. No annotation is evaluated."""

import ast
import contextlib
import json
from collections.abc import Callable, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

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
_MISFITS = (ValueError, KeyError, ArithmeticError, TypeError, RuntimeError)


def converted(texts: Sequence[str], annotation: ast.expr | None) -> Any:
    """The value of the first alternative that fits. Only a collection takes several texts. Raises a ValueError."""
    for kind, parts in _alternatives(annotation):
        with contextlib.suppress(*_MISFITS):
            if kind in _COLLECTIONS:
                return _collection(kind, parts, texts)
            [text] = texts
            return _single(kind, parts, text)
    raise ValueError("no alternative fits")


def is_switch(annotation: ast.expr | None) -> bool:
    return {kind for kind, _ in _alternatives(annotation)} - {"none"} == {"bool"}


def as_code(value: Any) -> str:
    """An expression that makes the value, given the modules datetime, decimal and pathlib."""
    match value:
        case Path():
            return f"pathlib.Path({str(value)!r})"
        case Decimal():
            return f"decimal.{value!r}"
        case float():
            return f"float('{value}')"  # inf and nan have no literal
        case dict():
            return "{" + ", ".join(f"{as_code(key)}: {as_code(item)}" for key, item in value.items()) + "}"
        case list() | tuple() | set() | frozenset():
            return f"{type(value).__name__}([{', '.join(map(as_code, value))}])"
    return repr(value)


def _alternatives(annotation: ast.expr | None) -> list[tuple[str, list[ast.expr]]]:
    """Each type of a union as its bare name in lower case, with what stands in its brackets."""
    match annotation:
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return _alternatives(left) + _alternatives(right)
        case ast.Constant(value=None):
            return [("none", [])]
        case ast.Constant(value=str(quoted)):
            with contextlib.suppress(SyntaxError):
                return _alternatives(ast.parse(quoted, mode="eval").body)
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return [(name.lower(), [])]
        case ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name), slice=inside):
            parts = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            unions = {"Union": parts, "Optional": [*parts, ast.Constant(None)], "Annotated": parts[:1]}
            if name in unions:
                return [alternative for part in unions[name] for alternative in _alternatives(part)]
            return [(name.lower(), parts)]
    return [("any", [])]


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
    is_fixed = kind == "tuple" and parts and ast.unparse(parts[-1]) != "..."
    annotations = parts if is_fixed else [parts[0] if parts else None] * len(items)
    return _COLLECTIONS[kind]([_item(item, annotation) for item, annotation in zip(items, annotations, strict=True)])


def _split(text: str) -> list[str]:
    return [text] if text.startswith("{") else [item.strip() for item in text.split(",") if item]


def _item(value: Any, annotation: ast.expr | None) -> Any:
    """JSON has typed all but its text already."""
    return converted([value], annotation) if isinstance(value, str) else value
