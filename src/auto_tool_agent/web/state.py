"""What the routes of one server share: its one conversation, and the jobs that pages follow."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import Interrupted, UsageError
from auto_tool_agent.core.options import Options, find_data_dir
from auto_tool_agent.core.preferences import read_preferences
from auto_tool_agent.core.report import Report
from auto_tool_agent.history.chats import ChatMessage
from auto_tool_agent.runner.run import Run, read_options, start_run
from auto_tool_agent.sdk.chat import MESSAGE_CHARACTERS, Chat
from auto_tool_agent.sdk.runs import Answered, answer_of
from auto_tool_agent.web.job import Job

_JOBS_KEPT, _JOBS_AT_ONCE = 30, 8


class ChatSession:
    """The server's one conversation, with the job behind each of its turns."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.chat = Chat(options, self._ask)
        self.jobs: list[Job] = []
        self.name = self.notice = ""
        """What it is saved as, and what the person should know before the next request."""
        self._before: tuple[ChatMessage, ...] = ()
        self._last: Job | None = None
        self._lock = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return bool((last := self._last) and not last.report)

    def thread(self) -> list[ChatMessage | Job]:
        """The messages, with each job in the place of its reply. A turn under way, or one that left none, is last."""
        last, is_busy = self._last, self.is_busy
        messages = self._before if is_busy else self.chat.messages
        by_run = {job.report.run_id: job for job in self.jobs if job.report and job.report.run_id}
        shown = [by_run.get(one.run_id, one) if one.role == "assistant" else one for one in messages]
        return [*shown, ChatMessage("user", last.request), last] if last and last not in shown else shown

    def send(self, request: str) -> None:
        if not request.strip():
            raise UsageError("There is no request. Type one, and send it.")
        if len(request) > MESSAGE_CHARACTERS:
            raise UsageError(
                f"A request holds at most {MESSAGE_CHARACTERS:,} characters. Put data in a file, and name it."
            )
        with self._lock:
            self._refuse_if_busy()
            self._forget_unshown()
            job = Job(request.strip(), "/", self.chat.stop)
            self._before, self.jobs, self.notice, self._last = self.chat.messages, [*self.jobs, job], "", job
            job.start(self._turn)

    @contextmanager
    def changing(self) -> Iterator[Chat]:
        with self._lock:
            self._refuse_if_busy()
            yield self.chat
            self._forget_unshown()

    def start_anew(self, saved_as: str | None = None) -> None:
        with self.changing() as chat:
            self.notice = chat.clear() if saved_as is None else chat.load(saved_as)
            self.name, self.jobs = saved_as or "", []

    def _refuse_if_busy(self) -> None:
        if self.is_busy:
            raise UsageError("A request is under way. Wait for it, or stop it.")

    def _forget_unshown(self) -> None:
        runs = {one.run_id for one in self.chat.messages}
        self.jobs, self._last = [job for job in self.jobs if job.report and job.report.run_id in runs], None

    def _turn(self, job: Job) -> tuple[Answer, Report]:
        with closing(self.chat.stream(job.request)) as events:
            for event in events:
                if isinstance(event, Answered):
                    return answer_of(event.result), event.result
                job.feed(event)
                if job.stopping.is_set():  # the stop may have come before the turn could hear it
                    self.chat.stop()
        raise Interrupted

    def _ask(self, question: str, choices: list[str]) -> str:
        if not (job := self._last):
            raise Interrupted
        return job.ask(question, choices)


class AppState:
    """The server's options, its conversation, and the runs that were started outside that."""

    def __init__(self, flags: Mapping[str, Any]) -> None:
        self.flags = dict(flags)
        """The keywords of `Agent` that the command was given."""
        self.data_dir: Path = find_data_dir(flags.get("data_dir"))
        self.conversation = ChatSession(self.keywords)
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
        return Environment.load(self.conversation.chat.options.working_dir, self.data_dir)

    @property
    def jobs(self) -> dict[str, Job]:
        return {job.id: job for job in [*self.conversation.jobs, *self._single]}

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
        self.conversation.chat.close()
        for job in jobs:
            job.wait()


def _app_state_of(request: Request) -> AppState:
    app_state: AppState = request.app.state.app_state
    return app_state


AppStateDep = Annotated[AppState, Depends(_app_state_of)]
