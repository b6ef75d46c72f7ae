"""The functions of `--style tools`: which the model is offered, and the cell that does the same as a call of one."""

import ast
import contextlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.library.built_ins import built_ins
from auto_tool_agent.library.call import Call
from auto_tool_agent.library.json_schema import schema_of
from auto_tool_agent.library.version import Version
from auto_tool_agent.models.base import Function, FunctionCall, read_call

Tool = Version | HostFunction

_MOST_OFFERED, _DESCRIPTION_CHARACTERS = 24, 600
MARK = re.compile(r"""<tool_call>|<function[= ]|\[TOOL_CALLS\]|<\|python_tag\|>|^\W*(json\W*)?\{\s*["']name["']""")
"""A reply with this meant to make a call."""

_START = re.compile(r'<function=([\w.-]+)>\s*(?=\{)|(?=\{\s*"(?:name|arguments|parameters|type|id)")')


def _fixed(name: str, description: str, required: list[str], **texts: str) -> Function:
    properties = {key: {"type": "string", "description": note} for key, note in texts.items()}
    return Function(name, description, {"type": "object", "properties": properties, "required": required})


WRITE_TOOL = _fixed(
    "write_tool",
    "Lint, test and load a new or mended tool.",
    ["source"],
    source="Python: one @tool function, with its imports and helpers",
    tests="Python: test_ functions that call it",
)
RUN_PYTHON = _fixed("run_python", "Run Python and see what it prints. Variables last.", ["code"], code="Python")
SEARCH_TOOLS = _fixed("search_tools", "Find more tools, which you can then call.", ["query"], query="a few words")
FINAL_ANSWER = _fixed(
    "final_answer",
    "End with the answer. Give one of the two arguments.",
    [],
    expression="for data: a variable such as result_1, or a Python expression over variables",
    text="only for prose of your own",
)
FIXED = {function.name: function for function in (WRITE_TOOL, RUN_PYTHON, SEARCH_TOOLS, FINAL_ANSWER)}


def find_tool(name: str, forge: Forge) -> Tool | None:
    """The one that this name means in a cell, offered or not."""
    return forge.functions.get(name) or forge.table.resolve([name]).get(name) or built_ins().get(name)


def names_in(lines: Iterable[str]) -> list[str]:
    """Those of a list of tools, in which each line starts with a signature."""
    return [name for line in lines if "(" in line and (name := line.partition("(")[0]).isidentifier()]


def functions_for(names: Iterable[str], forge: Forge) -> list[Function]:
    """The order stays, since a prompt cache and signed reasoning hold only while the list does."""
    tools = [tool for name in dict.fromkeys(names) if name not in FIXED and (tool := find_tool(name, forge))]
    return [*FIXED.values(), *map(_declared, tools[-_MOST_OFFERED:])]


def _declared(tool: Tool) -> Function:
    schema: dict[str, Any] = {"type": "object", "properties": {}}
    if isinstance(tool, Version):
        description, schema = tool.line if tool.record.is_broken else tool.description, schema_of(tool)
    elif tool.schema is None:
        description, schema = f"{tool.heading}\n{tool.summary}", schema | {"additionalProperties": True}
    else:
        description, schema = tool.summary, schema | dict(tool.schema)
    return Function(tool.name, clip(description, _DESCRIPTION_CHARACTERS), schema)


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
