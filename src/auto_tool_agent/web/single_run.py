"""A job that is no turn of the conversation, such as a call of a tool or a replay."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from auto_tool_agent.agent.team import Team
from auto_tool_agent.api import Run
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import Interrupted
from auto_tool_agent.core.events import Emit, Event, Progress, StepFinished
from auto_tool_agent.core.report import Report, check_whole
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.keywords import run_from_python, settings_of
from auto_tool_agent.models.seam import Model
from auto_tool_agent.models.stoppable import Stoppable
from auto_tool_agent.web.job import Job, Work


@dataclass(frozen=True)
class _StoppableRun(Run):
    stop: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def opened(self, files: Path, emit: Emit) -> Iterator[tuple[Workshop, Team]]:
        with super().opened(files, emit) as (workshop, team):
            workshop.jail.is_called_off = self.stop.is_set
            team.around = lambda model: cast(Model, Stoppable(model, self.stop.is_set))
            yield workshop, team

    def emit(self, event: Event) -> None:
        super().emit(event)
        if isinstance(event, StepFinished | Progress) and self.stop.is_set():  # else a stopped cell passes for a fault
            raise Interrupted


def single_run(work: Callable[[Run], Answer], options: Mapping[str, Any]) -> Work:
    settings = settings_of(options, ["format"])

    def run_it(job: Job) -> tuple[Answer, Report]:
        with run_from_python(job.request, settings, options, job.feed) as run:
            answer = work(_StoppableRun(**{**vars(run), "ask_person": job.ask}, stop=job.stopping))
            check_whole(run.report, bool(options.get("strict")))
        return answer, run.report

    return run_it
