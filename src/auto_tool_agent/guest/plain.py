"""Turns whatever a cell answers with into JSON lines, the only form in which an answer leaves the jail."""

import base64
import dataclasses
import datetime
import enum
import math
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import simplejson

_encode = simplejson.JSONEncoder(separators=(",", ":"), check_circular=False).encode  # writes a Decimal exactly
_ALREADY_PLAIN = {str, int, bool, type(None)}


def to_lines(value: object) -> tuple[bool, Iterator[bytes]]:
    """Whether the value is a list of items, and a line for each item (or one for the whole). Reads it lazily."""
    value = _unwrapped(value)
    listed = _is_list(value)
    items = _in_order(value) if listed else [value]
    return listed, (_encode(plain(item)).encode() + b"\n" for item in items)


def plain(value: Any) -> Any:
    """The value in JSON's own types, and Decimal: dates in ISO form, sets as sorted lists, NaN as None."""
    if type(value) in _ALREADY_PLAIN:
        return value
    if type(value) is not dict:
        value = _unwrapped(value)
    if isinstance(value, Mapping):
        return {key if type(key) is str else _key(key): plain(item) for key, item in value.items()}
    if _is_list(value):
        return [plain(item) for item in _in_order(value)]
    return _scalar(value)


def _unwrapped(value: Any) -> Any:
    """Records become dicts, and the containers of pandas and numpy become Python's."""
    library = type(value).__module__.partition(".")[0]
    if library == "pandas":
        return _from_pandas(value)
    if library == "numpy":
        return (value.astype("datetime64[us]") if getattr(value, "dtype", "") == "datetime64[ns]" else value).tolist()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    if hasattr(type(value), "model_dump"):
        return value.model_dump()
    if library == "sqlite3" and hasattr(value, "keys"):
        return dict(value)
    if library == "boto3" and hasattr(value, "value"):  # DynamoDB's Binary
        return value.value
    return value


def _from_pandas(value: Any) -> Any:
    import pandas as pd

    if not isinstance(value, pd.DataFrame | pd.Series):
        return None if value is pd.NA or value is pd.NaT else value
    labelled = any(value.index.names) or not pd.api.types.is_integer_dtype(value.index)
    if isinstance(value, pd.Series):
        return value.to_dict() if labelled and value.index.is_unique else value.tolist()
    frame = value.reset_index(allow_duplicates=True) if labelled else value
    return (dict(zip(frame.columns, row, strict=True)) for row in frame.itertuples(index=False, name=None))


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray | Mapping | enum.Enum | type)


def _in_order(items: Any) -> Iterable[Any]:
    if not isinstance(items, set | frozenset):
        return items  # type: ignore[no-any-return]
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def _key(key: object) -> str:
    return ", ".join(filter(None, map(_key, key))) if isinstance(key, tuple) else str(plain(key))


def _scalar(value: Any) -> Any:
    match value:
        case enum.Enum():
            return plain(value.value)
        case float():
            return value if math.isfinite(value) else None
        case Decimal():
            return value if value.is_finite() else None
        case None | str() | int():
            return value
        case datetime.date() | datetime.time():
            return value.isoformat()
        case bytes() | bytearray():
            try:
                return value.decode()
            except UnicodeDecodeError:
                return base64.b64encode(value).decode()
    if callable(value):
        raise TypeError(f"The answer holds {getattr(value, '__name__', value)} itself. Call it to get its value.")
    return str(value)
