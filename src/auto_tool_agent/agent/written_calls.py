"""Finds the function calls that a model wrote as text, because its server did not read them."""

import json
import re
from collections.abc import Callable, Iterator

from auto_tool_agent.models.arguments import read_call
from auto_tool_agent.models.seam import FunctionCall

MARK = re.compile(r"""<tool_call>|<function[= ]|\[TOOL_CALLS\]|<\|python_tag\|>|^\W*(json\W*)?\{\s*["']name["']""")
"""A reply with this meant to make a call."""

_START = re.compile(r'<function=([\w.-]+)>\s*(?=\{)|(?=\{\s*"(?:name|arguments|parameters|type|id)")')


def written_calls(text: str, is_function: Callable[[str], bool]) -> Iterator[FunctionCall]:
    """Only whole JSON that names a function counts."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while start := _START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, start.end())
        except (ValueError, RecursionError):
            return  # what follows may lie inside it, or rest on it
        call = {"name": start[1], "arguments": found} if start[1] else found.get("function", found)
        match call:
            case {"name": str(name), "arguments": arguments} | {"name": str(name), "parameters": arguments}:
                if is_function(name):
                    yield read_call(name, json.dumps(arguments))
