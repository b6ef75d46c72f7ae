"""Puts secrets in place of their placeholders on the way out, and masks them in all that comes back."""

import base64
import dataclasses
import html
import io
import json
import re
import shlex
import tempfile
from collections.abc import Callable, Sequence
from typing import IO, Any
from urllib.parse import quote, quote_plus

from urllib3 import BaseHTTPResponse

from auto_tool_agent.broker.http.connector import Secret
from auto_tool_agent.broker.http.replacing import Replacer, chunks_of
from auto_tool_agent.broker.http.request import Request
from auto_tool_agent.guest.wire import CHUNK_BYTES, CallFailed

_LONGEST_ESCAPE = 10
"""In bytes, for each byte of a secret."""
_BASE64_DIGIT = rb"[A-Za-z0-9+/]?"
_CUTTING_OR_PACKING = {"range", "if-range", "request-range", "accept-encoding", "te"}


def with_secrets(request: Request, secrets: Sequence[Secret]) -> Request:
    """Fills in those that belong to the request's host. Any other placeholder is sent as it is."""
    own = [secret for secret in secrets if secret.host.covers(request.host)]
    if not own:
        return request
    _check_encryption(request, own)

    def filler(spell: Callable[[str], str]) -> Replacer:
        return Replacer.of_words({secret.placeholder.encode(): spell(secret.value).encode() for secret in own})

    return dataclasses.replace(
        request,
        path=filler(quote).in_text(request.path),
        headers={name: _filled_header(value, filler(str)) for name, value in request.headers.items()},
        body=request.body and _filled_body(request.body, filler(_spelling_in(request.header("content-type")))),
    )


def _check_encryption(request: Request, own: list[Secret]) -> None:
    """Written code chooses the scheme, so it takes the user's word, a named port, to send a secret in the clear."""
    if request.scheme == "https" or request.host.is_plainly_private:
        return
    if unmeant := {secret.variable for secret in own} - {secret.variable for secret in own if secret.host.port}:
        flags = " ".join(f"--allow-secret {shlex.quote(f'{name}@{request.host}')}" for name in sorted(unmeant))
        reason = f"{request.host.name} has a secret, and http:// is not encrypted"
        raise CallFailed(
            "refused", f"{request.url} was refused: {reason}. Use https://. The user can allow it: {flags}"
        )


def _filled_header(value: str, filler: Replacer) -> str:
    scheme, _, credentials = value.partition(" ")
    try:
        login = base64.b64decode(credentials, validate=True) if scheme.lower() == "basic" else b""
    except ValueError:
        login = b""
    if filler.pattern.search(login):
        return f"{scheme} {base64.b64encode(filler.in_bytes(login)).decode()}"
    return filler.in_text(value, "latin-1")


def _spelling_in(content_type: str) -> Callable[[str], str]:
    if "json" in content_type.lower():
        return lambda value: json.dumps(value)[1:-1]
    return quote_plus if "x-www-form-urlencoded" in content_type.lower() else str


def _filled_body(body: IO[bytes], filler: Replacer) -> IO[bytes]:
    spool = tempfile.SpooledTemporaryFile(CHUNK_BYTES)  # noqa: SIM115
    for chunk in filler.in_stream(chunks_of(body)):
        spool.write(chunk)
    return spool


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
