"""Puts secrets in place of their placeholders, each spelt as its place in the request requires."""

import base64
import dataclasses
import json
import shlex
import tempfile
from collections.abc import Callable, Sequence
from typing import IO
from urllib.parse import quote, quote_plus

from auto_tool_agent.broker.http_request import Request
from auto_tool_agent.broker.replacing import Replacer, chunks_of
from auto_tool_agent.broker.secrets import Secret
from auto_tool_agent.guest.wire import CHUNK_BYTES, CallFailed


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
