"""The record of every call that left the jail, and what it means for the next cell."""

import contextlib
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from auto_tool_agent.core.errors import NeedsGrant, UsageError
from auto_tool_agent.core.grants import Grants
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.tools.aws.errors import is_beyond_code, means_none_set, means_not_there

_CHANGES_SHOWN = 10
_SERVER_ERROR = re.compile(r"^5\d\d$|Internal")


@dataclass(frozen=True)
class Page:
    """One reply of an AWS read."""

    request: Any
    """With no token or limit, so that it is the same for all of a listing's pages."""
    rows: int
    token: str = ""
    next_token: str = ""
    token_name: str = ""
    limit_name: str = ""
    is_probe: bool = False
    """Whether it asked for one item, to see if there is any."""
    has_paginator: bool = False
    failures: str = ""
    """The name of a list in which the reply tells of things that it could not read."""
    identities: tuple[str, ...] = ()
    """What tells its rows apart, for resources that several regions list."""
    filled: frozenset[str] = frozenset()
    """The fields that hold something in any of its rows, where a parameter may be needed to fill more."""


@dataclass
class Query:
    """What a statement read of a database. Its rows are counted as they go to the jail."""

    tables: Sequence[str] = ()
    used: Sequence[str] = ()
    deciding: Sequence[str] = ()
    """Those of the used columns that stand in a condition or an ordering."""
    columns: Sequence[str] = ()
    """Of its result."""
    rows: int = 0


@dataclass
class Call:
    kind: Literal["aws", "http", "sql", "function"]
    target: str
    """Such as "s3:ListBuckets", "GET https://example.com/", a database's variable or a host function's name."""
    account: str = ""
    region: str = ""
    error: str = ""
    """AWS's error code, the HTTP status, or the kind of `CallFailed`. Empty if the call succeeded."""
    message: str = ""
    changed: bool = False
    """Whether it was a write that succeeded."""
    withheld: bool = False
    """Whether it was a write that a dry run answered with a stand-in."""
    flag: str = ""
    """On a refusal, the option that would allow it, ready for a shell."""
    subject: str = ""
    """The parameters of an AWS call or a host function, briefly, or a query."""
    cell: int = 0
    part_of: int = 0
    """The cell that gave a subagent, whose call this is, a part of its regions."""
    profile: str = ""
    page: Page | None = None
    query: Query | None = None

    @property
    def description(self) -> str:
        return (
            self.target + (f" {self.subject}" if self.subject else "") + (f" in {self.region}" if self.region else "")
        )

    @property
    def is_beyond_code(self) -> bool:
        """Whether it failed for a reason that no rewriting mends: rights, the network, throttling or an outage."""
        return is_beyond_code(self.error)

    @property
    def is_server_error(self) -> bool:
        return bool(_SERVER_ERROR.search(self.error))

    @property
    def found_nothing(self) -> bool:
        """Whether its error says that what it asked for is not there, or not set."""
        return means_not_there(self.error) or means_none_set(self.error)


class CallLog:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.cell = 0
        """The number of the cell that is running."""
        self.writes = 0
        """How many calls have changed something."""
        self.is_sampling = False
        """Whether the calls are a briefing's."""

    @contextlib.contextmanager
    def recording(self, call: Call) -> Iterator[None]:
        call.cell = self.cell
        try:
            yield
        except Exception as error:
            call.error, call.message = error.kind if isinstance(error, CallFailed) else "invalid", str(error)
            raise
        finally:
            self.writes += call.changed
            self.calls.append(call)


class Repeats:
    """A fingerprint is equal for two writes only if their target, parameters and body are."""

    def __init__(self, call_log: CallLog, grants: Grants) -> None:
        self._call_log, self._grants = call_log, grants
        self._last_cell: dict[Hashable, int] = {}

    def check(self, fingerprint: Hashable, description: str) -> None:
        """Refuses a write of an earlier cell, unless a person agrees. Within one cell, a repeat is meant."""
        if self._last_cell.get(fingerprint, self._call_log.cell) == self._call_log.cell:
            return
        done = f"{description} has already succeeded in an earlier cell"
        if not self._grants.confirm(f"{done}. Do it again?"):
            raise CallFailed("refused", f"{done}, so it was not done again. Leave it out, and go on from there.")

    def record(self, fingerprint: Hashable) -> None:
        """Notes a write that has succeeded."""
        self._last_cell[fingerprint] = self._call_log.cell


def stop_if_only_a_person_can_help(calls: Sequence[Call], error: str | None) -> None:
    for call in calls:
        if call.error == "login":
            raise UsageError(call.message)
        if call.error == "disabled" and call.message in (error or ""):
            raise UsageError(call.message)
        if call.kind != "aws" and call.flag and call.message in (error or ""):
            raise NeedsGrant(call.message, call.flag)


def changes_made(calls: Sequence[Call]) -> str:
    counts = Counter(call.target for call in calls if call.changed)
    changes = [target if count == 1 else f"{target} ({count} times)" for target, count in counts.items()]
    shown = ", ".join(changes[:_CHANGES_SHOWN]) + (" and more" if len(changes) > _CHANGES_SHOWN else "")
    if all(call.kind == "function" for call in calls if call.changed):
        return f"\nThese calls were made, so repeat only those that change nothing: {shown}" if changes else ""
    return f"\nThese changes were made, so do not repeat them: {shown}"
