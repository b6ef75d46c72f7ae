"""Streamable HTTP on loopback, for clients that have the token."""

import hmac
import socket

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.interop.mcp_server.server import ToolServer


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
