"""`auto_tool_agent repl`: a Python prompt whose cells run in the jail."""

import argparse
import codeop
import contextlib
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

from auto_tool_agent.cli.options import Parser, add_run_options
from auto_tool_agent.cli.running import run_and_deliver
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import AgentError, NeedsGrant
from auto_tool_agent.core.events import Notice, StepFinished, Warned
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.jail.jail import VARIABLES_GONE, CellResult
from auto_tool_agent.output.delivery import deliver
from auto_tool_agent.output.escaping import terminal_safe
from auto_tool_agent.output.formats import for_reading, format_for
from auto_tool_agent.runner.run import Run
from auto_tool_agent.runtime.interpreter import Interpreter

REQUEST = "auto_tool_agent repl"
"""What the history and lasting grants know a session by."""

_A_WEEK = 7 * 24 * 3600.0
_GREETING = "Python in the jail. search_tools(words) finds tools, final_answer(value) shows all of it, Ctrl-D leaves."
_LEAVES = re.compile(r"(exit|quit)(\(\))?\s*")
_GOES_ON = re.compile(r"\s|#|$|(else|elif|except|finally)\b")


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which ends the session where Ctrl-C would not."""


def build_parser() -> Parser:
    parser = Parser(prog="auto_tool_agent repl", description="A Python prompt in the jail, with the tools loaded.")
    add_run_options(parser)
    parser.set_defaults(deadline=_A_WEEK)
    parser._option_string_actions["--deadline"].help = "for the whole session; default: a week"
    return parser


def main(arguments: list[str]) -> int:
    args = build_parser().parse_args(arguments)
    args.command_line = ["repl", *arguments]
    return run_and_deliver(args, lambda: REQUEST, _Session(args).hold)


class _Session:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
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
        replace(run, ask_person=ask if run.ask_person else None).in_runtime(
            lambda started, _: self._read_and_run(started.interpreter)
        )
        if self._failures and not self._is_typed:
            raise AgentError(f"{self._failures} of the cells failed.")

    def _read_and_run(self, interpreter: Interpreter) -> Answer:
        interpreter.jail.wait_until_ready()
        if self._is_typed:
            functions = interpreter.broker.host_functions.functions
            interpreter.emit(Notice(_GREETING + (f"\nHost functions: {', '.join(functions)}" if functions else "")))
        for code in typed_cells(self._is_typed, _Terminated):
            interpreter.forge.adopt_edits()
            interpreter.confirm(code)
            self._show(code, self._run(code, interpreter), interpreter)
        return Answer.of(None)

    def _run(self, code: str, interpreter: Interpreter) -> CellResult:
        try:
            with self._passing_on_interrupts(interpreter):
                return interpreter.run(code)
        except _Terminated:
            raise
        except KeyboardInterrupt:
            interpreter.jail.restart()
            return CellResult("", "The cell was stopped.", stopped=True)
        except NeedsGrant as error:
            return CellResult("", f"{error}\nStart again with {error.flag} to allow it.")
        except AgentError as error:  # such as an expired login, which can be mended in another window
            return CellResult("", str(error))

    def _show(self, code: str, outcome: CellResult, interpreter: Interpreter) -> None:
        number = interpreter.broker.call_log.cell
        interpreter.emit(StepFinished(number, "", code, outcome.output + (outcome.error or ""), failed=False))
        print(terminal_safe(outcome.output), end="", flush=True)
        if outcome.error:
            self._failures += 1
            print(terminal_safe(outcome.error) + f"\n{VARIABLES_GONE}" * outcome.stopped, file=sys.stderr)
            return
        self._succeeded[number] = code
        if outcome.answer is not None:
            shortfalls = interpreter.shortfalls(self._succeeded, Intent(REQUEST))
            for shortfall in shortfalls:
                interpreter.emit(Warned(shortfall.text, incomplete=True))
            if not (shortfalls and self._args.strict):
                format, output = self._args.format, self._args.output
                if self._args.dry_run:
                    format, output = for_reading(format or format_for(output)), None
                deliver(outcome.answer, format, output)

    @contextlib.contextmanager
    def _passing_on_interrupts(self, interpreter: Interpreter) -> Iterator[None]:
        """The first Ctrl-C is raised in the cell, which keeps the variables. The second is raised here."""

        def pass_on(*_: object) -> None:
            if not self._is_asking.is_set():  # else the question would take the next line that is typed
                signal.signal(signal.SIGINT, signal.default_int_handler)
                in_background(interpreter.jail.interrupt)  # this thread may hold the lock of the jail's pipe

        before = signal.signal(signal.SIGINT, pass_on)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, before)


def _terminate(*_: object) -> NoReturn:
    raise _Terminated


def typed_cells(is_typed: bool, ending: type[KeyboardInterrupt]) -> Iterator[str]:
    """A block ends at the next line that is not indented, or at a terminal at an empty one."""
    if is_typed:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 - gives input() its editing and history
    lines: list[str] = []
    while True:
        try:
            line = input(("... " if lines else ">>> ") if is_typed else "")
        except EOFError:
            break
        except KeyboardInterrupt as interrupt:
            if isinstance(interrupt, ending) or not is_typed:
                raise
            lines = []
            print("\nKeyboardInterrupt", file=sys.stderr)
            continue
        if lines and not _GOES_ON.match(line) and _is_whole(lines, "exec"):
            yield "\n".join(lines)
            lines = []
        if not lines and _LEAVES.fullmatch(line):
            return
        lines += [line] if lines or line.strip() else []
        is_code = bool(line.strip()) and not line.lstrip().startswith("#")
        # Comments wait for the statement below them, since they may declare its packages.
        if lines and (is_code or (is_typed and not line)) and _is_whole(lines, "single"):
            yield "\n".join(lines)
            lines = []
    if lines:
        yield "\n".join(lines)


def _is_whole(lines: list[str], mode: str) -> bool:
    """Whether no further line is needed. None would mend a syntax error, which the jail then reports."""
    if all(line.lstrip()[:1] in ("", "#") for line in lines):
        return mode == "single"
    try:
        with warnings.catch_warnings(action="ignore"):
            return codeop.compile_command("\n".join(lines), symbol=mode) is not None
    except (SyntaxError, ValueError, OverflowError):
        return True
