"""One run for a caller in Python: all that an agent was given, and how a request becomes a result."""

import json
import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Emit, Event, FromChild, Warned
from auto_tool_agent.core.grants import AskPerson
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.core.options import Options
from auto_tool_agent.history.recorder import RunSettings
from auto_tool_agent.keywords import hand_in, options_of, run_from_python
from auto_tool_agent.output.formats import check_format, format_for
from auto_tool_agent.output.schema import read_schema
from auto_tool_agent.runner.session import Session
from auto_tool_agent.sdk.result import Result


@dataclass(frozen=True)
class Setup:
    options: Options
    keywords: Mapping[str, Any]
    ask_person: AskPerson | None
    functions: Sequence[HostFunction] = ()
    assistants: Sequence["Setup"] = ()
    name: str = ""
    description: str = ""

    @classmethod
    def of(cls, keywords: Mapping[str, Any], ask_person: AskPerson | None) -> "Setup":
        """`options` are the keywords of `Agent` that the command has too."""
        keywords = dict(keywords)
        schema = keywords.pop("schema", None)
        options = replace(options_of(keywords, ["format"]), schema=None if schema is None else read_schema(schema))
        setup = cls(options, keywords, ask_person)
        check_format(setup.format)
        return setup

    @property
    def format(self) -> str:
        return self.keywords.get("format") or format_for(self.options.output)

    def answer(self, request: str, session: Session, listener: Emit, stop: threading.Event) -> Result:
        if not isinstance(request, str) or not request.strip():
            raise UsageError("There is no request. Give it as a text.")
        request = request.strip().encode(errors="replace").decode()
        functions = [*self.functions, *(one._as_function(session) for one in self.assistants)]
        ask = None if self.options.relayed else RunSettings.of(self.options, session.last_run)
        with run_from_python(request, self.options, self.keywords, listener, ask) as run:
            answer = session.answer(replace(run, ask_person=self.ask_person, functions=functions), stop)
            hand_in(answer, run, self.keywords, self.format)
        schema = self.options.schema
        return Result(answer, run.report, self.format, schema.parse if schema else json.loads)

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
            return self.answer_a_program(task, tell, caller.stop).value

        return HostFunction(self.name, "(task: str)", self.description, call, changes=True)
