"""The HTTP connection to an OpenAI-compatible server, and asking one on loopback what it serves."""

import ssl
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from threading import Thread
from typing import Any

import httpx2

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.catalog import UNKNOWN_CONTEXT_TOKENS
from auto_tool_agent.models.providers import first_set, is_loopback

_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
_DRAIN_SECONDS = 0.1


def connect(url: str, environment: Environment) -> httpx2.Client:
    local = is_loopback(url)
    # Loading the certificates takes 35 ms. A context without them trusts nobody.
    plain = local and url.startswith("http:")
    return httpx2.Client(
        verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else _certificates(environment),
        trust_env=not local,  # A proxy cannot reach this machine's loopback.
        follow_redirects=True,
        limits=httpx2.Limits(keepalive_expiry=60),  # Long enough for a cell to run.
        event_hooks={"response": [_keep_alive]},
    )


def send_only(client: httpx2.Client, header: str, value: str) -> None:
    """Makes this the only credential. OpenAI's SDK adds others from the process's variables, unasked."""

    def strip(request: httpx2.Request) -> None:
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        request.headers[header] = value

    client.event_hooks["request"].append(strip)
    client.follow_redirects = False  # The hook would hand the credential to whichever host came next.


def _certificates(environment: Environment) -> ssl.SSLContext:
    variable = first_set(environment, _CA_VARIABLES)
    if not variable:
        return httpx2.create_ssl_context()
    try:
        return ssl.create_default_context(cafile=environment.values[variable])
    except OSError as error:
        raise UsageError(f"Cannot load the certificates that {variable} names: {error}. Name a PEM file.") from error


def _keep_alive(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.SyncByteStream)
    response.stream = _ReadToTheEnd(response.stream)


class _ReadToTheEnd(httpx2.SyncByteStream):
    """OpenAI's SDK stops at "[DONE]", just short of the body's end, which would cost each step a new TLS handshake."""

    def __init__(self, body: httpx2.SyncByteStream) -> None:
        self._body = body
        self._pieces = iter(body)
        self._done = False

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._pieces:
            self._done = piece.rstrip().endswith(b"[DONE]")
            yield piece

    def close(self) -> None:
        if self._done:
            # In a thread, since a server may hold the body open.
            draining = Thread(target=self._drain, name="model connection", daemon=True)
            draining.start()
            draining.join(_DRAIN_SECONDS)
        self._body.close()

    def _drain(self) -> None:
        with suppress(httpx2.HTTPError):
            next(self._pieces, None)


@dataclass(frozen=True)
class Served:
    model: str
    context_tokens: int

    @property
    def embedded(self) -> bool:
        return self.model.partition("/")[0] == "local"


def probe(client: httpx2.Client, url: str, key: str | None) -> list[Served]:
    """The server's models; none if it does not say. A server that is down is reported by the first request."""

    def get(page: str) -> Any:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return client.get(page, headers=headers, timeout=5, follow_redirects=False).raise_for_status().json()

    def describe(listed: dict[str, Any]) -> Served:
        size = (listed.get("meta") or {}).get("n_ctx") or listed.get("max_model_len")
        served = Served(str(listed["id"]), size or UNKNOWN_CONTEXT_TOKENS)
        if served.embedded and not size:
            return Served(served.model, get(f"{url.removesuffix('/v1')}/props")["default_generation_settings"]["n_ctx"])
        return served

    try:
        return [describe(listed) for listed in get(f"{url}/models")["data"]]
    except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        return []
