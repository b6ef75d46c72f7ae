"""Makes `requests`, `urllib` and `httpx` send each request to the broker.

The libraries still follow redirects, keep cookies and decompress, so each redirect reaches the broker as a call.
"""

import functools
import io
import types
from collections.abc import Callable, Iterable
from typing import Any

from auto_tool_agent.guest.adapters import Adapters
from auto_tool_agent.guest.channel import Call
from auto_tool_agent.guest.wire import CHUNK_BYTES, CallFailed

_Errors = dict[str, Callable[[str], Exception]]


def adapters(call: Call) -> Adapters:
    return {
        "requests.adapters": functools.partial(_adapt_requests, call),
        "urllib.request": functools.partial(_adapt_urllib, call),
        "httpx": functools.partial(_adapt_httpx, call),
        "socket": functools.partial(_adapt_socket, call),
    }


def _fetch(call: Call, errors: _Errors, method: str, url: str, headers: Any, body: Any, seconds: Any) -> Any:
    """Gives status, reason, headers and body, or raises the library's own kind of error."""
    if isinstance(body, Iterable) and not isinstance(body, str | bytes | bytearray) and not hasattr(body, "read"):
        body = b"".join(part.encode() if isinstance(part, str) else part for part in body)
    if isinstance(body, str | bytes | bytearray):
        body = io.BytesIO(body.encode() if isinstance(body, str) else body) if body else None
    seconds = seconds if isinstance(seconds, int | float) else None
    try:
        reply = call("http", method=method, url=url, headers=list(headers.items()), body=body, seconds=seconds)
    except CallFailed as failure:
        raise errors.get(failure.kind, PermissionError)(str(failure)) from None
    return types.SimpleNamespace(**reply)


def _as_http_response(reply: Any, method: str) -> Any:
    from http.client import HTTPResponse

    head = [f"HTTP/1.1 {reply.status} {reply.reason}", *(f"{name}: {value}" for name, value in reply.headers), "", ""]
    source: Any = types.SimpleNamespace(makefile=lambda _: io.BytesIO("\r\n".join(head).encode("latin-1")))
    response = HTTPResponse(source, method=method)
    response.begin()
    response.fp = reply.body
    return response


def _adapt_requests(call: Call, library: Any) -> None:
    from urllib3 import HTTPResponse

    errors = {"timeout": library.ReadTimeout, "connection": library.ConnectionError, "invalid": library.InvalidURL}

    def send(adapter: Any, request: Any, stream: bool = False, timeout: Any = None, *_: Any, **__: Any) -> Any:
        seconds = timeout[-1] if isinstance(timeout, tuple) else timeout
        reply = _fetch(call, errors, request.method, request.url, request.headers, request.body, seconds)
        original = _as_http_response(reply, request.method)
        raw = HTTPResponse(
            original,
            reply.headers,
            reply.status,
            reason=reply.reason,
            preload_content=False,
            decode_content=False,
            original_response=original,
            request_method=request.method,
        )
        return adapter.build_response(request, raw)

    library.HTTPAdapter.send = send


def _adapt_urllib(call: Call, library: Any) -> None:
    errors = {"timeout": TimeoutError, "connection": library.URLError, "invalid": library.URLError}

    def do_open(_handler: Any, _connection: Any, request: Any, **_: Any) -> Any:
        method, headers = request.get_method(), dict(request.header_items())
        reply = _fetch(call, errors, method, request.full_url, headers, request.data, request.timeout)
        response = _as_http_response(reply, method)
        response.url, response.msg = request.full_url, response.reason
        return response

    library.AbstractHTTPHandler.do_open = do_open


def _adapt_httpx(call: Call, httpx: Any) -> None:
    errors = {"timeout": httpx.ReadTimeout, "connection": httpx.ConnectError, "invalid": httpx.UnsupportedProtocol}

    def handle(_transport: Any, request: Any) -> Any:
        seconds = request.extensions.get("timeout", {}).get("read")
        reply = _fetch(call, errors, request.method, str(request.url), request.headers, request.read(), seconds)
        chunks = iter(lambda: reply.body.read1(CHUNK_BYTES), b"")
        return httpx.Response(reply.status, headers=reply.headers, content=chunks)

    async def handle_async(transport: Any, request: Any) -> Any:
        from asyncio import to_thread

        await request.aread()
        response = await to_thread(handle, transport, request)
        chunks = response.iter_raw()

        async def body() -> Any:
            while chunk := await to_thread(next, chunks, b""):
                yield chunk

        return httpx.Response(response.status_code, headers=response.headers, content=body())

    httpx.HTTPTransport.handle_request = handle
    httpx.AsyncHTTPTransport.handle_async_request = handle_async


def _adapt_socket(call: Call, socket: Any) -> None:
    """Other network libraries get a message that names the ones that work. This is a guide, not the boundary."""

    def refuse(*_: Any, **__: Any) -> None:
        try:
            call("socket")
        except CallFailed as failure:
            raise PermissionError(str(failure)) from None

    socket.getaddrinfo = socket.gethostbyname = socket.socket.connect = socket.socket.connect_ex = refuse
