"""Shows a run on stderr: live at a terminal, and as plain lines anywhere else."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from auto_tool_agent.core import events
from auto_tool_agent.core.events import CandidateScored
from auto_tool_agent.core.report import Report, cost_in_words, grounds_in_words, writes_in_words
from auto_tool_agent.output.escaping import terminal_safe

if TYPE_CHECKING:
    from auto_tool_agent.cli.screen import Screen

COLUMNS = ("Candidate", "Agent", "Parents", "Score", "")
_ROWS = 10
_WRITES_SHOWN, _IDS_SHOWN = 5, 5  # in the closing line; the history has them all
_OBSERVATION_LINES = 8


@dataclass(frozen=True)
class Leaderboard:
    candidates: tuple[CandidateScored, ...] = ()
    at_work: tuple[str, ...] = ()

    def rows(self) -> list[tuple[str, ...]]:
        """The best, the newest, and the agents at work."""
        best = {one.contest: one for one in self.candidates if one.is_best and one.score is not None}.values()
        shown = [one for one in self.candidates if one in best or one in self.candidates[-_ROWS:]]
        scored = [(str(one.id), one.agent, _parents(one), _score(one), "best" * (one in best)) for one in shown]
        return [*scored, *(("", name, "", "at work", "") for name in self.at_work)]


def describe_candidate(one: CandidateScored) -> str:
    parents = f", from {_parents(one)}" if one.parents else ""
    best = ", the best so far" if one.is_best and one.score is not None else ""
    return f"Candidate {one.id} ({one.agent}{parents}): {_score(one)}{best}"


def _parents(one: CandidateScored) -> str:
    return " + ".join(map(str, one.parents))


def _score(one: CandidateScored) -> str:
    if one.score is None:
        return "failed"
    return f"{one.score:.10g}" if one.measured else f"rung {one.score:g}, not measured"


class Terminal:
    def __init__(self, verbose: bool = False, quiet: bool = False) -> None:
        self._verbose, self._quiet = verbose, quiet
        self._lock = threading.RLock()
        self._screen: Screen | None = None
        self._reply = ""
        self._task = ""
        self._leaderboard = Leaderboard()

    def __enter__(self) -> "Terminal":
        if sys.stderr.isatty():
            from auto_tool_agent.cli.screen import Screen

            self._screen = Screen()
        return self

    def __exit__(self, *_: object) -> None:
        self._end_reply()

    @property
    def questioner(self) -> Callable[[str, list[str]], str] | None:
        """How to ask the user, if one is there."""
        return self._ask if self._screen and sys.stdin and sys.stdin.isatty() else None

    def __call__(self, event: events.Event) -> None:
        with self._lock:
            if isinstance(event, events.Warned):
                self._line(f"Warning: {event.text}", "yellow")
            elif not self._quiet:
                self._show(event)
            if self._screen and self._leaderboard.at_work and not isinstance(event, events.Progress):
                self._screen.show_table(COLUMNS, self._leaderboard.rows())

    def show_ending(self, report: Report) -> None:
        self._end_reply()
        if report.error:
            self._line(f"Error: {report.error}", "red")
        if not self._quiet and (report.status != "usage" or report.steps or report.writes):
            for file in report.files:
                self._line(f"Made {file}")
            self._line(grounds_in_words(report.grounds), "dim")
            self._line(closing_line(report), "dim")

    def _show(self, event: events.Event) -> None:
        match event:
            case events.TextStreamed(text):
                self._stream(text)
            case events.Progress():
                self._progress(event)
            case events.Notice(text):
                self._line(text, "cyan")
            case events.ModelChosen(name, endpoint):
                self._line(f"Model: {name}" + (f" at {endpoint}" if endpoint else ""), "dim")
            case events.Briefed(text) if self._verbose:
                self._line(text, "dim")
            case events.StepStarted(number):
                self._line(f"Step {number}", "bold")
                self._stream("")
            case events.ToolChecked():
                self._line(describe_check(event), "red" if event.lint_faults or event.test_failures else "green")
            case events.ToolSaved(name, path, verdict):
                self._line(f"{name}: saved as {path}" + (", untested" if verdict == "untested" else ""), "green")
            case events.StepFinished(observation=observation, failed=failed) if failed or self._verbose:
                lines = observation.split("\n")
                self._line("\n".join(lines if self._verbose else lines[-_OBSERVATION_LINES:]), "red" if failed else "")
            case events.StepFinished(sent_back=True, observation=observation):
                self._line(observation.rpartition("\n")[2], "yellow")
            case events.StepFinished():
                self._end_reply()
            case events.AgentsAtWork(names):
                self._leaderboard = replace(self._leaderboard, at_work=names)
                if not names:
                    self._end_reply()
            case events.CandidateScored():
                self._leaderboard = replace(self._leaderboard, candidates=(*self._leaderboard.candidates, event))
                if not self._screen or event.is_best:
                    self._line(describe_candidate(event))
            case events.ContestEnded(summary):
                self._end_reply()
                if self._screen:
                    self._screen.print_table(COLUMNS, self._leaderboard.rows())
                self._leaderboard = Leaderboard()
                self._line(summary, "green")
            case events.FromChild(name, inner):
                self._show_child(name, inner)

    def _show_child(self, name: str, event: events.Event) -> None:
        """Whole lines under its name, since several may be at work."""
        match event:
            case events.StepStarted(number) if not (self._screen and name in self._leaderboard.at_work):
                text = f"step {number}"
            case events.ToolChecked():
                text = describe_check(event)
            case events.StepFinished(reply=reply, observation=observation) if self._verbose:
                text = f"{reply}\n{observation}"
            case events.StepFinished(observation=observation) if event.failed or event.sent_back:
                text = observation.rpartition("\n")[2]
            case _:
                return
        self._line("\n".join(f"  [{name}] {line}" for line in text.strip().split("\n")), "dim")

    def _stream(self, text: str) -> None:
        self._reply += text
        if self._screen:
            self._screen.show_streaming(terminal_safe(self._reply))

    def _progress(self, progress: events.Progress) -> None:
        if self._screen:
            self._screen.show_progress(progress)
        elif (task := f"{progress.task}: {progress.done * 10 // max(progress.total, 1) * 10}%") != self._task:
            self._task = task
            self._line(task)

    def _end_reply(self) -> None:
        reply, self._reply = terminal_safe(self._reply.strip()), ""
        if self._screen:
            self._screen.settle(reply)
        elif reply:
            print(reply, file=sys.stderr)

    def _line(self, text: str, style: str = "") -> None:
        self._end_reply()
        if text and self._screen:
            self._screen.print(terminal_safe(text), style)
        elif text:
            print(terminal_safe(text), file=sys.stderr)

    def _ask(self, question: str, choices: list[str]) -> str:
        assert self._screen
        with self._lock:
            self._end_reply()
            return self._screen.ask(terminal_safe(question), choices)


def describe_check(check: events.ToolChecked) -> str:
    if check.lint_faults:
        return f"{check.name}: lint failed"
    counts = {"passed": check.tests_passed, "failed": len(check.test_failures), "skipped": check.tests_skipped}
    tests = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    return f"{check.name}: lint passed; tests: {tests or 'none'}"


def closing_line(report: Report) -> str:
    scope = report.aws_scope
    verb = "called" if not report.dry_run and any(write["kind"] == "aws" for write in report.writes) else "read"
    parts = [
        report.status.capitalize(),
        report.model,
        report.tools_written and f"wrote {', '.join(report.tools_written)}",
        report.tools_used and f"used {', '.join(report.tools_used)}",
        scope["accounts"] and f"{verb} AWS {', '.join(scope['accounts'])} in {', '.join(scope['regions'])}",
        *_changes(report),
        *(_savings(report) if report.replayed and not report.model else _spending(report)),
        f"{report.seconds:.1f} s",
        _recipe(report),
    ]
    return " | ".join(part for part in parts if isinstance(part, str))


def _recipe(report: Report) -> str | None:
    if report.recipe == "kept":
        return f"recipe kept as {report.recipe_name}" if report.recipe_name else "recipe kept"
    return f"no recipe: {report.recipe}" if report.recipe else report.recipe_name and f"recipe {report.recipe_name}"


def _changes(report: Report) -> list[str]:
    if report.dry_run:
        return ["dry run: changed nothing"]
    writes = [f"{label.lower()}: {text}" for label, text in writes_in_words(report.writes, _IDS_SHOWN)]
    more = [f"{len(writes) - _WRITES_SHOWN:,} more: auto_tool_agent runs show"] * (len(writes) > _WRITES_SHOWN)
    allowed = [f"allowed: {', '.join(report.allowed)}"] if report.allowed else []
    is_known = allowed and not any("--jail none" in one for one in report.allowed)
    return [*allowed, *(writes[:_WRITES_SHOWN] or ["changed nothing"] * bool(is_known)), *more]


def _spending(report: Report) -> list[str]:
    cost = cost_in_words(report.cost_usd)
    return [f"{report.input_tokens:,} + {report.output_tokens:,} tokens", cost] if report.model else []


def _savings(report: Report) -> list[str]:
    saved = f", saving {report.saved_seconds:.1f} s and {report.saved_tokens:,} tokens" if report.saved_tokens else ""
    values = ", ".join(f"{name}={value}" for name, value in report.parameters.items())
    return [f"replayed with no model{saved}", *[f"with {values}"] * bool(values)]
