"""The chat's loop: read a line, and carry out its command or ask it."""

import argparse
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NoReturn

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output

from auto_tool_agent.cli.chat.commands import Commands, ExitChat, is_command
from auto_tool_agent.cli.options import is_given
from auto_tool_agent.cli.running import load_environment
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import AgentError, NeedsGrant, UsageError
from auto_tool_agent.core.events import ModelChosen, Notice
from auto_tool_agent.core.options import find_data_dir
from auto_tool_agent.core.preferences import read_preferences
from auto_tool_agent.core.report import Report
from auto_tool_agent.output.delivery import deliver
from auto_tool_agent.output.escaping import terminal_safe
from auto_tool_agent.output.formats import for_reading
from auto_tool_agent.sdk.chat import Chat
from auto_tool_agent.sdk.runs import Answered, Result, answer_of

_GREETING = "Ask in plain words. /help lists the commands, Ctrl-C stops a turn, Ctrl-D leaves."
ROWS_SHOWN = 50
_TICK_SECONDS = 0.05
Completions = Callable[[str], Mapping[str, str]]
"""Given the command that is typed, or "" if there is none yet: each word that may follow, with its meaning."""


def run_chat(args: argparse.Namespace) -> int:
    given = {
        name: value
        for name, value in vars(args).items()
        if is_given(value) and name not in ("load", "verbose", "quiet")
    }
    questions = Questions()
    chat = Chat(read_preferences(find_data_dir(args.data_dir)) | given, questions.put)
    load_environment(chat.options)
    with closing(chat), Terminal(args.verbose, args.quiet) as terminal:
        lines = LineReader()
        commands = Commands(chat, lines.edit)
        news = commands.load(args.load) if args.load else ""
        chat.change()  # so that a wrong prompt is named now
        if not terminal.questioner:
            raise UsageError("chat needs a terminal on stdin and stderr. In a script, use ask and ask --continue.")
        for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
            signal.signal(ending, _end)
        terminal(Notice(_GREETING))
        while True:
            try:
                if news:
                    print(terminal_safe(news), file=sys.stderr)
                news, line = "", lines.read(commands.completions)
                if is_command(line):
                    news = commands.carry_out(line)
                elif line:
                    take_turn(chat, line, terminal, questions)
            except AgentError as error:
                news = f"Error: {error}"
            except KeyboardInterrupt:
                continue
            except (EOFError, ExitChat):
                return 0


def _end(*_: object) -> NoReturn:
    raise SystemExit(130)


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
        _show(result, chat.keywords.get("format") or "markdown")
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
    deliver(head, for_reading(format), None, [*map(Path, result.files)])
    if count > ROWS_SHOWN:
        print(f"These are the first {ROWS_SHOWN} of {count:,} rows. For all of them: /write FILE", flush=True)


class LineReader:
    def read(self, completions: Completions) -> str:
        """Raises EOFError on Ctrl-D."""
        return self._session.prompt([("bold", "> ")], completer=_Completer(completions)).strip()

    def edit(self, text: str) -> str:
        print("Enter keeps the change, Alt-Enter starts a line, Ctrl-C drops it.", file=sys.stderr)
        return self._session.prompt("", default=text, completer=_Completer(lambda _: {}))

    @cached_property
    def _session(self) -> PromptSession[str]:
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        return PromptSession(output=create_output(sys.stderr), key_bindings=keys, reserve_space_for_menu=4)


class _Completer(Completer):
    def __init__(self, completions: Completions) -> None:
        self._completions = completions

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        return self._starting(document.text_before_cursor) if document.text.startswith("/") else ()

    def _starting(self, typed: str) -> Iterator[Completion]:
        command, _, start = typed.partition(" ") if " " in typed else ("", "", typed)
        for word, meaning in self._completions(command).items():
            if word.startswith(start):
                yield Completion(word, -len(start), display_meta=meaning)
