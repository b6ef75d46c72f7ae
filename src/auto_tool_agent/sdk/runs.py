"""How a request from Python becomes a `Result`: in its own thread, whose events stream and which can be stopped."""

import copy
import json
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Emit, Event, FromChild, Warned
from auto_tool_agent.core.grants import AskPerson
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report
from auto_tool_agent.output.delivery import pictures_among
from auto_tool_agent.output.formats import Origin, format_for, render
from auto_tool_agent.output.schema import as_json
from auto_tool_agent.runner.run import Run, start_run
from auto_tool_agent.runner.session import Session

# Not for ever: the garbage collector may abandon a stream in the very thread that its run needs.
_SECONDS_TO_STOP = 60


class Result(Report):
    """The answer, and each field of the run's report."""

    files: list[Path]  # type: ignore[assignment]

    def __init__(
        self, answer: Answer, report: Report, format: str, parse: Callable[[str], Any] = json.loads, request: str = ""
    ) -> None:
        super().__init__(**copy.deepcopy(vars(report)))
        self.files = [*map(Path, report.files)]
        self._answer, self._format, self._parse = answer, format, parse
        self._origin = Origin.now(request, report)
        self._reading = threading.Lock()
        self._secrets_shown: set[str] = set()

    @cached_property
    def value(self) -> Any:
        """In JSON's types, or as the schema's type. It is read into memory when it is first asked for."""
        with self._reading:
            return self._parse(as_json(self._answer))

    def render(self, format: str | None = None) -> str:
        """As "text", "markdown", "csv", "json" or "html"; by default, in the agent's format, or as text for xlsx."""
        format = format or ("text" if self._format == "xlsx" else self._format)
        with self._reading:
            return "".join(render(self._answer, format, self._origin, pictures_among(self.files)))


def answer_of(result: Result) -> Answer:
    """For the product's own front ends, which stream it. Read it from one thread at a time."""
    return result._answer


def origin_of(result: Result) -> Origin:
    return result._origin


@dataclass(frozen=True)
class Answered(Event):
    """The last event of a run that has an answer."""

    result: Result


@dataclass(frozen=True)
class AgentConfig:
    """All that an agent was given."""

    options: Options
    ask_person: AskPerson | None
    functions: Sequence[HostFunction] = ()
    assistants: Sequence["AgentConfig"] = ()
    name: str = ""
    description: str = ""

    def answer(
        self, request: str, session: Session, listener: Emit, stop: threading.Event, save_as: str | None = None
    ) -> Result:
        if not isinstance(request, str) or not request.strip():
            raise UsageError("There is no request. Give it as a text.")
        request, options = request.strip().encode(errors="replace").decode(), self.options
        functions = [*self.functions, *(one._as_function(session) for one in self.assistants)]
        follows = None if options.relayed else session.last_run
        with start_run(
            request,
            options,
            listener,
            follows=follows,
            ask_person=self.ask_person,
            functions=functions,
            save_as=save_as,
        ) as run:
            answer = session.answer(run, stop)
            run.deliver(answer)
        return _result(answer, run, options)

    def answer_saved(self, name: str, values: Mapping[str, Any], listener: Emit, stop: threading.Event) -> Result:
        from auto_tool_agent.runner.saved import SavedQuestion

        question = SavedQuestion.open(name, values, self.options)
        parts: dict[str, Any] = {"ask_person": self.ask_person, "functions": self.functions, "is_stopped": stop.is_set}
        with start_run(question.intent, question.options, listener, **parts) as run:
            answer = question.answer(run)
            run.deliver(answer)
        return _result(answer, run, question.options)

    def answer_a_program(self, request: str, listener: Emit, stop: threading.Event) -> Result:
        """A model wrote the request, so it grants nothing. It leaves no conversation."""
        with closing(Session()) as session:
            return replace(self, options=replace(self.options, relayed=True)).answer(request, session, listener, stop)

    def _as_function(self, caller: Session) -> HostFunction:
        def tell(event: Event) -> None:
            """A warning becomes the caller's own, so an incomplete answer makes the caller's incomplete."""
            if isinstance(event, Warned):
                caller.emit(replace(event, text=f"{self.name}: {event.text}"))
            else:
                caller.emit(FromChild(self.name, event))

        def call(task: str) -> Any:
            result = self.answer_a_program(task, tell, caller.stop)
            caller.note_secrets(result._secrets_shown)
            return result.value

        return HostFunction(self.name, "(task: str)", self.description, call, changes=True)


def _result(answer: Answer, run: Run, options: Options) -> Result:
    format = options.format or format_for(options.output, answer=answer)
    parse = options.schema.parse if options.schema else json.loads
    result = Result(answer, run.report, format, parse, run.intent.request)
    result._secrets_shown = run.provenance.secrets
    return result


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
