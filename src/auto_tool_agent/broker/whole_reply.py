"""An HTTP reply that the host has read for itself."""

import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from urllib3 import BaseHTTPResponse, HTTPHeaderDict
from urllib3.exceptions import HTTPError

from auto_tool_agent.guest.wire import CHUNK_BYTES, CallFailed

_MOST_SECONDS = 120


@dataclass(frozen=True)
class WholeReply:
    url: str
    status: int
    reason: str
    headers: HTTPHeaderDict
    body: bytes
    """Decompressed."""


def read_whole(url: str, reply: dict[str, Any], most_megabytes: int) -> WholeReply:
    """Fails rather than give a part."""
    body, deadline = bytearray(), time.monotonic() + _MOST_SECONDS
    with closing(reply["body"]) as stream:
        read = partial(stream.read1, decode_content=True) if isinstance(stream, BaseHTTPResponse) else stream.read
        try:
            while chunk := read(CHUNK_BYTES):
                body += chunk
                if len(body) > most_megabytes * 2**20:
                    raise CallFailed("invalid", f"{url} is over the limit of {most_megabytes} MB. Use requests.get.")
                if time.monotonic() > deadline:
                    raise CallFailed("timeout", f"{url} did not end within {_MOST_SECONDS} seconds.")
        except (HTTPError, OSError) as error:
            raise CallFailed("connection", f"The reply of {url} broke off: {error}") from None
    headers = HTTPHeaderDict([(name, value) for name, value in reply["headers"]])
    for stale in ("content-encoding", "content-length"):
        headers.discard(stale)
    return WholeReply(url, reply["status"], reply["reason"], headers, bytes(body))
