"""Looks after the Athena and Logs Insights queries that a run starts, whether by `read_aws` or by plain boto3.

A call about one is held until the query has ended, which keeps the wait off the cell's clock. A later cell that asks
the same gets the result that was paid for. A reading query that nobody waits for any more is stopped.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from auto_tool_agent.broker.aws.policy import judge
from auto_tool_agent.broker.aws.request import Request
from auto_tool_agent.broker.aws.sessions import Sessions
from auto_tool_agent.broker.aws.transport import Reply, Transport, error_in
from auto_tool_agent.broker.base import Shortfall, some_of
from auto_tool_agent.broker.call_log import Call, CallLog
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.events import CallMade, Emit, Warned
from auto_tool_agent.guest.wire import STAND_IN, CallFailed
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.tools.aws.queries import (
    ATHENA,
    ENGINES,
    INSIGHTS,
    UNCUT,
    WINDOW,
    Engine,
    Status,
    is_cut,
    pauses,
    with_limit,
)

Send = Callable[[Request, Call], Reply]
_NOW_SECONDS, _ROUNDING_SECONDS, _STOP_SECONDS = 60, 2, 5
# In a dry run, a statement that writes seems to end at once, so that a loop goes on to its others.
_OF_A_WITHHELD_QUERY: dict[str, Any] = {
    ATHENA.status: {"QueryExecution": {"Status": {"State": "SUCCEEDED"}}},
    ATHENA.results: {"ResultSet": {"Rows": []}},
}


@dataclass(eq=False)
class _Query:
    engine: Engine
    request: Request
    reply: Reply
    cell: int
    is_write: bool
    writes: int
    """How many the run had made when it started. -1 once its result must not be used again."""
    started: float = field(default_factory=time.time)
    status: Status = field(default_factory=lambda: Status("Running"))
    waiting: int = 0
    is_stopped: bool = False
    rows_before: dict[str | None, int] = field(default_factory=dict)
    """For the token of each page of Insights."""
    cut_in: dict[int, int] = field(default_factory=dict)
    """The cells that read a result which was cut, and its rows."""

    @property
    def id(self) -> str:
        return str(self.reply["response"][self.engine.id_name])

    @property
    def window(self) -> tuple[int, int]:
        return _window(self.request)

    def asking(self, operation: str) -> Request:
        return replace(self.request, operation=self.engine.operation(operation), params={self.engine.id_name: self.id})


class Queries:
    def __init__(self, sessions: Sessions, transport: Transport, call_log: CallLog, emit: Emit) -> None:
        self._sessions, self._transport, self._call_log, self._emit = sessions, transport, call_log, emit
        self._started: dict[tuple[str, str], _Query] = {}
        self._lock = threading.Lock()
        self._cell_ended, self._is_closed = threading.Event(), False

    def serve(self, request: Request, call: Call, send: Send) -> Reply:
        """`send` judges a request and makes it. Any call that is not about a query goes straight to it."""
        engine = ENGINES.get(request.operation.service_model.service_name)
        if not engine:
            return send(request, call)
        if request.operation.name == engine.start:
            return self._start(engine, request, call, send)
        ids = request.params.get(f"{engine.id_name}s") or [request.params.get(engine.id_name)]
        if ids == [STAND_IN] and request.operation.name in _OF_A_WITHHELD_QUERY:
            return {"response": _OF_A_WITHHELD_QUERY[request.operation.name]}
        own = [query for one in ids if (query := self._started.get((engine.service, str(one))))]
        if own and request.operation.name == engine.stop:
            return self._stop_for_the_code(own[0], request, call, send)
        for query in own:
            self._wait_for(query)
        reply = send(request, call)
        for query in own if not call.error else ():
            if query.status.has_failed and not query.is_stopped:  # so that code which goes on is not taken as whole
                call.error, call.message = "QueryFailed", f"{query.status!s:.300}"
            elif engine is INSIGHTS:
                self._count_rows(query, request, reply["response"])
        return reply

    def end_cell(self) -> None:
        """A query that the cell only started goes on, since the next cell may want it."""
        awaited = [query for query in self._all() if query.waiting]
        ended, self._cell_ended = self._cell_ended, threading.Event()
        ended.set()
        self._abandon(awaited)
        self._tell_where()

    def close(self) -> None:
        self._is_closed = True
        self._cell_ended.set()
        self._abandon(self._all())

    def shortfalls(self, cells: Collection[int], intent: Intent) -> Iterator[Shortfall]:
        for query in self._all():
            rows = [rows for cell, rows in query.cut_in.items() if cell in cells]
            text = str(query.request.params.get("queryString")).lower()
            is_enough = rows and intent.is_met_by_a_start(is_ordered="sort " in text or "order by" in text)
            if rows and not is_enough and not self._was_read_in_parts(query):
                yield Shortfall(f"Logs Insights cut a result at {rows[0]:,} rows in {query.request.region}.", UNCUT)
                return

    def _all(self) -> list[_Query]:
        return list(self._started.values())

    def _start(self, engine: Engine, request: Request, call: Call, send: Send) -> Reply:
        is_write = judge(request.operation, request.params).writes
        if not is_write:
            # With a token that the code had fixed, Athena would give every replay the first run's result.
            params = {name: value for name, value in request.params.items() if name != "ClientRequestToken"}
            request = replace(request, params=with_limit(params) if engine is INSIGHTS else params)
        own = replace(request, profile=self._sessions.name_in_scope(request.profile))
        if not is_write and (paid := next((one for one in self._all() if self._can_reuse(one, own)), None)):
            paid.cell = self._call_log.cell
            return paid.reply
        cell, writes = self._call_log.cell, self._call_log.writes
        reply = send(request, call)
        if not call.error and (call.changed or not is_write):  # a dry run starts no write
            query = _Query(engine, own, reply, cell, is_write, -1 if is_write else writes)
            self._started[engine.service, query.id] = query
            if self._is_closed:
                self._abandon([query])
        return reply

    def _can_reuse(self, query: _Query, request: Request) -> bool:
        """Within one cell a repeat is meant, as when code watches for a change."""
        is_good = query.writes == self._call_log.writes and not query.status.has_failed and not query.is_stopped
        if (
            not is_good
            or query.cell == self._call_log.cell
            or _without(query.request, WINDOW) != _without(request, WINDOW)
        ):
            return False
        (old_start, old_end), (start, end) = query.window, _window(request)
        both_end_now = abs(old_end - query.started) < _NOW_SECONDS and abs(end - time.time()) < _NOW_SECONDS
        moved_with_the_clock = 0 <= end - old_end <= time.time() - query.started + _ROUNDING_SECONDS
        is_as_long = start == old_start or abs((end - start) - (old_end - old_start)) <= _ROUNDING_SECONDS
        return (start, end) == query.window or (both_end_now and moved_with_the_clock and is_as_long)

    def _wait_for(self, query: _Query) -> None:
        """Gives up on an error, which the code's own call will then meet."""
        cell_ended, waits = self._cell_ended, pauses()
        with self._lock:
            query.waiting += 1
        try:
            while not query.status.has_ended:
                if error_in(reply := self._transport.send(query.asking(query.engine.status))):
                    return
                query.status = Status.of(reply["response"])
                if not query.status.has_ended and cell_ended.wait(next(waits)):
                    raise CallFailed("timeout", "The cell ended before its query did.")
                for other in self._all() if query.is_write else ():  # one that ran meanwhile saw the old data
                    other.writes = -1
        finally:
            with self._lock:
                query.waiting -= 1

    def _count_rows(self, query: _Query, request: Request, page: dict[str, Any]) -> None:
        rows = query.rows_before.get(request.params.get("nextToken"), 0) + len(page.get("results", ()))
        if page.get("nextToken"):
            query.rows_before[page["nextToken"]] = rows
        elif is_cut(query.request.params, rows, page):
            query.cut_in[self._call_log.cell] = rows

    def _was_read_in_parts(self, cut: _Query) -> bool:
        """Whether the same query gave whole results for times that together cover this one's."""
        unlimited = _without(cut.request, (*WINDOW, "limit"))
        same = [query for query in self._all() if _without(query.request, (*WINDOW, "limit")) == unlimited]
        whole = [one for one in same if one.status.has_ended and not one.status.has_failed and not one.cut_in]
        unread_from, last = cut.window
        for start, end in sorted(query.window for query in whole):
            if start <= unread_from:
                unread_from = max(unread_from, end + 1)
        return unread_from > last

    def _stop_for_the_code(self, query: _Query, request: Request, call: Call, send: Send) -> Reply:
        """The grant that started a reading query covers stopping it."""
        reply = send(request, call) if query.is_write else self._transport.send(query.asking(query.engine.stop))
        call.error = call.error or error_in(reply)
        query.is_stopped |= not call.error and not query.status.has_ended
        return reply

    def _abandon(self, queries: list[_Query]) -> None:
        """A write is left to finish, since Athena does not take back the half that it has done."""
        running = [one for one in queries if not (one.is_write or one.is_stopped or one.status.has_ended)]
        stops = [(one, in_background(self._transport.send, one.asking(one.engine.stop), False)) for one in running]
        give_up = time.monotonic() + _STOP_SECONDS
        for query, stop in stops:
            query.is_stopped, error, request = True, "connection", query.asking(query.engine.stop)
            with contextlib.suppress(CallFailed, TimeoutError):
                error = error_in(stop.result(max(give_up - time.monotonic(), 0)))
            self._emit(CallMade("aws", request.name, self._sessions.account(request.profile), request.region, error))
            if error and error != "InvalidParameterException":  # which Insights says of a query that has ended
                unstopped = f"The {query.engine.title} query {query.id} in {request.region} could not be stopped"
                self._emit(Warned(f"{unstopped} ({error}), so it may still be running."))

    def _tell_where(self) -> None:
        """Where the scope is wide, a person is told what was billed, and what an Athena query left out."""
        for engine in ENGINES.values():
            new = [one.request for one in self._all() if one.engine is engine and one.cell == self._call_log.cell]
            places = {f"{one.region} of {self._sessions.account(one.profile)}" for one in new}
            if len(places) > 1:
                where = some_of(sorted(places), ", ")
                self._emit(Warned(f"{engine.title} was queried in {len(places)} places, and bills each: {where}."))
            elif places and engine is ATHENA and len(self._sessions.places) > 1:
                self._emit(Warned(f"Athena was queried only in {places.pop()}, not in the rest of the scope."))


def _window(request: Request) -> tuple[int, int]:
    """Athena has none. A time of the wrong type is left for botocore to refuse."""
    start, end = (value if isinstance(value := request.params.get(name), int) else 0 for name in WINDOW)
    return start, end


def _without(request: Request, names: Collection[str]) -> tuple[str, ...]:
    return replace(request, params={name: value for name, value in request.params.items() if name not in names}).key
