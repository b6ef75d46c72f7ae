"""The server's one conversation, and the job behind each of its turns."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import Interrupted, UsageError
from auto_tool_agent.core.report import Report
from auto_tool_agent.history.chats import ChatMessage
from auto_tool_agent.sdk.chat import MESSAGE_CHARACTERS, Chat
from auto_tool_agent.sdk.runs import Answered, answer_of
from auto_tool_agent.web.job import Job


class Talk:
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
