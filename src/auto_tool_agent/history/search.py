"""Finds runs, and reads a long one, a page at a time."""

from dataclasses import dataclass, replace

from auto_tool_agent.core.database import Database
from auto_tool_agent.core.events import CallMade
from auto_tool_agent.history.records import (
    ANSWERER,
    RUN_COLUMNS,
    STEP_COLUMNS,
    Page,
    PastRun,
    PastStep,
    page_of_rows,
    run_from,
    step_from,
)

_CALL_COLUMNS = "kind, target, account, region, error"


@dataclass(frozen=True)
class Wanted:
    """What is left empty rules nothing out."""

    text: str = ""
    """A part of the request or of the id."""
    status: str = ""
    model: str = ""


@dataclass(frozen=True)
class StepCalls:
    count: int
    failed: int
    first: list[CallMade]


def search_runs(database: Database, wanted: Wanted, number: int, size: int) -> Page[PastRun]:
    """Newest first."""
    select = (
        f"SELECT {RUN_COLUMNS} FROM runs WHERE (instr(lower(request), lower(?1)) OR instr(id, ?1))"
        f" AND ?2 IN ('', status) AND (?3 = '' OR ?3 = {ANSWERER}) ORDER BY rowid DESC"
    )
    page = page_of_rows(database, select, [wanted.text, wanted.status, wanted.model], number, size)
    return replace(page, items=[run_from(row) for row in page.items])


def answerers(database: Database, limit: int = 100) -> list[str]:
    """The models that were used last, by name. Replays count as one."""
    select = f"SELECT {ANSWERER} AS name FROM runs GROUP BY name HAVING name <> '' ORDER BY max(rowid) DESC LIMIT ?"
    return sorted(row[0] for row in database.query(select, limit))


def steps_of(database: Database, run_id: str, number: int, size: int) -> Page[PastStep]:
    select = f"SELECT {STEP_COLUMNS} FROM steps WHERE run = ? ORDER BY number"
    page = page_of_rows(database, select, [run_id], number, size)
    return replace(page, items=[step_from(row) for row in page.items])


def calls_by_step(database: Database, run_id: str, steps: range, shown: int) -> dict[int, StepCalls]:
    counts = (
        "SELECT step, count(*), sum(error <> ''), min(rowid), max(rowid) FROM calls"
        " WHERE run = ? AND step >= ? AND step < ? GROUP BY step"
    )
    first = f"SELECT {_CALL_COLUMNS} FROM calls WHERE run = ? AND rowid BETWEEN ? AND ? ORDER BY rowid LIMIT {shown}"
    return {
        step: StepCalls(count, failed, [CallMade(*row) for row in database.query(first, run_id, *span)])
        for step, count, failed, *span in database.query(counts, run_id, steps.start, steps.stop)
    }


def calls_of(database: Database, run_id: str, step: int, only_failed: bool, number: int, size: int) -> Page[CallMade]:
    select = f"SELECT {_CALL_COLUMNS} FROM calls WHERE run = ? AND step = ? AND (NOT ? OR error <> '') ORDER BY rowid"
    page = page_of_rows(database, select, [run_id, step, only_failed], number, size)
    return replace(page, items=[CallMade(*row) for row in page.items])
