"""Holds each MCP server's session open on another thread, and offers its tools as host functions."""

import base64
import logging
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent import futures
from contextlib import AsyncExitStack, ExitStack, contextmanager
from typing import Any, TextIO

import anyio
import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Emit, Warned
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools.mcp_client import Server
from auto_tool_agent.host_tools.signatures import function_from_schema, is_reserved, json_or_text, python_name, type_of

_START_SECONDS, _IDLE_SECONDS = 60, 7 * 24 * 3600
_CONNECT_SECONDS, _END_SECONDS, _STDERR_BYTES, _MOST_PAGES = 30, 10, 2000, 100

# Else the SDK prints a traceback for each line on a server's stdout that is not a message.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    def __init__(
        self, server: Server, portal: BlockingPortal, stderr: TextIO, deadline: Callable[[], float], emit: Emit
    ) -> None:
        self.server, self.name = server, server.name
        self.tools: list[types.Tool] = []
        self._portal, self._stderr, self._deadline, self._emit = portal, stderr, deadline, emit
        self.client = futures.Future[Client]()
        """Done when the tools have been listed, or the server has failed."""
        self._ending = portal.call(anyio.Event)
        self.session = portal.start_task_soon(self._hold_open)

    def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        seconds = max(self._deadline() - time.monotonic(), 0.001)
        if self.session.done():
            raise self._lost(tool)
        try:
            result: types.CallToolResult = self._portal.call(self.client.result().call_tool, tool, arguments, seconds)
        except MCPError as error:
            if error.code == types.CONNECTION_CLOSED:
                raise self._lost(tool) from None
            kind = "timeout" if error.code == types.REQUEST_TIMEOUT else "invalid"
            raise CallFailed(kind, f"{tool} failed: {error}") from None
        return result

    def end(self) -> None:
        if self.client.done():
            self._portal.call(self._ending.set)
        else:
            self.session.cancel()

    def failure(self, cause: str) -> UsageError:
        remedy = "Check that its command runs in a shell." if self.server.command else "Check its URL and headers."
        return UsageError(f'The MCP server "{self.server.label}" did not start: {cause}. {remedy}{self._stderr_tail()}')

    async def _hold_open(self) -> None:
        try:
            async with AsyncExitStack() as exits:
                client = await exits.enter_async_context(Client(await self._transport(exits)))
                self.name = self.name or (client.server_info.name if client.server_info else "") or "server"
                self.tools = await _all_tools(client)
                self.client.set_result(client)
                await self._ending.wait()
        except Exception as error:
            if not self.client.done():
                self.client.set_exception(error)

    async def _transport(self, exits: AsyncExitStack) -> Any:
        server = self.server
        if server.command:
            program, *arguments = server.command
            parameters = StdioServerParameters(
                command=program, args=arguments, env=dict(server.variables), cwd=server.folder
            )
            return stdio_client(parameters, self._stderr)
        if server.is_sse:
            return sse_client(server.url, dict(server.headers), _CONNECT_SECONDS, _IDLE_SECONDS)
        http = httpx2.AsyncClient(headers=server.headers, timeout=httpx2.Timeout(_CONNECT_SECONDS, read=None))
        await exits.enter_async_context(http)
        return streamable_http_client(server.url, http_client=http, keep_open_on_network_error=True)

    def _lost(self, tool: str) -> CallFailed:
        """Its stderr may hold secrets, so the user sees it and the model does not."""
        self._emit(Warned(f'The connection to the MCP server "{self.server.label}" was lost.{self._stderr_tail()}'))
        return CallFailed("connection", f"{tool} failed: the connection to its server was lost.")

    def _stderr_tail(self) -> str:
        file = self._stderr.fileno()
        tail = os.pread(file, _STDERR_BYTES, max(os.fstat(file).st_size - _STDERR_BYTES, 0))
        return f"\nIts stderr:\n{tail.decode(errors='replace').strip()}" if tail.strip() else ""


@contextmanager
def connected(servers: Sequence[Server], deadline: Callable[[], float], emit: Emit) -> Iterator[list[Connection]]:
    """The first server to fail ends the wait for the others."""
    with ExitStack() as files, start_blocking_portal() as portal:
        connections: list[Connection] = []
        try:
            for server in servers:
                stderr: Any = files.enter_context(tempfile.TemporaryFile("w+"))
                connections.append(Connection(server, portal, stderr, deadline, emit))
            _wait_for(connections, min(_START_SECONDS, deadline() - time.monotonic()))
            yield connections
        finally:
            for connection in connections:
                connection.end()
            futures.wait([one.session for one in connections if not one.session.done()], _END_SECONDS)
            portal.call(portal.stop, True)


def _wait_for(connections: Sequence[Connection], seconds: float) -> None:
    futures.wait([connection.client for connection in connections], seconds, futures.FIRST_EXCEPTION)
    for connection in connections:
        if connection.client.done() and (error := connection.client.exception()):
            raise connection.failure(_cause(error))
    for connection in connections:
        if not connection.client.done():
            raise connection.failure(f"it gave no answer in {seconds:.0f} seconds")


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, httpx2.HTTPStatusError):  # its text holds the whole URL
        return f"HTTP {error.response.status_code}"
    return (str(error) or type(error).__name__).rstrip(".")


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(_MOST_PAGES if client.server_capabilities.tools else 0):
        page = await client.list_tools(cursor=cursor)
        tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            break
    return list(tools.values())


def functions_of(connections: Sequence[Connection], taken: Collection[str]) -> list[HostFunction]:
    """A name that two tools share goes to neither, so that a grant never lands on one by their order."""
    offered = [(connection, tool) for connection in connections for tool in connection.tools]
    counts = Counter([*taken, *(python_name(tool.name) for _, tool in offered)])
    used, functions = set(counts), []
    for connection, tool in offered:
        name = python_name(tool.name)
        if counts[name] > 1 or is_reserved(name):
            name = python_name(f"{connection.name}_{tool.name}", used)
            name = python_name(f"mcp_{name}", used) if is_reserved(name) else name
            used.add(name)
        functions.append(_function(name, tool, connection))
    return functions


def _function(name: str, tool: types.Tool, connection: Connection) -> HostFunction:
    output = tool.output_schema or {}
    is_wrapped = list(output.get("properties", {})) == ["result"]  # as the SDKs send a value that is no object

    def send(arguments: dict[str, Any]) -> Any:
        result = connection.call(tool.name, arguments)
        if result.is_error:
            reason = " ".join(block.text for block in result.content if isinstance(block, types.TextContent))
            raise CallFailed("invalid", f"{name} failed: {reason or 'its server gave no reason'}")
        if result.structured_content is not None:
            return result.structured_content.get("result") if is_wrapped else result.structured_content
        values = [_value_in(block) for block in result.content]
        return values[0] if len(values) == 1 else values or None

    changes = not (tool.annotations and tool.annotations.read_only_hint)
    returns = type_of(output["properties"]["result"] if is_wrapped else output, output)
    fields = {"changes": changes, "needs_grant": changes, "origin": connection.server.identity}
    return function_from_schema(name, tool.description or tool.title or "", tool.input_schema, send, returns, **fields)


def _value_in(block: types.ContentBlock) -> Any:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return json_or_text(text)
        case types.ImageContent() | types.AudioContent():
            return {"mime_type": block.mime_type, "data": base64.b64decode(block.data)}
        case types.EmbeddedResource(resource=types.BlobResourceContents() as file):
            return {"mime_type": file.mime_type, "data": base64.b64decode(file.blob)}
    return block.model_dump(mode="json", exclude_none=True)
