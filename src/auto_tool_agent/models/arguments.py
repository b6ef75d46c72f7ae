"""Reads a function call's arguments, mending only what has one meaning."""

import ast
import json
import warnings
from typing import Any

from auto_tool_agent.models.seam import FunctionCall


def read_call(name: str, arguments: str, its_id: str = "") -> FunctionCall:
    try:
        value = _parsed(arguments.strip() or "{}")
        value = _parsed(value) if isinstance(value, str) else value  # some models encode twice
        # What goes back to the provider must be strict JSON in UTF-8.
        value = json.loads(json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace"))
    except (ValueError, TypeError, RecursionError) as error:
        return FunctionCall(its_id, name, {}, fault=f"are not valid JSON ({error})")
    if value is not None and not isinstance(value, dict):
        return FunctionCall(its_id, name, {}, fault="are not a JSON object")
    return FunctionCall(its_id, name, value or {})


def _parsed(text: str) -> Any:
    """Allows raw line ends in a string, and Python's spelling: single quotes, True, a trailing comma."""
    try:
        return json.loads(text, strict=False)
    except ValueError as error:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(text)
        except (SyntaxError, ValueError, MemoryError):
            raise error from None
