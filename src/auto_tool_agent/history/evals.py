"""Evals in the history: each task's outcome, the pass rate that they add up to, and evals side by side."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from typing import Any

from auto_tool_agent.core.database import Database
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.history.runs import Page, page_of_rows
from auto_tool_agent.history.schema import storable

_Z = 1.959964  # for 95%
_SUMS = """
    SELECT count(*) AS done, total(passed) AS passed, json_group_array(DISTINCT model) AS models,
        total(input_tokens) AS input_tokens, total(output_tokens) AS output_tokens,
        total(cost_usd) AS cost_usd, count(cost_usd) AS priced, total(seconds) AS seconds
    FROM eval_tasks WHERE eval = ?
"""
_GIVEN_IDS = "(SELECT value FROM json_each(?1))"


@dataclass(frozen=True)
class EvalConfig:
    """Two evals with the same configuration measure the same thing."""

    digest: str
    solver: str
    model: str
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Outcome:
    task: str
    passed: bool
    model: str | None
    requests: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    seconds: float
    solution: str
    feedback: str


@dataclass(frozen=True)
class Summary:
    id: str
    file: str
    solver: str
    model: str
    planned: int
    done: int
    passed: int
    pass_rate: float | None
    interval_low: float
    interval_high: float
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    task_seconds: float
    seconds: float


@dataclass(frozen=True)
class Evals:
    database: Database

    def start(self, id: str, file: str, config: EvalConfig, planned: int) -> None:
        """An eval that exists already keeps its tasks, and may be given more."""
        self.database.query(
            "INSERT INTO evals (id, file, planned, digest, solver, model, options) VALUES (?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET planned = max(planned, excluded.planned)",
            *map(storable, (id, file, planned, *_columns(config))),
        )

    def latest(self, config: EvalConfig) -> Summary | None:
        same = "WHERE (digest, solver, model, options) = (?, ?, ?, ?) ORDER BY rowid DESC LIMIT 1"
        return next(iter(self._select(same, *map(storable, _columns(config)))), None)

    def add(self, id: str, outcome: Outcome, seconds: float) -> None:
        """`seconds` have passed since the last. A task's first outcome stands."""
        values = [storable(value) for value in astuple(outcome)]
        with self.database.transaction():
            self.database.query(f"INSERT OR IGNORE INTO eval_tasks VALUES (?{', ?' * len(values)})", id, *values)
            self.database.query("UPDATE evals SET seconds = seconds + ? WHERE id = ?", seconds, id)

    def outcomes(self, id: str, task: str | None = None) -> list[Outcome]:
        columns = ", ".join(field.name for field in fields(Outcome))
        chosen = "WHERE eval = ? AND task = coalesce(?, task) ORDER BY rowid"
        rows = self.database.query(f"SELECT {columns} FROM eval_tasks {chosen}", id, task)
        return [Outcome(**{**row, "passed": bool(row["passed"])}) for row in rows]

    def all(self) -> list[Summary]:
        return self._select("ORDER BY rowid DESC")

    def page(self, number: int, size: int) -> Page[Summary]:
        return page_of_rows(self.database, "SELECT * FROM evals ORDER BY rowid DESC", [], number, size, self._summary)

    def get(self, id: str) -> Summary | None:
        return next(iter(self._select("WHERE id = ?", id)), None)

    def find(self, part_of_id: str) -> Summary:
        found = self._select("WHERE ?1 IN (substr(id, 1, length(?1)), substr(id, -length(?1))) LIMIT 2", part_of_id)
        if len(found) != 1:
            count = "Several evals have" if found else "No eval has"
            raise UsageError(f'{count} an id that starts or ends with "{part_of_id}". See: auto_tool_agent runs evals')
        return found[0]

    def _select(self, clause: str, *parameters: Any) -> list[Summary]:
        return [self._summary(row) for row in self.database.query(f"SELECT * FROM evals {clause}", *parameters)]

    def _summary(self, row: Mapping[str, Any]) -> Summary:
        [sums] = self.database.query(_SUMS, row["id"])
        passed, done = int(sums["passed"]), sums["done"]
        low, high = wilson_interval(passed, done)
        return Summary(
            **{name: row[name] for name in ("id", "file", "solver", "planned")},
            model=", ".join(sorted(filter(None, json.loads(sums["models"])))) or row["model"],
            done=done,
            passed=passed,
            pass_rate=round(passed / done, 4) if done else None,
            interval_low=low,
            interval_high=high,
            input_tokens=int(sums["input_tokens"]),
            output_tokens=int(sums["output_tokens"]),
            cost_usd=round(sums["cost_usd"], 6) if sums["priced"] == done else None,
            task_seconds=round(sums["seconds"], 1),
            seconds=round(row["seconds"], 1),
        )


def _columns(config: EvalConfig) -> tuple[str, ...]:
    return config.digest, config.solver, config.model, json.dumps(config.options, sort_keys=True)


def wilson_interval(passed: int, count: int) -> tuple[float, float]:
    if not count:
        return 0.0, 1.0
    middle = passed + _Z**2 / 2
    spread = _Z * math.sqrt(passed * (count - passed) / count + _Z**2 / 4)
    low, high = (round(abs(bound) / (count + _Z**2), 4) for bound in (middle - spread, middle + spread))
    return low, high


@dataclass(frozen=True)
class TaskRow:
    task: str
    passed: dict[str, bool]
    """By the id of each eval that has done it."""


def task_grid(database: Database, ids: Sequence[str], only_differing: bool, number: int, size: int) -> Page[TaskRow]:
    """Tasks end in any order, so they are sorted by name, with 9 before 10."""
    select = (
        f"SELECT task, json_group_object(eval, passed) FROM eval_tasks WHERE eval IN {_GIVEN_IDS} GROUP BY task"
        " HAVING NOT ?2 OR min(passed) <> max(passed) ORDER BY rtrim(task, '0123456789'), length(task), task"
    )
    return page_of_rows(database, select, [json.dumps(ids), only_differing], number, size, _task_row)


def _task_row(row: Sequence[str]) -> TaskRow:
    task, passed = row
    return TaskRow(task, {id: bool(flag) for id, flag in json.loads(passed).items()})


def have_the_same_tasks(database: Database, ids: Sequence[str]) -> bool:
    select = f"SELECT count(DISTINCT digest) FROM evals WHERE id IN {_GIVEN_IDS}"
    return bool(database.query(select, json.dumps(ids))[0][0] <= 1)
