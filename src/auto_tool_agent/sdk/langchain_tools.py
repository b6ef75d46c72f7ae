"""An agent and its library, as tools for LangChain's agents."""

from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.report import check_whole
from auto_tool_agent.runner.live_tools import LiveTools
from auto_tool_agent.sdk.runs import Result

_REQUEST = {
    "type": "object",
    "properties": {"request": {"type": "string", "description": "What is wanted, in plain words."}},
    "required": ["request"],
}


def agent_tool(name: str, description: str, ask: Callable[[str], Result]) -> BaseTool:
    return _tool(name, description, _REQUEST, lambda arguments: ask(arguments.get("request", "")))


def library_tools(library: LiveTools) -> list[BaseTool]:
    def call(name: str, arguments: dict[str, Any]) -> Result:
        answer, report = library.call(name, arguments)
        check_whole(report, library.options.strict)
        return Result(answer, report, "json")

    return [_tool(tool.name, tool.description, tool.schema, partial(call, tool.name)) for tool in library.tools()]


def _tool(name: str, description: str, schema: dict[str, Any], call: Callable[[dict[str, Any]], Result]) -> BaseTool:
    """The calling model is told of a failure, and of what an answer lacks."""

    def reply(**arguments: Any) -> str:
        try:
            result = call(arguments)
        except AgentError as error:
            raise ToolException(str(error)) from error
        text = result.value if isinstance(result.value, str) else result.render("json").rstrip()
        return f"{text}\n\nThis is incomplete. {' '.join(result.warnings)}" if result.status == "incomplete" else text

    return StructuredTool(name=name, description=description, args_schema=schema, func=reply, handle_tool_error=True)
