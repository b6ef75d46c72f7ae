"""Judges and makes one HTTP request. It follows no redirect: that comes back as a call of its own."""

import contextlib
import io
import re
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
from auto_tool_agent.broker.http.policy import HostPolicy, right_to
from auto_tool_agent.broker.http.request import Request
from auto_tool_agent.broker.http.secrets import asking_for_plain_reply, mask_for, masked_reply, with_secrets
from auto_tool_agent.broker.http.transport import Transport
from auto_tool_agent.broker.writes import WriteLog
from auto_tool_agent.core.grants import PendingCall, Right
from auto_tool_agent.guest.wire import CHUNK_BYTES, STAND_IN, CallFailed

_MOST_SECONDS = 120
_DEFAULT_SECONDS = 60
_BODY_SHOWN = 300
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
    writes: WriteLog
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
            if reply["reason"] == STAND_IN and self.policy.asks:  # not for a page's beacons, which nothing waits for
                self.writes.lose_track(f"{tool} needed the reply of {method} {url.partition('?')[0]}")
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
            self.writes.check_arguments(call.target, request.url, writes)
            send = self._write if writes else self._read
            yield request, send(request, call, seconds or _DEFAULT_SECONDS, tool)

    def _read(self, request: Request, call: Call, seconds: float, tool: str) -> dict[str, Any]:
        addresses = self.policy.admit(request.host, False, call, tool)
        self.writes.check_read(call.target.partition("?")[0], request.authority, [request.path.rstrip("/")])
        return _noted(self._exchange(request, addresses, seconds), call)

    def _write(self, request: Request, call: Call, seconds: float, tool: str) -> dict[str, Any]:
        fingerprint, grants = request.fingerprint(), self.policy.grants
        pending, exact_right = _pending(request, call, fingerprint), Right("host", str(request.host), use="write")
        if self.writes.is_dry:
            self.writes.withhold(call, {}, pending, grants.holds(exact_right))
            path = request.path.partition("?")[0].rstrip("/")
            self.writes.touch(request.authority, [path, path.rpartition("/")[0]])  # the item, and its collection
            return {"status": 200, "reason": STAND_IN, "headers": [], "body": io.BytesIO(STAND_IN.encode())}
        addresses = self.policy.admit(request.host, True, call, tool, pending.fingerprint)
        self.repeats.check(fingerprint, call.target)
        with self.writes.making(call, None if grants.holds(exact_right) else pending.right, {}) as write:
            reply = _noted(self._exchange(request, addresses, seconds), call)
            call.changed = reply["status"] in _DONE
            if reply["status"] == 201:
                created = [value.partition("?")[0] for name, value in reply["headers"] if name.lower() == "location"]
                write["resources"] = {"Location": created} if created else {}
        if call.changed:
            self.repeats.record(fingerprint)
        return reply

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


def _noted(reply: dict[str, Any], call: Call) -> dict[str, Any]:
    call.error = str(reply["status"]) if reply["status"] >= 400 else ""
    return reply


def _pending(request: Request, call: Call, fingerprint: str) -> PendingCall:
    """A header can change what a request does, so a yes holds only for the same ones."""
    description = call.target
    if body := request.body:
        body.seek(0)
        start = body.read(_BODY_SHOWN + 1)
        body.seek(0)
        description += f" {start[:_BODY_SHOWN].decode(errors='replace')}{'...' * (len(start) > _BODY_SHOWN)}"
    headers = re.sub(r"boundary=[^;']+", "", repr(sorted(request.headers.items())))
    return PendingCall(right_to("write", request.host), description, fingerprint + headers)
