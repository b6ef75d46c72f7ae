"""The messages between host and jail: one line of JSON each. Never pickle, since the host cannot trust the jail."""

import binascii
import json
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import IO, Any

Message = dict[str, Any]

MAX_MESSAGE_BYTES = 64 * 2**20
STAND_IN = "DRY-RUN-STAND-IN"
"""Takes the place of each text in the reply to a write that a dry run has withheld."""
DRY_RUN = "AUTO_TOOL_AGENT_DRY_RUN"
"""Set in a dry run's jail. It lists, in JSON, the places that a real run could change."""
CHUNK_BYTES = 256 * 2**10

# Written to the output after each command, so that the host knows when it has read all that the command printed.
END_OF_OUTPUT = b"\0\x1eend of output\x1e\0"

# The key of a value that JSON lacks. No real key starts with NUL.
_TAG = "\0"


class CallFailed(Exception):
    """A call to the host failed.

    `kind` is refused, login, disabled, absent, timeout, connection, parameters or invalid. One account of several
    that cannot be entered is RoleDenied, LoginDenied or RegionsDenied, which count as AWS's own denials do.
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def encode(message: Message, share: Callable[[IO[bytes]], int]) -> bytes:
    """`share` gives a number to each stream in the message, by which the other side can get its bytes."""

    def tagged(value: Any) -> Any:
        if isinstance(value, bytes | bytearray | memoryview):
            return {_TAG: ["bytes", binascii.b2a_base64(value, newline=False).decode()]}
        if isinstance(value, date):
            return {_TAG: ["time", value.isoformat()]}
        if isinstance(value, Decimal):
            return {_TAG: ["decimal", str(value)]}
        if hasattr(value, "read"):
            return {_TAG: ["stream", share(value)]}
        raise TypeError(f"A {type(value).__name__} cannot be sent: use lists, dicts, text, numbers, bytes or dates.")

    return json.dumps(message, default=tagged, separators=(",", ":")).encode() + b"\n"


def decode(line: bytes, open_stream: Callable[[int], IO[bytes]]) -> Message:
    readers: dict[str, Callable[[Any], Any]] = {
        "bytes": binascii.a2b_base64,
        "time": datetime.fromisoformat,
        "decimal": Decimal,
        "stream": open_stream,
    }

    def untagged(value: dict[str, Any]) -> Any:
        return readers[value[_TAG][0]](value[_TAG][1]) if _TAG in value else value

    message: Message = json.loads(line, object_hook=untagged)
    return message
