"""The caller's functions and LangChain tools, as host functions."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.host_tools.signatures import function_from_schema, python_name


def host_function(tool: Any) -> HostFunction:
    """Nothing says that it only reads, so it counts as changing things."""
    if hasattr(tool, "tool_call_schema"):
        return _from_langchain(tool)
    named = tool.func if isinstance(tool, partial) else tool
    name = getattr(named, "__name__", "")
    if not callable(tool) or not name.isidentifier():
        raise UsageError(f"{tool!r} cannot be a tool. Give a function made with def, a LangChain tool or an Agent.")
    return HostFunction(name, _signature(tool), inspect.getdoc(named) or "", partial(_call, tool), changes=True)


def _signature(function: Callable[..., Any]) -> str:
    """Only a number or None is shown as a default. Another may be a key, or hold an address in memory."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # some built-ins have none
        return "(...)"
    parameters = [
        one if one.default is one.empty or isinstance(one.default, int | float | None) else one.replace(default=...)
        for one in signature.parameters.values()
    ]
    return str(signature.replace(parameters=parameters)).replace("Ellipsis", "...")


def _from_langchain(tool: Any) -> HostFunction:
    from langchain_core.utils.function_calling import convert_to_openai_tool

    schema = convert_to_openai_tool(tool)["function"]["parameters"]
    is_only_async = getattr(tool, "coroutine", None) and not getattr(tool, "func", None)

    def send(arguments: dict[str, Any]) -> Any:
        return _call(tool.ainvoke if is_only_async else tool.invoke, arguments.get("__arg1", arguments))

    return function_from_schema(python_name(tool.name), tool.description, schema, send, changes=True)


def _call(function: Callable[..., Any], /, *positional: Any, **named: Any) -> Any:
    """Each call has a thread of its own, so no event loop is running in it."""
    value = function(*positional, **named)
    if not inspect.iscoroutine(value):
        return value
    import asyncio

    return asyncio.run(value)
