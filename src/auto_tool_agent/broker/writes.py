"""The record of what a run changes outside its own folders, or in a dry run would change."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from auto_tool_agent.broker.call_log import Call
from auto_tool_agent.core.grants import PendingCall, Right
from auto_tool_agent.core.report import Report, Write, WriteOutcome
from auto_tool_agent.guest.wire import STAND_IN, CallFailed

Resources = Mapping[str, list[str]]
"""Ids, by the name of the parameter or field that held them."""

_MAY_HAVE_ARRIVED = ("timeout", "connection")


@dataclass
class WriteLog:
    """Shared by a run's agents. It writes straight into the report, which is then right however the run ends."""

    is_dry: bool
    report: Report = field(default_factory=Report)
    withheld: list[PendingCall] = field(default_factory=list)
    """The calls of a dry run that need a right."""
    unknown: str = ""
    """Why a dry run cannot tell what a real one would do from here on."""

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._is_forbidden = False
        self._first_cell: dict[str, int] = {}
        self._touched: dict[tuple[str, str], set[int]] = defaultdict(set)

    def start_run(self, report: Report) -> None:
        self.report, self.withheld, self.unknown = report, [], ""
        self._first_cell.clear()
        self._touched.clear()

    def allow(self, things: Iterable[str]) -> None:
        with self._lock:
            self.report.allowed = list(dict.fromkeys([*self.report.allowed, *things]))

    @contextlib.contextmanager
    def forbidden(self) -> Iterator[None]:
        """For code that nobody has asked to write, whatever the run's rights."""
        self._is_forbidden = True
        try:
            yield
        finally:
            self._is_forbidden = False

    @contextlib.contextmanager
    def making(self, call: Call, asked_for: Right | None, resources: Resources) -> Iterator[Write]:
        """Around the sending. A write that got no reply, or a server's error, may have been made all the same.

        `asked_for` is its right, if a person gave that for this call alone.
        """
        if self._is_forbidden:
            raise CallFailed("refused", f"{call.target} was refused: a replay with other values changes nothing.")
        write = self._add(call, resources, "unknown")
        self.allow([f"{asked_for.subject} (when asked)"] if asked_for else [])
        try:
            yield write
        except Exception as error:
            kind = error.kind if isinstance(error, CallFailed) else ""
            if kind == "parameters" or (call.kind != "function" and kind not in _MAY_HAVE_ARRIVED):
                self._drop(write)
            raise
        if call.changed:
            write["outcome"] = "made"
        elif not call.is_server_error:
            self._drop(write)

    def withhold(self, call: Call, resources: Resources, pending: PendingCall, is_granted: bool) -> None:
        """Lists a write in place of making it. As in a real run, a later cell does not repeat an earlier one's."""
        call.withheld = True
        with self._lock:
            if pending.fingerprint and self._first_cell.setdefault(pending.fingerprint, call.cell) != call.cell:
                return
            self._add(call, resources, "withheld")
            self.withheld.append(pending)
            if not is_granted and pending.right.flag not in self.report.flags_needed:
                self.report.flags_needed.append(pending.right.flag)

    def note_file(self, action: str, path: str) -> None:
        write = _write("file", action, "", "", {"path": [path]}, "withheld" if self.is_dry else "made")
        self.report.writes.append(write)

    def touch(self, place: str, names: Iterable[str]) -> None:
        """Notes what the write that was last withheld would have changed."""
        for name in names:
            self._touched[place, name].add(len(self.report.writes))

    def check_read(self, target: str, place: str, names: Collection[str]) -> None:
        """A read that names only things of one withheld write sees them as they would no longer be."""
        writes = [self._touched.get((place, name), set()) for name in names]
        if writes and writes[0].intersection(*writes[1:]):
            self.lose_track(f"{target} read what an earlier write would have changed")

    def check_arguments(self, target: str, arguments: object, is_write: bool) -> None:
        """A write that holds a stand-in is still listed. A read of one would only ask for what is not there."""
        if self.is_dry and STAND_IN in repr(arguments):
            self.lose_track(f"{target} needed the reply of an earlier write")
            if not is_write:
                raise CallFailed("refused", f"{target} needs the reply of a write that this dry run did not make.")

    def lose_track(self, reason: str) -> None:
        self.unknown = self.unknown or reason

    def _add(self, call: Call, resources: Resources, outcome: WriteOutcome) -> Write:
        target = call.target.partition("?")[0]  # a query may hold a token
        self.report.writes.append(write := _write(call.kind, target, call.account, call.region, resources, outcome))
        return write

    def _drop(self, write: Write) -> None:
        with self._lock:
            writes = self.report.writes
            del writes[next(place for place in reversed(range(len(writes))) if writes[place] is write)]


def _write(kind: str, target: str, account: str, region: str, resources: Resources, outcome: WriteOutcome) -> Write:
    return Write(kind=kind, target=target, account=account, region=region, resources={**resources}, outcome=outcome)
