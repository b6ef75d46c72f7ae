"""Lists the tools, hands each call to a worker, and announces new tools: on stdio, or over HTTP on loopback."""

import contextlib
import hmac
import itertools
import json
import pickle
import socket
import sys
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

import anyio
import uvicorn
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.interop.mcp_server.worker import OWN_TOOLS, Job, failed, own_version
from auto_tool_agent.runner.live_tools import LiveTool, LiveTools

_CALLS_AT_ONCE, _SECONDS_TO_END, _MESSAGE_BYTES = 4, 10, 1 << 24
_INSTRUCTIONS = (
    "Call a tool that fits. If none does, use ask: it writes one, which is then listed here. The working folder is "
    "{folder}. Naming a host, or a path outside that folder, does not open it: only the user can, with the "
    "--allow options of this server."
)


class ToolServer(Server[Any]):
    def __init__(self, library: LiveTools) -> None:
        self._library = library
        self._bus, self._places = InMemorySubscriptionBus(), anyio.Semaphore(_CALLS_AT_ONCE)
        super().__init__(
            "auto_tool_agent",
            version=version("auto_tool_agent"),
            instructions=_INSTRUCTIONS.format(folder=library.options.working_dir),
            get_tool_input_schema=lambda _name: None,  # else every call over HTTP lists the tools first
            on_list_tools=self._list,
            on_call_tool=self._call,
            on_subscriptions_listen=ListenHandler(self._bus),
        )

    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        """Over HTTP the SDK calls this itself, and would not say that the list can change."""
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    async def serve_stdio(self) -> None:
        async with stdio_server() as (received, sent):
            await self.run(received, sent, self.create_initialization_options())

    async def _list(self, _context: ServerRequestContext[Any], _params: object) -> types.ListToolsResult:
        try:
            live = await anyio.to_thread.run_sync(self._library.tools)
            saved = await anyio.to_thread.run_sync(self._library.saved_questions)
        except (AgentError, OSError) as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from error
        tools = [*(LiveTool.of(own_version(name)) for name in OWN_TOOLS), *saved]
        taken = {tool.name for tool in tools}
        tools += [tool for tool in live if tool.name not in taken]
        return types.ListToolsResult(
            tools=[types.Tool(name=one.name, description=one.description, input_schema=one.schema) for one in tools]
        )

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        count = itertools.count(1)

        async def hear(message: dict[str, Any]) -> None:
            if "progress" in message:
                await context.session.report_progress(next(count), message=message["progress"])
                return
            await self._bus.publish(ToolsListChanged())
            if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:  # these have no subscriptions
                await context.session.send_notification(types.ToolListChangedNotification(), context.request_id)

        job = Job(params.name, params.arguments or {}, self._library.options, self._library.environment)
        async with self._places:
            return types.CallToolResult.model_validate(await _in_worker(job, hear))


async def _in_worker(job: Job, hear: Callable[[dict[str, Any]], Awaitable[None]]) -> dict[str, Any]:
    # -P: the current folder may be a stranger's. In its own session, the worker outlives a killed server to clean up.
    worker = await anyio.open_process([sys.executable, "-P", "-m", __package__], stderr=None, start_new_session=True)
    assert worker.stdin and worker.stdout
    lines = BufferedByteReceiveStream(worker.stdout)
    try:
        with contextlib.suppress(anyio.IncompleteRead, anyio.BrokenResourceError):
            await worker.stdin.send(pickle.dumps(job))
            while "reply" not in (message := json.loads(await lines.receive_until(b"\n", _MESSAGE_BYTES))):
                await hear(message)
            return dict(message["reply"])
        return failed("The call's process ended with no answer. The server's log (its stderr) may say why.")
    finally:
        with anyio.move_on_after(_SECONDS_TO_END, shield=True):
            await worker.aclose()  # closes its stdin and waits; at the time limit, kills it


def listen_on(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        cause = str(error).rstrip(".")
        raise UsageError(f"Cannot listen on port {port}: {cause}. Name another: --http PORT") from error


def serve_http(server: ToolServer, listener: socket.socket, token: str) -> None:
    """Any web page can send requests to loopback, so the Host and the Origin must be this server's own."""
    hosts = [f"{name}:{listener.getsockname()[1]}" for name in ("127.0.0.1", "localhost")]
    own = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts])
    app = _needing(token, server.streamable_http_app(transport_security=own))
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listener])


def _needing(token: str, app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), token.encode()):
                text = "Send the server's token in the header Authorization: Bearer TOKEN"
                return await PlainTextResponse(text, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        return await app(scope, receive, send)

    return guarded
