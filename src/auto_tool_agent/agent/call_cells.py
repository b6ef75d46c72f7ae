"""Turns a function call into the cell that does the same. A call that cannot be one raises a `BadCall`."""

import ast
import contextlib
import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from auto_tool_agent.agent.functions import FINAL_ANSWER, RUN_PYTHON, SEARCH_TOOLS, WRITE_TOOL, Tool
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.library.call import Call
from auto_tool_agent.library.version import Version
from auto_tool_agent.models.seam import FunctionCall


class BadCall(Exception):
    """Its text is for the model."""


def cell_of_fixed(call: FunctionCall, variables: Collection[str]) -> str:
    match call.name:
        case WRITE_TOOL.name:
            tests = _code(call, "tests") if call.arguments.get("tests") else ""
            return f"{_code(call, 'source')}\n\n{tests}".strip()
        case RUN_PYTHON.name:
            return _code(call, "code")
        case SEARCH_TOOLS.name:
            return f"print('\\n'.join(search_tools({_text(call, 'query')!r})) or 'No tool was found.')"
    return f"final_answer({_answer(call.arguments, variables)})"


def cell_of_tool(tool: Tool, arguments: Mapping[str, Any], variable: str) -> str:
    """Keeps the result in the variable, and prints a preview."""
    if not isinstance(tool, Version):
        return f"{variable} = {tool.name}(**{dict(arguments)!r})\nprint({variable})"
    try:
        expression = Call.from_json(tool, arguments).expression
    except UsageError as error:
        raise BadCall(str(error)) from None
    if _is_read_once(tool):  # an answer that is sent back would leave it empty
        expression = f"list({expression})"
    imports = "import datetime\n" if re.search(r"\bdatetime\.\w+\(", expression) else ""
    return f"{imports}{variable} = {expression}\nprint({variable})"


def _is_read_once(tool: Version) -> bool:
    return bool(re.search(r"\) -> (\w+\.)*(Iterator|Iterable|Generator)\b", tool.signature))


def _text(call: FunctionCall, key: str) -> str:
    if not isinstance(text := call.arguments.get(key), str) or not text.strip():
        raise BadCall(f'{call.name} needs a text as its argument "{key}".')
    return text


def _code(call: FunctionCall, key: str) -> str:
    text = _text(call, key)
    return (read_reply(text).cell if text.lstrip().startswith("```") else "") or text


def _answer(arguments: Mapping[str, Any], variables: Collection[str]) -> str:
    """Data that is written out becomes a literal, which the checks of an answer know as typed."""
    given = {key: value for key, value in arguments.items() if value not in (None, "")}
    if isinstance(expression := given.get("expression"), str):
        try:
            return ast.unparse(ast.parse(expression.strip(), mode="eval"))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise BadCall('The "expression" is not Python. Name a variable, or give prose as "text".') from None
    if len(given) != 1:
        raise BadCall(f'{FINAL_ANSWER.name} takes either "expression" or "text".')
    [value] = given.values()
    if isinstance(value, str) and value.strip() in variables:
        return value.strip()
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value, parse_constant=str)
    return repr(value)
