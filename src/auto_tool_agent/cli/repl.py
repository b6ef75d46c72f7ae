"""`auto_tool_agent repl`: a Python prompt whose cells run in the jail."""

import argparse
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

from auto_tool_agent.api import Run
from auto_tool_agent.cli.options import Parser, add_run_options
from auto_tool_agent.cli.running import run_and_deliver
from auto_tool_agent.cli.typed_cells import typed_cells
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import AgentError, NeedsGrant
from auto_tool_agent.core.events import Notice, StepFinished, Warned
from auto_tool_agent.forge.wholeness import shortfalls_behind
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.jail.running import VARIABLES_GONE, Outcome
from auto_tool_agent.output.cells import harmless
from auto_tool_agent.output.delivery import deliver
from auto_tool_agent.output.formats import format_for

REQUEST = "auto_tool_agent repl"
"""What the history and lasting grants know a session by."""

_A_WEEK = 7 * 24 * 3600.0
_GREETING = "Python in the jail. search_tools(words) finds tools, final_answer(value) shows all of it, Ctrl-D leaves."


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which ends the session where Ctrl-C would not."""


def build_parser() -> Parser:
    parser = Parser(prog="auto_tool_agent repl", description="A Python prompt in the jail, with the tools loaded.")
    add_run_options(parser)
    parser.set_defaults(deadline=_A_WEEK)
    parser._option_string_actions["--deadline"].help = "for the whole session; default: a week"
    return parser


def main(arguments: list[str]) -> int:
    options = build_parser().parse_args(arguments)
    options.command_line = ["repl", *arguments]
    return run_and_deliver(options, lambda: REQUEST, _Session(options).hold)


class _Session:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._is_typed = sys.stdin.isatty()
        self._is_asking = threading.Event()
        self._succeeded: dict[int, str] = {}
        self._failures = 0

    def hold(self, run: Run) -> None:
        def ask(question: str, choices: list[str]) -> str:
            assert run.ask_person
            self._is_asking.set()
            try:
                return run.ask_person(question, choices)
            finally:
                self._is_asking.clear()

        signal.signal(signal.SIGTERM, _terminate)
        replace(run, ask_person=ask if run.ask_person else None).in_workshop(self._read_and_run)
        if self._failures and not self._is_typed:
            raise AgentError(f"{self._failures} of the cells failed.")

    def _read_and_run(self, workshop: Workshop, _team: object) -> Answer:
        workshop.jail.wait_until_ready()
        if self._is_typed:
            functions = workshop.broker.given.functions
            workshop.emit(Notice(_GREETING + (f"\nHost functions: {', '.join(functions)}" if functions else "")))
        for code in typed_cells(self._is_typed, _Terminated):
            workshop.forge.adopt_edits()
            workshop.confirm(code)
            self._show(code, self._run(code, workshop), workshop)
        return Answer.of(None)

    def _run(self, code: str, workshop: Workshop) -> Outcome:
        try:
            with self._passing_on_interrupts(workshop):
                return workshop.run(code)
        except _Terminated:
            raise
        except KeyboardInterrupt:
            workshop.jail.restart()
            return Outcome("", "The cell was stopped.", stopped=True)
        except NeedsGrant as error:
            return Outcome("", f"{error}\nStart again with {error.flag} to allow it.")
        except AgentError as error:  # such as an expired login, which can be mended in another window
            return Outcome("", str(error))

    def _show(self, code: str, outcome: Outcome, workshop: Workshop) -> None:
        number = workshop.broker.ledger.cell
        workshop.emit(StepFinished(number, "", code, outcome.output + (outcome.error or ""), failed=False))
        print(harmless(outcome.output), end="", flush=True)
        if outcome.error:
            self._failures += 1
            print(harmless(outcome.error) + f"\n{VARIABLES_GONE}" * outcome.stopped, file=sys.stderr)
            return
        self._succeeded[number] = code
        if outcome.answer is not None:
            shortfalls = shortfalls_behind(self._succeeded, workshop)
            for shortfall in shortfalls:
                workshop.emit(Warned(shortfall.text, incomplete=True))
            if not (shortfalls and self._options.strict):
                output = self._options.output
                deliver(outcome.answer, self._options.format or format_for(output), output)

    @contextlib.contextmanager
    def _passing_on_interrupts(self, workshop: Workshop) -> Iterator[None]:
        """The first Ctrl-C is raised in the cell, which keeps the variables. The second is raised here."""

        def pass_on(*_: object) -> None:
            if not self._is_asking.is_set():  # else the question would take the next line that is typed
                signal.signal(signal.SIGINT, signal.default_int_handler)
                in_background(workshop.jail.interrupt)  # this thread may hold the lock of the jail's pipe

        before = signal.signal(signal.SIGINT, pass_on)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)


def _terminate(*_: object) -> NoReturn:
    raise _Terminated
