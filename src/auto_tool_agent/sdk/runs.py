"""An agent's runs that are under way, and the conversation that it keeps for a further turn."""

import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from queue import SimpleQueue

from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.events import Emit, Event
from auto_tool_agent.runner.session import Session

# Not for ever: the garbage collector may abandon a stream in the very thread that its run needs.
_SECONDS_TO_STOP = 60


class ActiveRuns:
    """It holds no reference to its agent, so it can clean up after one that is collected."""

    def __init__(self) -> None:
        self._kept: Session | None = None
        self._running: dict[threading.Event, Future[Event]] = {}
        self._keeping, self._going_on = threading.RLock(), threading.Lock()

    def stream(self, work: Callable[[Emit, threading.Event], Event]) -> Generator[Event, None, None]:
        """The events of work in another thread, and last its value. Its flag is set to stop it, and at its end."""
        events, stop = SimpleQueue[Event | None](), threading.Event()
        with self._keeping:
            future = self._running[stop] = in_background(work, events.put, stop)
        future.add_done_callback(lambda _: stop.set())
        future.add_done_callback(lambda _: events.put(None))
        try:
            yield from iter(events.get, None)
            yield future.result()
        finally:
            stop.set()
            wait([future], _SECONDS_TO_STOP)
            with self._keeping:
                del self._running[stop]

    @contextmanager
    def session(self, reset: bool) -> Iterator[Session]:
        """New conversations run side by side, and the last to end is kept. Further turns wait for each other."""
        if reset:
            self._keep(None)
            yield from self._kept_afterwards(Session())
        else:
            with self._going_on:
                with self._keeping:
                    session, self._kept = self._kept, None
                yield from self._kept_afterwards(session or Session())

    def stop(self) -> list[Future[Event]]:
        with self._keeping:
            running = dict(self._running)
        for stop in running:
            stop.set()
        return list(running.values())

    def close(self) -> None:
        wait(self.stop(), _SECONDS_TO_STOP)
        self._keep(None)

    def _kept_afterwards(self, session: Session) -> Iterator[Session]:
        try:
            yield session
        finally:
            if session.is_open:
                self._keep(session)

    def _keep(self, session: Session | None) -> None:
        with self._keeping:
            older, self._kept = self._kept, session
        if older:
            older.close()
