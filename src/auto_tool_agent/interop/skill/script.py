"""Calls an exported tool with the arguments of the command line, and prints its value as JSON."""

import base64
import contextlib
import dataclasses
import datetime
import enum
import importlib
import inspect
import json
import math
import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.library.call import parse_call
from auto_tool_agent.library.parameters import parameters_of
from auto_tool_agent.library.version import Version


def main(name: str, words: list[str]) -> int:
    with contextlib.redirect_stdout(sys.stderr):
        module = importlib.import_module(f"sandbox.{name}")
    tool = Version(name, inspect.getsource(module))
    if words in (["-h"], ["--help"]):
        print(f"{tool.signature}\n\n{tool.description}\n\nGive each argument as --NAME VALUE.")
        return 0
    try:
        named = parse_call(tool, words).values
    except UsageError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    placed = [named.pop(key) for key, one in parameters_of(tool).items() if one.is_positional]
    with contextlib.redirect_stdout(sys.stderr):
        value = getattr(module, name)(*placed, **named)
        if inspect.iscoroutine(value):
            import asyncio

            value = asyncio.run(value)
        value = _plain(value)
    print(json.dumps(value, indent=2))
    return 0


def _plain(value: Any) -> Any:
    """With the standard library alone, so that a simple tool needs nothing installed."""
    match value:
        case enum.Enum():
            return _plain(value.value)
        case None | str() | int():
            return value
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case datetime.date() | datetime.time():
            return value.isoformat()
        case bytes():
            return base64.b64encode(value).decode()
        case Mapping():
            return {str(_plain(key)): _plain(item) for key, item in value.items()}
        case set() | frozenset():
            return sorted(map(_plain, value), key=str)
    if dataclasses.is_dataclass(value):
        return _plain({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    if type(value).__name__ == "DataFrame":
        return _plain((value.reset_index() if any(value.index.names) else value).to_dict("records"))
    for method in ("model_dump", "_asdict", "to_dict", "tolist"):
        if hasattr(value, method):
            return _plain(getattr(value, method)())
    return [_plain(item) for item in value] if isinstance(value, Iterable) else str(value)
