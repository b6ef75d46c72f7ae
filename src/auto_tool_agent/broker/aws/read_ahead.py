"""Has replies ready before the jail asks: those that the briefing has just read, and those that a loop is coming to.

A loop shows itself by two calls that differ only in the row of a listing that they are about, or in their place in the
scope. Only metadata is read ahead, a bounded number of calls at a time, and all that is ready is dropped at any write.
"""

import contextlib
import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

from auto_tool_agent.broker.aws.policy import judge
from auto_tool_agent.broker.aws.request import Request
from auto_tool_agent.broker.aws.transport import Reply, Transport, error_in
from auto_tool_agent.broker.call_log import CallLog
from auto_tool_agent.core.background import in_background
from auto_tool_agent.tools.aws.errors import is_beyond_code
from auto_tool_agent.tools.aws.layout import layouts_of
from auto_tool_agent.tools.aws.paging import paging_of
from auto_tool_agent.tools.aws.quirks import quirks_of

MOST_AHEAD, SAMPLE_SECONDS = 16, 300
_LISTINGS_KEPT, _ROWS_KEPT = 8, 20_000
Path = tuple[str | int, ...]
Where = tuple[str, str]
"""A profile and a region."""


@dataclass(frozen=True)
class _Ready:
    request: Request
    reply: Future[Reply]
    writes: int
    """How many the run had made when it was read."""
    is_sample: bool = False
    since: float = field(default_factory=time.monotonic)


@dataclass
class _Listing:
    """The rows that one operation has given, by place."""

    rows: dict[Where, list[Any]] = field(default_factory=dict)
    _found: dict[tuple[Where, str], list[int]] = field(default_factory=dict)
    _indexed: dict[Where, int] = field(default_factory=dict)

    def rows_with(self, where: Where, text: str) -> list[int]:
        """Rows are indexed only when a call may be about one."""
        rows = self.rows[where]
        for number in range(self._indexed.get(where, 0), len(rows)):
            for value in set(_texts_in(rows[number]).values()):
                self._found.setdefault((where, value), []).append(number)
        self._indexed[where] = len(rows)
        return self._found.get((where, text), [])


