"""One turn. It runs in another thread, so that this one takes Ctrl-C and puts the questions."""

from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue

from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import AgentError, NeedsGrant
from auto_tool_agent.core.events import ModelChosen, Notice
from auto_tool_agent.core.report import Report
from auto_tool_agent.output.delivery import deliver
from auto_tool_agent.public.chat import Chat
from auto_tool_agent.public.result import Answered, Result, answer_of

ROWS_SHOWN = 50
_TICK_SECONDS = 0.05


class Questions:
    def __init__(self) -> None:
        self._open = SimpleQueue[tuple[str, list[str], Future[str]]]()

    def put(self, question: str, choices: list[str]) -> str:
        reply = Future[str]()
        self._open.put((question, choices, reply))
        return reply.result()

    def serve(self, terminal: Terminal, is_stopped: bool) -> None:
        """Waits a moment for one. Ctrl-C, now or earlier in the turn, gives the last choice: no."""
        with suppress(Empty):
            question, choices, reply = self._open.get(timeout=_TICK_SECONDS)
            choice = choices[-1]
            try:
                if terminal.questioner and not is_stopped:
                    choice = terminal.questioner(question, choices)
            finally:
                reply.set_result(choice)


def take_turn(chat: Chat, request: str, terminal: Terminal, questions: Questions) -> None:
    turn, is_stopped = in_background(_follow, chat, request, terminal), False
    while not turn.done():
        try:
            if is_stopped:  # each time, since the turn may not have begun at the first
                chat.stop()
            questions.serve(terminal, is_stopped)
        except KeyboardInterrupt:
            is_stopped = True
            chat.stop()
    try:
        result = turn.result()
    except AgentError as error:
        if not error.report:
            raise
        report = Report(**error.report)
        terminal.show_ending(replace(report, status="interrupted", error=None, recipe=None) if is_stopped else report)
        if isinstance(error, NeedsGrant):
            terminal(Notice(f"To allow it, start the chat with {error.flag}."))
    else:
        _show(result, chat.options.get("format") or "markdown")
        terminal.show_ending(result)


def _follow(chat: Chat, request: str, terminal: Terminal) -> Result:
    known = {result.model for result in chat.results[-1:]}
    for event in chat.stream(request):
        if isinstance(event, Answered):
            result = event.result
        elif not (isinstance(event, ModelChosen) and event.name in known):
            terminal(event)
    return result


def _show(result: Result, format: str) -> None:
    answer = answer_of(result)
    head, count = answer.head(ROWS_SHOWN)
    deliver(head, format, None, [*map(Path, result.files)])
    if count > ROWS_SHOWN:
        print(f"These are the first {ROWS_SHOWN} of {count:,} rows. For all of them: /write FILE", flush=True)
