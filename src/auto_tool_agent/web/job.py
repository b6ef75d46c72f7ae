"""One run in the background, which any number of pages can follow, answer and stop."""

import itertools
import logging
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, Interrupted, UsageError
from auto_tool_agent.core.events import Notice
from auto_tool_agent.core.report import Report, ending_of
from auto_tool_agent.web.feed import Feed
from auto_tool_agent.web.shown import Shown

Work = Callable[["Job"], tuple[Answer, Report]]


@dataclass(frozen=True)
class Question:
    number: int
    text: str
    choices: list[str]
    reply: Future[str] = field(default_factory=Future)


class Job:
    def __init__(self, request: str, back: str, on_stop: Callable[[], object] = lambda: None) -> None:
        self.id = secrets.token_hex(6)
        self.request, self.back, self.url = request, back, f"/jobs/{self.id}"
        self.feed, self.stopping = Feed(), threading.Event()
        self.question: Question | None = None
        self.report: Report | None = None
        """Set last of all, when the job is over."""
        self.answer: Shown | None = None
        self._on_stop, self._over = on_stop, threading.Event()
        self._numbers, self._asking, self._lock = itertools.count(1), threading.Lock(), threading.Lock()

    def start(self, work: Work) -> None:
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def wait(self, seconds: float | None = 60) -> bool:
        return self._over.wait(seconds)

    def stop(self) -> None:
        if not self.report:
            self._on_stop()
        self._call_off()

    def ask(self, text: str, choices: list[str]) -> str:
        """Waits for a page to choose."""
        with self._asking:
            with self._lock:
                if self.stopping.is_set():
                    raise Interrupted
                question = self.question = Question(next(self._numbers), _visible(text), choices)
            return question.reply.result()

    def choose(self, number: int, choice: str) -> None:
        """The number keeps a click in a stale tab from approving a question that it did not show."""
        with self._lock:
            if not (question := self.question) or question.number != number:
                raise UsageError("That question is no longer open. Go back to see how the run stands.")
            if choice not in question.choices:
                raise UsageError(f"Choose one of: {', '.join(question.choices)}.")
            self.question = None
        self.feed(Notice(f"You answered: {choice}."))
        question.reply.set_result(choice)

    def _call_off(self) -> None:
        with self._lock:
            self.stopping.set()
            question, self.question = self.question, None
        if question:
            question.reply.set_exception(Interrupted())

    def _run(self, work: Work) -> None:
        try:
            answer, report = work(self)
            self.answer = Shown(answer)
        except Exception as error:
            if not isinstance(error, AgentError | OSError):
                logging.getLogger(__name__).exception("A run ended in a fault of auto_tool_agent.")
            told = error.report if isinstance(error, AgentError) else None
            report = Report(**told) if told else Report(run_id="")
            report.status, report.error = ending_of(error)
        self.report = report
        self._call_off()
        self._over.set()


def _visible(text: str) -> str:
    """A mark of direction or an unseen character could make code look like other code."""
    return "".join(one if one.isprintable() or one in "\n\t" else ascii(one)[1:-1] for one in text)
