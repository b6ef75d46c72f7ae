"""The functions of `--style tools`: four fixed ones, and the tools that the model has been offered."""

from collections.abc import Iterable
from typing import Any

from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.library.built_ins import built_ins
from auto_tool_agent.library.schemas import schema_of
from auto_tool_agent.library.version import Version
from auto_tool_agent.models.seam import Function

Tool = Version | HostFunction

_MOST_OFFERED, _DESCRIPTION_CHARACTERS = 24, 600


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


def find_tool(name: str, workshop: Workshop) -> Tool | None:
    """The one that this name means in a cell, offered or not."""
    return (
        workshop.broker.given.functions.get(name) or workshop.table.resolve([name]).get(name) or built_ins().get(name)
    )


def names_in(lines: Iterable[str]) -> list[str]:
    """Those of a list of tools, in which each line starts with a signature."""
    return [name for line in lines if "(" in line and (name := line.partition("(")[0]).isidentifier()]


def functions_for(names: Iterable[str], workshop: Workshop) -> list[Function]:
    """The order stays, since a prompt cache and signed reasoning hold only while the list does."""
    tools = [tool for name in dict.fromkeys(names) if name not in FIXED and (tool := find_tool(name, workshop))]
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
