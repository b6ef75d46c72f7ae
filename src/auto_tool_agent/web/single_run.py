"""A job that is no turn of the conversation, such as a call of a tool or a replay."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.report import Report, check_whole
from auto_tool_agent.history.recorder import RunSettings
from auto_tool_agent.keywords import options_of, run_from_python
from auto_tool_agent.runner.run import Run
from auto_tool_agent.stopping import StoppableRun
from auto_tool_agent.web.job import Job, Work


def single_run(work: Callable[[Run], Answer], keywords: Mapping[str, Any], is_asked: bool) -> Work:
    """A request that a person asked can be replayed and followed up."""
    options = options_of(keywords, ["format"])
    ask = RunSettings.of(options) if is_asked else None

    def run_it(job: Job) -> tuple[Answer, Report]:
        with run_from_python(job.request, options, keywords, job.feed, ask) as run:
            answer = work(StoppableRun.of(replace(run, ask_person=job.ask), job.stopping.is_set))
            check_whole(run.report, bool(keywords.get("strict")))
        return answer, run.report

    return run_it
