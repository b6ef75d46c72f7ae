"""What a run gives its caller."""

import copy
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.events import Event
from auto_tool_agent.core.report import Report
from auto_tool_agent.output.formats import render
from auto_tool_agent.output.schema import as_json


class Result(Report):
    """The answer, and each field of the run's report."""

    files: list[Path]  # type: ignore[assignment]

    def __init__(self, answer: Answer, report: Report, format: str, parse: Callable[[str], Any] = json.loads) -> None:
        super().__init__(**copy.deepcopy(vars(report)))
        self.files = [*map(Path, report.files)]
        self._answer, self._format, self._parse = answer, format, parse
        self._reading = threading.Lock()

    @cached_property
    def value(self) -> Any:
        """In JSON's types, or as the schema's type. It is read into memory when it is first asked for."""
        with self._reading:
            return self._parse(as_json(self._answer))

    def render(self, format: str | None = None) -> str:
        """As "text", "markdown", "csv" or "json"; by default, in the agent's format."""
        with self._reading:
            return "".join(render(self._answer, format or self._format))


def answer_of(result: Result) -> Answer:
    """For the product's own front ends, which stream it. Read it from one thread at a time."""
    return result._answer


@dataclass(frozen=True)
class Answered(Event):
    """The last event of a run that has an answer."""

    result: Result
