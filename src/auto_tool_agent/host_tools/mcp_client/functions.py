"""Gives each MCP tool a Python name of its own, and turns its results into plain values."""

import base64
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from mcp import types

from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools.mcp_client.connection import Connection
from auto_tool_agent.host_tools.signatures import described, hides_something, python_name, type_of, value_of


def functions_of(connections: Sequence[Connection], taken: Collection[str]) -> list[HostFunction]:
    """A name that two tools share goes to neither, so that a grant never lands on one by their order."""
    offered = [(connection, tool) for connection in connections for tool in connection.tools]
    counts = Counter([*taken, *(python_name(tool.name) for _, tool in offered)])
    used, functions = set(counts), []
    for connection, tool in offered:
        name = python_name(tool.name)
        if counts[name] > 1 or hides_something(name):
            name = python_name(f"{connection.name}_{tool.name}", used)
            name = python_name(f"mcp_{name}", used) if hides_something(name) else name
            used.add(name)
        functions.append(_function(name, tool, connection))
    return functions


def _function(name: str, tool: types.Tool, connection: Connection) -> HostFunction:
    output = tool.output_schema or {}
    is_wrapped = list(output.get("properties", {})) == ["result"]  # as the SDKs send a value that is no object

    def send(arguments: dict[str, Any]) -> Any:
        result = connection.call(tool.name, arguments)
        if result.is_error:
            said = " ".join(block.text for block in result.content if isinstance(block, types.TextContent))
            raise CallFailed("invalid", f"{name} failed: {said or 'its server gave no reason'}")
        if result.structured_content is not None:
            return result.structured_content.get("result") if is_wrapped else result.structured_content
        values = [_value_in(block) for block in result.content]
        return values[0] if len(values) == 1 else values or None

    changes = not (tool.annotations and tool.annotations.read_only_hint)
    returns = type_of(output["properties"]["result"] if is_wrapped else output, output)
    marks = {"changes": changes, "needs_grant": changes, "origin": connection.server.identity}
    return described(name, tool.description or tool.title or "", tool.input_schema, send, returns, **marks)


def _value_in(block: types.ContentBlock) -> Any:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return value_of(text)
        case types.ImageContent() | types.AudioContent():
            return {"mime_type": block.mime_type, "data": base64.b64decode(block.data)}
        case types.EmbeddedResource(resource=types.BlobResourceContents() as file):
            return {"mime_type": file.mime_type, "data": base64.b64decode(file.blob)}
    return block.model_dump(mode="json", exclude_none=True)
