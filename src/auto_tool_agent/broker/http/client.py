"""Judges and makes one HTTP request. It follows no redirect: that comes back as a call of its own."""

import contextlib
import io
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from urllib3 import BaseHTTPResponse, HTTPHeaderDict
from urllib3.exceptions import HTTPError, ReadTimeoutError

from auto_tool_agent.broker.call_log import Call, CallLog, Repeats
from auto_tool_agent.broker.http.connector import Secret
from auto_tool_agent.broker.http.policy import HostPolicy
from auto_tool_agent.broker.http.request import Request
from auto_tool_agent.broker.http.secrets import asking_for_plain_reply, mask_for, masked_reply, with_secrets
from auto_tool_agent.broker.http.transport import Transport
from auto_tool_agent.guest.wire import CHUNK_BYTES, CallFailed

_MOST_SECONDS = 120
_DEFAULT_SECONDS = 60
# A form's handler answers 302 or 303 once it has done the work. Other redirects ask for the request again.
_DONE = {*range(200, 300), 302, 303}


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


@dataclass(frozen=True)
class HttpClient:
    policy: HostPolicy
    secrets: Sequence[Secret]
    transport: Transport
    repeats: Repeats
    call_log: CallLog
    only_reads: bool = False
    """For requests that the host composes and knows to change nothing, such as a search's POST."""

    def call(
        self,
        method: str,
        url: str,
        headers: list[list[str]],
        body: IO[bytes] | None,
        seconds: float | None,
        tool: str = "",
    ) -> dict[str, Any]:
        """For the jail: the body is left unread."""
        with self._sending(method, url, headers, body, seconds, tool) as (_, reply):
            return reply

    def fetch(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes, most_megabytes: int, tool: str
    ) -> WholeReply:
        """For host functions: a body that cannot be read whole fails the call."""
        pairs, stream = [list(pair) for pair in headers.items()], io.BytesIO(body) if body else None
        with self._sending(method, url, pairs, stream, None, tool) as (request, reply):
            return read_whole(request.url, reply, most_megabytes)

    @contextlib.contextmanager
    def _sending(
        self, method: str, url: str, headers: list[list[str]], body: IO[bytes] | None, seconds: float | None, tool: str
    ) -> Iterator[tuple[Request, dict[str, Any]]]:
        call = Call("http", f"{method} {url}")
        with self.call_log.recording(call):
            request = Request.parse(method, url, headers, body)
            call.target = f"{request.method} {request.url}" + "".join(f" as {name}" for name in request.overrides)
            writes = request.writes and not self.only_reads
            addresses = self.policy.admit(request.host, writes, call, tool)
            if fingerprint := writes and request.fingerprint():
                self.repeats.check(fingerprint, call.target)
            reply = self._exchange(request, addresses, seconds or _DEFAULT_SECONDS)
            call.error = str(reply["status"]) if reply["status"] >= 400 else ""
            call.changed = writes and reply["status"] in _DONE
            if call.changed:
                self.repeats.record(fingerprint)
            yield request, reply

    def _exchange(self, request: Request, addresses: list[str], seconds: float) -> dict[str, Any]:
        """Secrets are in the open only here: they are filled in on the way out, and masked in all that comes back."""
        secrets = [secret for secret in self.secrets if secret.host.name == request.host.name]
        sent = with_secrets(asking_for_plain_reply(request), secrets) if secrets else request
        mask = mask_for(secrets)
        try:
            response = self.transport.send(sent, addresses, seconds)
        except ReadTimeoutError:
            raise CallFailed("timeout", f"{request.url} did not answer in time.") from None
        except (HTTPError, OSError, ValueError) as error:
            cause = mask.in_text(str(error.__cause__ or error))
            raise CallFailed("connection", f"{request.url} cannot be reached: {cause}") from None
        headers = [[name, value] for name, value in response.headers.items() if name.lower() != "transfer-encoding"]
        reply = {"status": response.status, "reason": response.reason or "", "headers": headers, "body": response}
        return masked_reply(reply, mask, has_body=request.method != "HEAD") if secrets else reply
