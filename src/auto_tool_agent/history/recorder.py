"""Writes a run into the history as its events arrive, with its answer and what it takes to follow it up."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.database import Database, NewerFormat
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import (
    CallMade,
    CandidateScored,
    Emit,
    Event,
    ModelChosen,
    Notice,
    StepFinished,
    Warned,
)
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report, ending_of
from auto_tool_agent.history import answers
from auto_tool_agent.history.answers import KEEP_ANSWERS, MB, AnswerStore, Provenance, canonical, keeps_answers
from auto_tool_agent.history.schema import open_history, storable

SCOPE_OPTIONS = ("profile", "region", "org_role", "skip_region", "skip_account", "database")

_UNFINISHED = "unfinished"


@dataclass(frozen=True)
class RunSettings:
    """What a replay or a follow-up needs to know of how a request was asked."""

    folder: str
    options: Mapping[str, Any]
    """Keywords of `Agent`. None of them is a right."""
    follows: str = ""
    """The run before it in its conversation."""

    @classmethod
    def of(cls, options: Options, follows: str = "") -> "RunSettings":
        kept = {name: getattr(options, name) for name in ("system_prompt", *SCOPE_OPTIONS, "style", "no_samples")}
        kept["model"] = None if options.chat_model else options.model
        return cls(str(options.working_dir), {name: value for name, value in kept.items() if value}, follows)


class Recorder:
    """Passes each event on to the next listener. If it cannot write, it warns once and the run goes on."""

    def __init__(self, report: Report, listener: Emit) -> None:
        self._report, self._listener = report, listener
        self._database: Database | None = None
        self._request = ""
        self._settings: RunSettings | None = None
        self._calls: list[CallMade] = []
        self._steps = 0  # counted here, since a failed replay and the model that follows it both start at 1
        self._started = self._step_started = time.monotonic()
        self._spent = (0, 0, 0.0)
        self.provenance = Provenance()
        self._answer: tuple[int | None, bool, str] | None = None  # its rows, whether it is complete, why it is not kept

    def start(self, request: str, data_dir: Path, settings: RunSettings | None = None) -> None:
        self._request, self._settings = request, settings
        try:
            self._database = open_history(data_dir)
            if settings and settings.follows:  # the model is shown what that run printed
                for (shown,) in self._database.query("SELECT secrets FROM answers WHERE run = ?", settings.follows):
                    self.provenance.secrets.update(shown.split())
        except NewerFormat:
            raise
        except AgentError as error:
            self._stop_recording(error)
        self._write(_UNFINISHED)

    def __call__(self, event: Event) -> None:
        match event:
            case CallMade() if self._database:
                self._calls.append(event)
            case ModelChosen():
                self._write(_UNFINISHED)
                self._step_started = time.monotonic()
            case CandidateScored():
                self._write(_UNFINISHED)
            case StepFinished():
                self._write(_UNFINISHED, event)
        self._listener(event)

    def keep(self, answer: Answer, data_dir: Path, environment: Environment, *, is_needed: bool = False) -> bool:
        """Whether the answer was kept. One that is needed as a baseline may have any size, and needs no history."""
        store, report, rows = AnswerStore(data_dir), self._report, None
        is_complete, is_first = report.status == "answered", not store.folder.exists()
        if not (self._database or is_needed):
            return False
        if not (why_not := self._objection_to(answer, environment, is_needed)):
            try:
                rows = store.write(report.run_id, answer)
            except OSError as error:
                why_not = f"{store.folder} could not be written ({error.strerror})"
                self._warn(f"This answer is not kept: {why_not}.")
        if not why_not and is_first:
            self._listener(Notice(_first_time(store.folder)))
        if not why_not and is_complete and self.provenance.recipe:
            try:
                store.offer_as_baseline(report.run_id, self.provenance)
            except OSError as error:
                self._warn(f"This answer cannot be the baseline of its recipe: {error}")
        with suppress(OSError):  # a later run will prune
            store.prune_if_due()
        if rows is None and report.grounds:
            rows = report.grounds["rows_out"]
        self._answer = (rows if answer.listed else None, is_complete, why_not)
        return not why_not

    def _objection_to(self, answer: Answer, environment: Environment, is_needed: bool) -> str:
        if self._report.dry_run:
            return "it was a dry run"
        if not keeps_answers(environment.values):
            return f"{KEEP_ANSWERS} said to keep none"
        if self.provenance.secrets:
            reason = f"the run was shown secrets, by {', '.join(sorted(self.provenance.secrets))}"
            self._listener(Notice(f"This answer is not kept: {reason}."))
            return reason
        if answer.size > answers.LARGEST_ANSWER and not is_needed:
            reason = f"it has {answer.size / MB:,.0f} MB, and the limit is {answers.LARGEST_ANSWER // MB} MB"
            self._warn(f"This answer is not kept: {reason}.")
            return reason
        return ""

    def finish(self) -> None:
        """Records the outcome, and the calls of a cell that the run ended in."""
        self._write(self._report.status)
        self._close()

    def _write(self, status: str, step: StepFinished | None = None) -> None:
        if self._database is None:
            return
        seconds = self._report.seconds or round(time.monotonic() - self._started, 3)
        report = json.dumps(vars(self._report) | {"status": status, "seconds": seconds})
        calls, self._calls = self._calls, []
        try:
            with self._database.transaction(synced=False):
                self._insert(
                    "runs (id, request, status, report)",
                    (self._request, status, report),
                    "ON CONFLICT DO UPDATE SET status = excluded.status, report = excluded.report",
                )
                if settings := self._settings:
                    row = (settings.folder, json.dumps(settings.options), settings.follows)
                    self._insert("asks", row, "ON CONFLICT DO NOTHING")
                for call in calls:
                    self._insert(
                        "calls", (self._steps + 1, call.kind, call.target, call.account, call.region, call.error)
                    )
                if status != _UNFINISHED and (self._answer or self.provenance.secrets):
                    self._insert_answer(*self._answer or (None, False, "the run gave none"))
                if step:
                    self._steps += 1
                    texts = (step.reply, step.cell, step.observation)
                    self._insert("steps", (self._steps, *texts, step.failed, *self._spent_on_step()))
        except AgentError as error:
            self._stop_recording(error)

    def _insert_answer(self, rows: int | None, is_complete: bool, why_not_kept: str) -> None:
        provenance = self.provenance
        asked = (provenance.recipe, canonical(provenance.parameters), canonical(provenance.scope))
        self._insert("answers", (*asked, rows, is_complete, " ".join(sorted(provenance.secrets)), why_not_kept))

    def _spent_on_step(self) -> tuple[int, int, float | None, float]:
        """Tokens in and out, cost and seconds: what the run's totals have grown by since the last step."""
        report, now = self._report, time.monotonic()
        (tokens_in, tokens_out, cost), started = self._spent, self._step_started
        self._spent, self._step_started = (report.input_tokens, report.output_tokens, report.cost_usd or 0.0), now
        step_cost = None if report.cost_usd is None else round(report.cost_usd - cost, 10)
        return report.input_tokens - tokens_in, report.output_tokens - tokens_out, step_cost, round(now - started, 3)

    def _insert(self, table: str, values: tuple[Any, ...], on_conflict: str = "") -> None:
        assert self._database
        sql = f"INSERT INTO {table} VALUES (?{', ?' * len(values)}) {on_conflict}"
        self._database.query(sql, self._report.run_id, *map(storable, values))

    def _stop_recording(self, error: AgentError) -> None:
        self._close()
        self._warn(f"The history of this run is not kept. {error}")

    def _warn(self, warning: str) -> None:
        self._report.warnings.append(warning)
        self._listener(Warned(warning))

    def _close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None


