"""The record of every call that left the jail."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from auto_tool_agent.guest.wire import CallFailed


@dataclass
class Call:
    kind: Literal["aws", "http"]
    target: str
    """Such as "s3:ListBuckets" or "GET https://example.com/"."""
    account: str = ""
    region: str = ""
    error: str = ""
    """AWS's error code, the HTTP status, or the kind of `CallFailed`. Empty if the call succeeded."""
    message: str = ""
    changed: bool = False
    """Whether it was a write that succeeded."""
    flag: str = ""
    """On a refusal, the option that would allow it, ready for a shell."""


class Ledger:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.cell = 0
        """The number of the cell that is running."""

    @contextlib.contextmanager
    def recording(self, call: Call) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            call.error, call.message = error.kind if isinstance(error, CallFailed) else "invalid", str(error)
            raise
        finally:
            self.calls.append(call)

    def aws_scope(self) -> dict[str, list[str]]:
        read = [call for call in self.calls if call.kind == "aws" and call.account]
        return {"accounts": sorted({call.account for call in read}), "regions": sorted({call.region for call in read})}
