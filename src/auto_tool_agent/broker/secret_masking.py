"""Turns a secret that a server echoes back into its placeholder, before the jail sees it."""

import base64
import dataclasses
import html
import io
import json
import re
from collections.abc import Sequence
from typing import Any

from urllib3 import BaseHTTPResponse

from auto_tool_agent.broker.http_request import Request
from auto_tool_agent.broker.replacing import Replacer
from auto_tool_agent.broker.secrets import Secret
from auto_tool_agent.guest.wire import CHUNK_BYTES, CallFailed

_LONGEST_ESCAPE = 10
"""In bytes, for each byte of a secret."""
_BASE64_DIGIT = rb"[A-Za-z0-9+/]?"
_CUTTING_OR_PACKING = {"range", "if-range", "request-range", "accept-encoding", "te"}


def mask_for(secrets: Sequence[Secret]) -> Replacer:
    patterns = {
        pattern: secret.placeholder.encode()
        for secret in secrets
        for pattern in [_however_escaped(secret.value), *_in_base64(secret.value.encode())]
    }
    longest = max((len(secret.value.encode()) + 2 for secret in secrets), default=0)
    return Replacer.of_patterns(patterns, longest * _LONGEST_ESCAPE)


def asking_for_plain_reply(request: Request) -> Request:
    """A secret cannot be recognised in a range of bytes that cuts it in two."""
    headers = {name: value for name, value in request.headers.items() if name.lower() not in _CUTTING_OR_PACKING}
    return dataclasses.replace(request, headers=headers | {"Accept-Encoding": "gzip, deflate"})


def masked_reply(reply: dict[str, Any], mask: Replacer, has_body: bool) -> dict[str, Any]:
    """The body is decompressed here, and its length is no longer known."""
    response: BaseHTTPResponse = reply["body"]
    if not _can_decode(response):
        response.close()
        raise CallFailed("connection", "The reply is in an encoding that cannot be searched for secrets. Ask for gzip.")
    stale = {"content-encoding", "content-length"} if has_body else set()
    headers = [
        [mask.in_text(text, "latin-1") for text in pair] for pair in reply["headers"] if pair[0].lower() not in stale
    ]
    reason = mask.in_text(reply["reason"], "latin-1")
    return reply | {"reason": reason, "headers": headers, "body": _MaskedBody(response, mask)}


class _MaskedBody(io.RawIOBase):
    def __init__(self, response: BaseHTTPResponse, mask: Replacer) -> None:
        self._response, self._mask = response, mask
        chunks = iter(lambda: response.read(CHUNK_BYTES, decode_content=True), b"")
        self._chunks = filter(None, mask.in_stream(chunks))
        self._unread = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            self._unread = self._unread or next(self._chunks, b"")
        except Exception as error:  # its message may quote the stream
            raise CallFailed("connection", self._mask.in_text(str(error))) from None
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size

    def close(self) -> None:
        self._response.close()
        super().close()


def _can_decode(response: BaseHTTPResponse) -> bool:
    content = [coding.strip() for coding in response.headers.get("content-encoding", "").lower().split(",")]
    is_known = content in ([""], ["identity"]) or all(coding in response.CONTENT_DECODERS for coding in content)
    return is_known and response.headers.get("transfer-encoding", "chunked").lower() in ("chunked", "identity")


def _however_escaped(text: str) -> bytes:
    """Servers differ in which characters they escape, so each may be escaped or not."""
    return b"".join(b"(?:%b)" % b"|".join(_spellings(character)) for character in text)


def _spellings(character: str) -> list[bytes]:
    plain, number = character.encode(), ord(character)
    if plain.isalnum():
        return [plain]
    escapes = {form.format(number) for form in ["\\u{:04x}", "&#{};", "&#{:03};", "&#x{:x};"]}
    escapes |= {"".join(f"{prefix}{byte:02x}" for byte in plain) for prefix in ["%", "%25", "\\x"]}
    escapes |= {json.dumps(character)[1:-1], html.escape(character), f"\\{character}", character.replace(" ", "+")}
    longest_first = sorted(escapes - {character}, key=len, reverse=True)
    return [*(b"(?i:%b)" % re.escape(escape.encode()) for escape in longest_first), re.escape(plain)]


def _in_base64(value: bytes) -> list[bytes]:
    """As in Basic authentication. The digits depend on where the value starts, and those at its edges on neighbours."""
    patterns = []
    for offset, first_own_digit in enumerate([0, 2, 3]):
        end = offset + len(value)
        if digits := base64.b64encode(bytes(offset) + value).decode()[first_own_digit : end * 8 // 6]:
            before, after = _BASE64_DIGIT if offset else b"", _BASE64_DIGIT if end % 3 else b""
            patterns.append(before + _however_escaped(digits) + after)
    return patterns