def _first_time(folder: Path) -> str:
    return (
        f"Answers are kept in {folder}, for {answers.MOST_DAYS} days and up to {answers.MOST_BYTES // MB:,} MB, and a "
        f"recipe's first for as long as the recipe. See one with: auto_tool_agent runs answer. "
        f"To keep none, set {KEEP_ANSWERS}=0."
    )


@contextmanager
def recorded(report: Report, listener: Emit) -> Iterator[Recorder]:
    """However the run ends, its report says so, and so does the history once the recorder has been started."""
    recorder, started = Recorder(report, listener), time.monotonic()
    try:
        yield recorder
    except BaseException as error:
        report.status, report.error = ending_of(error)
        raise
    finally:
        report.seconds = round(time.monotonic() - started, 3)
        recorder.finish()


def settings_of_run(database: Database, run_id: str) -> RunSettings | None:
    """None for a call of a tool, a solver's run or another program's request."""
    for folder, kept, follows in database.query("SELECT folder, options, follows FROM asks WHERE run = ?", run_id):
        return RunSettings(folder, json.loads(kept), follows)
    return None


def settings_of_request(database: Database, request: str) -> list[RunSettings]:
    """Each way in which it has been asked."""
    asked = "SELECT DISTINCT folder, options FROM asks JOIN runs ON runs.id = asks.run WHERE request = ?"
    return [RunSettings(folder, json.loads(kept)) for folder, kept in database.query(asked, storable(request))]


def last_conversation(database: Database, most: int) -> list[str]:
    """The ids of the last request that reached a step and of those that it follows, oldest first."""
    chain = """
    WITH RECURSIVE chain (run, follows) AS (
        SELECT run, follows FROM asks WHERE rowid = (SELECT max(rowid) FROM asks WHERE run IN (SELECT run FROM steps))
        UNION ALL SELECT asks.run, asks.follows FROM asks JOIN chain ON asks.run = chain.follows LIMIT ?
    ) SELECT run FROM chain
    """
    return [run for (run,) in reversed(database.query(chain, most))]
