"""The server: its socket, its token and its end."""

import errno
import secrets
import socket
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import uvicorn

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.web.app import make_app
from auto_tool_agent.web.guard import Door, Guard
from auto_tool_agent.web.state import Site


class Server:
    """It listens from the start, so its address works as soon as it is known."""

    def __init__(self, flags: Mapping[str, Any], host: str, port: int) -> None:
        self.site = Site(flags)
        self._socket = _listen(host, port)
        # The token lives in this object alone: in no variable, argument or file that written code might read.
        self.door = Door(host, self._socket.getsockname()[1], secrets.token_urlsafe(32))
        self.app = make_app(self.site)
        config = uvicorn.Config(
            Guard(self.app, self.door),
            log_config=None,
            access_log=False,  # it would hold the token
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        self._uvicorn = uvicorn.Server(config)

    def serve(self) -> None:
        """Until `stop`, or in the main thread until a signal."""
        with self._socket, closing(self.site):
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise UsageError(f"Port {port} is in use. Choose another --port, or --port 0 for any free one.") from None
        raise UsageError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own making
    return listening