class ReadAhead:
    def __init__(self, transport: Transport, call_log: CallLog, places: Callable[[], Sequence[Where]]) -> None:
        self._transport, self._call_log, self._places = transport, call_log, places
        self._lock = threading.Lock()
        self._ready: dict[tuple[str, ...], _Ready] = {}
        self._asked: set[tuple[str, ...]] = set()
        self._listings: dict[str, _Listing] = {}
        self._ahead: dict[str, int] = {}
        self._unasked: list[_Ready] = []

    def read(self, request: Request) -> Reply:
        with self._lock:
            ready = self._take(request)
            if not self._call_log.is_sampling:
                self._asked.add(request.key)
                self._look_ahead(request, was_ready=bool(ready))
        reply = _outcome_of(ready) or self._transport.send(request)
        with self._lock:
            self._remember(request, reply)
        return reply

    def drop(self) -> None:
        with self._lock:
            self._discard(list(self._ready))

    def end_cell(self) -> list[tuple[Request, str]]:
        """Gives the calls that no code asked for, each with its error, for the history."""
        with self._lock:
            self._discard([key for key, ready in self._ready.items() if not ready.is_sample])
            unasked, self._unasked, self._asked, self._ahead = self._unasked, [], set(), {}
        return [(ready.request, _error_of(ready.reply)) for ready in unasked]

    def _take(self, request: Request) -> _Ready | None:
        """Each serves once, so code that asks again, to see a change, gets a new reply."""
        ready = self._ready.get(request.key)
        if ready and (ready.writes != self._call_log.writes or time.monotonic() - ready.since > SAMPLE_SECONDS):
            self._discard([request.key])
        return self._ready.pop(request.key, None)

    def _discard(self, keys: list[tuple[str, ...]]) -> None:
        self._unasked += [ready for ready in map(self._ready.pop, keys) if not ready.is_sample]

    def _remember(self, request: Request, reply: Reply) -> None:
        if error_in(reply) or request.operation.has_streaming_output:
            return
        if self._call_log.is_sampling:
            self._ready[request.key] = ready = _Ready(request, Future(), self._call_log.writes, is_sample=True)
            ready.reply.set_result(reply)
        elif rows := [
            row for one in layouts_of(request.operation) if one.is_list for row in one.items_in(reply["response"])
        ]:
            listing = self._listings[request.name] = self._listings.pop(request.name, _Listing())
            if sum(map(len, listing.rows.values())) < _ROWS_KEPT:
                listing.rows.setdefault((request.profile, request.region), []).extend(rows)
            if len(self._listings) > _LISTINGS_KEPT:
                del self._listings[next(iter(self._listings))]

    def _look_ahead(self, request: Request, was_ready: bool) -> None:
        """Nothing follows a first call. Then the distance doubles while the guesses are used, and halves if not."""
        operation, paging = request.operation, paging_of(request.operation)
        is_later_page = paging and paging.token_in(request.params)
        if not quirks_of(operation).is_metadata or operation.has_streaming_output or is_later_page:
            return
        before = self._ahead.get(request.name)
        ahead = 0 if before is None else min(2 * max(before, 2), MOST_AHEAD) if was_ready else max(before // 2, 2)
        self._ahead[request.name] = ahead
        if not ahead or self._transport.is_throttled(request):
            return
        following = self._for_next_rows(request) or self._in_next_places(request)
        for guess in itertools.islice(following, ahead):
            if (
                guess.key not in self._ready
                and guess.key not in self._asked
                and judge(guess.operation, guess.params).passes
            ):
                reply = in_background(self._transport.send, guess, False)
                self._ready[guess.key] = _Ready(guess, reply, self._call_log.writes)

    def _for_next_rows(self, request: Request) -> Iterator[Request] | None:
        texts, here = _texts_in(request.params), (request.profile, request.region)
        for name, listing in reversed(self._listings.items() if texts else {}.items()):
            where = here if here in listing.rows else next((one for one in listing.rows if one[0] == here[0]), None)
            found = [rows for text in texts.values() if where and (rows := listing.rows_with(where, text))]
            if where and found and (name != request.name or len(listing.rows[where]) > 1):
                number = min(found, key=len)[0]
                return self._after(request, texts, listing, where, number)
        return None

    def _after(
        self, request: Request, texts: dict[Path, str], listing: _Listing, where: Where, number: int
    ) -> Iterator[Request]:
        """The same call about each row that follows this one."""
        fields = {text: path for path, text in reversed(_texts_in(listing.rows[where][number]).items())}
        fed = {path: fields[text] for path, text in texts.items() if text in fields}
        order = {place: rank for rank, place in enumerate(self._places())}
        places = sorted(listing.rows, key=lambda place: order.get(place, 0))
        moves = where == (request.profile, request.region)
        for profile, region in places[places.index(where) :] if moves else [where]:
            for row in itertools.islice(
                listing.rows[profile, region], number + 1 if (profile, region) == where else 0, None
            ):
                values = _texts_in(row)
                if values.keys() >= set(fed.values()):
                    params = _with_texts(request.params, {path: values[source] for path, source in fed.items()})
                    yield replace(request, params=params, profile=profile, region=region if moves else request.region)

    def _in_next_places(self, request: Request) -> Iterator[Request]:
        places, here = self._places(), (request.profile, request.region)
        rank = places.index(here) if here in places else 0
        if rank and replace(request, profile=places[rank - 1][0], region=places[rank - 1][1]).key in self._asked:
            for profile, region in itertools.islice(places, rank + 1, None):
                yield replace(request, profile=profile, region=region)


def _outcome_of(ready: _Ready | None) -> Reply | None:
    """None unless it succeeded or is AWS's last word: a guess is not tried again, and the real call is."""
    with contextlib.suppress(Exception):
        if ready and not is_beyond_code(error_in(reply := ready.reply.result())):
            return reply
    return None


def _error_of(reply: Future[Reply]) -> str:
    if not reply.done():
        return ""
    return getattr(error, "kind", "invalid") if (error := reply.exception()) else error_in(reply.result())


def _texts_in(value: Any, path: Path = (), depth: int = 4) -> dict[Path, str]:
    """A list of several is left out, since a batch is not about one row."""
    if isinstance(value, str):
        return {path: value}
    is_list_of_one = isinstance(value, list) and len(value) == 1
    parts = value.items() if isinstance(value, dict) else enumerate(value if is_list_of_one else ())
    return {at: text for key, part in parts if depth for at, text in _texts_in(part, (*path, key), depth - 1).items()}


def _with_texts(value: Any, texts: dict[Path, str], path: Path = ()) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts(part, texts, (*path, key)) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_texts(part, texts, (*path, number)) for number, part in enumerate(value)]
    return texts.get(path, value)
