"""The jail's HTTP request, parsed once: what the policy judges is what is sent."""

import hashlib
import re
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import parse_qsl

from urllib3.util import parse_url

from auto_tool_agent.broker.http.replacing import Replacer, chunks_of
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.intent.hosts import Host

_PORTS = {"http": 80, "https": 443}
_READING_METHODS = {"GET", "HEAD", "OPTIONS"}
_METHOD_OVERRIDES = {"x-http-method-override", "x-http-method", "x-method-override"}
_FRAMING_HEADERS = {"host", "connection", "content-length", "transfer-encoding"}
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t\x20-\xff]*")


@dataclass(frozen=True, repr=False)
class Request:
    method: str
    scheme: str
    host: Host
    path: str
    """With the query."""
    headers: dict[str, str]
    body: IO[bytes] | None

    def __post_init__(self) -> None:
        if not _TOKEN.fullmatch(self.method):
            raise CallFailed("invalid", f"{self.method!r} is not an HTTP method. Use one such as GET or POST.")
        for name, value in self.headers.items():
            if not _TOKEN.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
                raise CallFailed("invalid", f"The header {name!r} cannot be sent. Use one line of Latin-1 text.")

    @classmethod
    def parse(cls, method: str, url: str, headers: list[list[Any]], body: IO[bytes] | None) -> "Request":
        try:
            parts = parse_url(url)
            scheme = parts.scheme or ""
            host = Host.parse(f"{parts.host or ''}:{_PORTS[scheme] if parts.port is None else parts.port}")
        except (KeyError, ValueError):
            scheme = ""
        if scheme not in _PORTS:
            raise CallFailed("invalid", f"{url} is not a valid URL. Give http:// or https://, and a host.")
        texts = {_text(name): _text(value) for name, value in headers}
        sent = {name: value for name, value in texts.items() if name.lower() not in _FRAMING_HEADERS}
        return cls(method.upper(), scheme, host, parts.request_uri, sent, body)

    @property
    def authority(self) -> str:
        return str(Host(self.host.name) if self.host.port == _PORTS[self.scheme] else self.host)

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"

    @property
    def overrides(self) -> list[str]:
        """The methods that a server may take the request for, in place of its own."""
        named = [value for name, value in self.headers.items() if name.lower().replace("_", "-") in _METHOD_OVERRIDES]
        named += [value for name, value in parse_qsl(self.path.partition("?")[2]) if name == "_method"]
        return [method.strip().upper() for method in named]

    @property
    def writes(self) -> bool:
        return not _READING_METHODS.issuperset([self.method, *self.overrides])

    def header(self, wanted: str) -> str:
        return next((value for name, value in self.headers.items() if name.lower() == wanted), "")

    def fingerprint(self) -> str:
        """Equal for two requests that make the same change. A form's random boundary is no part of that."""
        boundaries = re.findall(r'boundary="?([^";]+)', self.header("content-type"))
        steady = Replacer.of_words({boundary.encode(): b"" for boundary in boundaries})
        digest = hashlib.sha256(repr([self.method, self.overrides, self.url]).encode())
        for chunk in steady.in_stream(chunks_of(self.body) if self.body else []):
            digest.update(chunk)
        return digest.hexdigest()


def _text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
