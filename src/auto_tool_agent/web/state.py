"""What the routes of one server share."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.options import Options, find_data_dir
from auto_tool_agent.core.preferences import read_preferences
from auto_tool_agent.core.report import Report
from auto_tool_agent.runner.run import Run, read_options, start_run
from auto_tool_agent.web.job import Job
from auto_tool_agent.web.talk import Talk

_JOBS_KEPT, _JOBS_AT_ONCE = 30, 8


class Site:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self.flags = dict(flags)
        """The keywords of `Agent` that the command was given."""
        self.data_dir: Path = find_data_dir(flags.get("data_dir"))
        self.talk = Talk(self.keywords)
        self._single: list[Job] = []
        self._lock = threading.Lock()

    @property
    def keywords(self) -> dict[str, Any]:
        return read_preferences(self.data_dir) | self.flags

    @property
    def options(self) -> Options:
        return read_options(self.keywords, folder=Path.cwd())

    @property
    def environment(self) -> Environment:
        return Environment.load(self.talk.chat.options.working_dir, self.data_dir)

    @property
    def jobs(self) -> dict[str, Job]:
        return {job.id: job for job in [*self.talk.jobs, *self._single]}

    def start_job(
        self, request: str, work: Callable[[Run], Answer], back: str = "/runs", is_asked: bool = False, **keywords: Any
    ) -> Job:
        """Does the work as a recorded run, outside the conversation. `keywords` are laid over the server's."""
        options = read_options(self.keywords | keywords, folder=Path.cwd())

        def run_it(job: Job) -> tuple[Answer, Report]:
            follows, is_stopped = "" if is_asked else None, job.stopping.is_set
            with start_run(
                request, options, job.feed, follows=follows, ask_person=job.ask, is_stopped=is_stopped
            ) as run:
                run.deliver(answer := work(run))
            return answer, run.report

        job = Job(request, back)
        with self._lock:
            running = [one for one in self._single if not one.report]
            if len(running) >= _JOBS_AT_ONCE:
                raise UsageError(f"{_JOBS_AT_ONCE} runs are under way. Wait for one, or stop one on the Ask page.")
            ended = [one for one in self._single if one not in running]
            self._single = [*ended[-_JOBS_KEPT:], *running, job]
            job.start(run_it)
        return job

    def close(self) -> None:
        """Stops all work, and ends every process."""
        jobs = self.jobs.values()
        for job in jobs:
            job.stop()
        self.talk.chat.close()
        for job in jobs:
            job.wait()


def _site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site_of)]
