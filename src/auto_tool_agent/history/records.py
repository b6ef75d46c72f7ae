"""Reads and prunes the history."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from auto_tool_agent.core.database import Database
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import CallMade
from auto_tool_agent.core.report import Report

T = TypeVar("T")
RUN_COLUMNS = "id, started, request, status, report"
STEP_COLUMNS = "number, reply, cell, observation, failed, input_tokens, output_tokens, cost_usd, seconds"
ANSWERER = "iif(json_extract(report, '$.replayed'), '(replay)', json_extract(report, '$.model'))"
"""`PastRun.answerer`, in SQL."""


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    number: int
    pages: int
    total: int


def place_of(number: int, size: int, total: int) -> tuple[int, int, int]:
    """The nearest page that exists, the count of pages, and how many items come before it."""
    pages = max(math.ceil(total / size), 1)
    number = min(max(number, 1), pages)
    return number, pages, (number - 1) * size


def page_of_rows(database: Database, select: str, parameters: list[Any], number: int, size: int) -> Page[Any]:
    total = database.query(f"SELECT count(*) FROM ({select})", *parameters)[0][0]
    number, pages, skipped = place_of(number, size, total)
    return Page(database.query(f"{select} LIMIT {size} OFFSET {skipped}", *parameters), number, pages, total)


@dataclass(frozen=True)
class PastRun:
    id: str
    started: str
    request: str
    status: str
    """The report's, or "unfinished" if the run was killed or is still going."""
    report: Report

    @property
    def tokens(self) -> int:
        return self.report.input_tokens + self.report.output_tokens

    @property
    def answerer(self) -> str | None:
        return "(replay)" if self.report.replayed else self.report.model


@dataclass(frozen=True)
class PastStep:
    number: int
    reply: str
    """Empty in a replay."""
    cell: str
    observation: str
    failed: bool
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    seconds: float


@dataclass(frozen=True)
class History:
    database: Database

    def runs(self, containing: str = "", limit: int = -1) -> list[PastRun]:
        """Those whose request holds this text, newest first."""
        chosen = "WHERE instr(lower(request), lower(?)) ORDER BY rowid DESC LIMIT ?"
        return self._select(chosen, containing, limit)

    def get(self, run_id: str) -> PastRun | None:
        return next(iter(self._select("WHERE id = ?", run_id)), None)

    def find(self, part_of_id: str | None) -> PastRun:
        """The run whose id starts or ends so; with None, the latest."""
        if part_of_id is None:
            found = self.runs(limit=1)
        else:
            found = self._select("WHERE ?1 IN (substr(id, 1, length(?1)), substr(id, -length(?1))) LIMIT 2", part_of_id)
        if len(found) > 1:
            raise UsageError(f'Several runs have an id that starts or ends with "{part_of_id}". Give more of it.')
        if not found:
            named = f'"{part_of_id}"' if part_of_id else "yet"
            raise UsageError(f"There is no run {named}. See: auto_tool_agent runs list")
        return found[0]

    def steps(self, run: PastRun) -> list[PastStep]:
        rows = self.database.query(f"SELECT {STEP_COLUMNS} FROM steps WHERE run = ? ORDER BY number", run.id)
        return [step_from(row) for row in rows]

    def calls(self, run: PastRun) -> dict[int, list[CallMade]]:
        """By the number of their step. If the run ended within a cell, the last number has no step."""
        calls: dict[int, list[CallMade]] = {}
        of_run = "SELECT step, kind, target, account, region, error FROM calls WHERE run = ? ORDER BY rowid"
        for step, *call in self.database.query(of_run, run.id):
            calls.setdefault(step, []).append(CallMade(*call))
        return calls

    def prune(self, keep: int = 0, older_than_days: float = 0) -> int:
        """Deletes the runs that are this old and not among the newest, and counts them."""
        doomed = (
            "SELECT id FROM (SELECT id, started FROM runs ORDER BY rowid DESC LIMIT -1 OFFSET ?1)"
            " WHERE ?2 = 0 OR julianday('now') - julianday(started) > ?2"
        )
        with self.database.transaction():
            deleted = self.database.query(
                f"DELETE FROM runs WHERE id IN ({doomed}) RETURNING id", keep, older_than_days
            )
            for table in ("steps", "calls", "asks"):
                self.database.query(f"DELETE FROM {table} WHERE run NOT IN (SELECT id FROM runs)")
            self.database.query("DELETE FROM evals WHERE id NOT IN (SELECT id FROM runs)")
            self.database.query("DELETE FROM eval_tasks WHERE eval NOT IN (SELECT id FROM evals)")
        if deleted:
            self.database.query("VACUUM")  # else the file would keep its size, and the deleted text
        return len(deleted)

    def _select(self, clause: str, *parameters: Any) -> list[PastRun]:
        return [run_from(row) for row in self.database.query(f"SELECT {RUN_COLUMNS} FROM runs {clause}", *parameters)]


def run_from(row: Mapping[str, Any]) -> PastRun:
    return PastRun(**{**row, "report": _report_from(row["report"])})


def step_from(row: Mapping[str, Any]) -> PastStep:
    return PastStep(**{**row, "failed": bool(row["failed"])})


def _report_from(text: str) -> Report:
    """A report may gain fields with no change of format."""
    return Report(**{name: value for name, value in json.loads(text).items() if name in Report.__dataclass_fields__})
