"""Turns whatever a cell answers with into JSON lines, the only form in which an answer leaves the jail."""

import base64
import datetime
import enum
import functools
import math
import sys
from collections import UserString
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from json.encoder import encode_basestring_ascii
from types import SimpleNamespace
from typing import Any

import simplejson

from auto_tool_agent.guest import adapters

_encode = simplejson.JSONEncoder(separators=(",", ":"), check_circular=False).encode  # writes a Decimal exactly
_ALREADY_PLAIN = {str, bool, type(None)}
_NOT_LISTS = (str, UserString, bytes, bytearray, memoryview, Mapping, enum.Enum, type)
_LONGEST_INT_BITS = 14_000  # Python neither writes nor reads an int of more than 4,300 digits
_WRITERS: dict[type, Callable[[Any], str]] = {
    str: encode_basestring_ascii,
    int: lambda number: str(number) if number.bit_length() <= _LONGEST_INT_BITS else _json(number),
    float: lambda number: repr(number) if math.isfinite(number) else "null",
    Decimal: lambda number: str(number) if number.is_finite() else "null",
    **dict.fromkeys((bool, type(None)), {True: "true", False: "false", None: "null"}.__getitem__),
    **dict.fromkeys((datetime.date, datetime.datetime), lambda moment: f'"{moment.isoformat()}"'),
}
"""What `_json` gives for the usual cells of a row, in a tenth of its time."""


def to_lines(value: object) -> tuple[bool, Iterator[bytes]]:
    """Whether the value is a list of items, and a line for each item (or one for the whole). Reads it lazily."""
    value = _unwrapped(value)
    listed = _is_list(value)
    return listed, map(_line, _in_order(value) if listed else [value])


def plain(value: Any) -> Any:
    """The value in JSON's own types, and Decimal: dates in ISO form, sets as sorted lists, NaN as None."""
    kind = type(value)
    if kind in _ALREADY_PLAIN:
        return value
    if kind is int or kind is float:
        return _number(value)
    if kind is not dict and kind is not list:
        value = _unwrapped(value)
    if isinstance(value, dict | Mapping):
        record = {key if type(key) is str else _key(key): plain(item) for key, item in value.items()}
        return record if len(record) == len(value) else dict(zip(distinct(value), plain(value.values()), strict=True))
    if _is_list(value):
        return [plain(item) for item in _in_order(value)]
    return _scalar(value)


def distinct(keys: Iterable[object]) -> list[str]:
    """The keys as text, with a number after each repeat, so that no value overwrites another."""
    names: dict[str, None] = {}
    for key in map(_key, keys):
        name, count = key, 1
        while name in names:
            count += 1
            name = f"{key}_{count}"
        names[name] = None
    return list(names)


def _line(item: object) -> bytes:
    try:
        if isinstance(item, dict) and (form := _form_of_row(tuple(item))):
            return (form % tuple([_WRITERS.get(type(cell), _json)(cell) for cell in item.values()])).encode()
        return f"{_json(item)}\n".encode()
    except RecursionError:
        raise ValueError("The answer holds itself, or is nested too deeply. Answer with flat rows.") from None


def _json(value: object) -> str:
    return _encode(plain(value))


@functools.lru_cache(maxsize=64)  # a million rows have only a few sets of keys
def _form_of_row(keys: tuple[Any, ...]) -> str | None:
    """Its line, with %s for each value. None unless all its keys are texts."""
    if set(map(type, keys)) != {str}:
        return None
    return "{" + ",".join(encode_basestring_ascii(key).replace("%", "%%") + ":%s" for key in keys) + "}\n"


def _unwrapped(value: Any) -> Any:
    """Records become dicts, and the containers of pandas and numpy become Python's."""
    # A library that the cell never imported has no values, and would be slow to import.
    if (pandas := sys.modules.get("pandas")) and isinstance(value, pandas.DataFrame | pandas.Series):
        return _from_pandas(value)
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.ndarray | numpy.generic):
        return _from_numpy(value)
    if "matplotlib" in sys.modules and (figure := adapters.figure_of(value)):
        return adapters.saved(figure)
    if hasattr(type(value), "__dataclass_fields__"):
        import dataclasses  # slow to import, and every answer comes this way

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if hasattr(type(value), "model_dump"):
        return value.model_dump()
    library = type(value).__module__.partition(".")[0]
    if library == "ipaddress":  # a network would list every one of its addresses
        return str(value)
    if library == "sqlite3" and hasattr(value, "keys"):
        return dict(zip(distinct(value.keys()), value, strict=True))
    if library == "boto3" and hasattr(value, "value"):  # DynamoDB's Binary
        return value.value
    return value


def _from_pandas(value: Any) -> Any:
    labelled = any(name is not None for name in value.index.names) or value.index.dtype.kind not in "iu"
    if value.ndim == 1 and not labelled:
        return _cells(value)
    if value.ndim == 1 and value.index.is_unique:
        return dict(zip(value.index, _cells(value), strict=True))
    frame = value.reset_index(allow_duplicates=True) if labelled else value
    names = distinct(frame.columns)
    rows = zip(*(_cells(column) for _, column in frame.items()), strict=True)
    return (dict(zip(names, row, strict=True)) for row in rows)


def _cells(series: Any) -> Any:
    # pandas would widen a float32, and so turn 0.1 into 0.10000000149011612.
    return iter(series.to_numpy() if series.dtype == "float32" else series)


def _from_numpy(value: Any) -> Any:
    dtype = value.dtype
    if value.ndim:
        return iter(value.A if hasattr(value, "A") else value)  # each row of a matrix is a matrix again
    if dtype.names:
        return {name: value[name] for name in dtype.names}
    if dtype.kind == "f":
        return None if value.tolist() is None else float(str(value))  # by its digits, as for a float32 column
    if dtype.kind in "Mm" and isinstance(value.tolist(), int):  # nanoseconds, which Python's types cannot hold
        return value.astype(f"{dtype.kind}8[us]").tolist()
    return value.tolist()


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, _NOT_LISTS)


def _in_order(items: Any) -> Any:
    if not isinstance(items, set | frozenset):
        return items
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def _key(key: object) -> str:
    return ", ".join(filter(None, map(_key, key))) if isinstance(key, tuple) else str(plain(key))


def _number(value: int | float) -> int | float | str | None:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value.bit_length() <= _LONGEST_INT_BITS else str(Decimal(value))


def _scalar(value: Any) -> Any:
    match value:
        case enum.Enum():
            return plain(value.value)
        case None | str():
            return value
        case int() | float():
            return _number(value)
        case Decimal():
            return value if value.is_finite() else None
        case datetime.date() | datetime.time():
            return value.isoformat()
        case bytes() | bytearray() | memoryview():
            try:
                return str(value, "utf-8")
            except UnicodeDecodeError:
                return base64.b64encode(value).decode()
        case Awaitable():
            raise TypeError("The answer holds a coroutine that never ran. Pass it to asyncio.run first.")
    if callable(value):
        raise TypeError(f"The answer holds {getattr(value, '__name__', value)} itself. Call it to get its value.")
    if (text := str(value)) == object.__repr__(value):
        raise TypeError(f"The answer holds a {type(value).__name__} object. Put its fields in a dict.")
    return text
