"""What runs spent and how they ended, summed by day and by model."""

from dataclasses import dataclass
from datetime import date, timedelta

from auto_tool_agent.core.database import Database
from auto_tool_agent.history.records import ANSWERER

_SUMS = f"""
    SELECT substr(started, 1, 10) AS day, {ANSWERER} AS model, count(*),
        sum(status = 'answered'), sum(status = 'incomplete'), sum(status = 'failed'),
        total(json_extract(report, '$.input_tokens')), total(json_extract(report, '$.output_tokens')),
        total(json_extract(report, '$.cost_usd')), sum(json_extract(report, '$.cost_usd') IS NULL),
        total(json_extract(report, '$.saved_tokens')), total(json_extract(report, '$.saved_seconds'))
    FROM runs WHERE day BETWEEN ?1 AND ?2 AND model <> '' AND ?3 IN ('', model) GROUP BY day, model
"""


@dataclass(frozen=True)
class Sums:
    runs: int = 0
    answered: int = 0
    incomplete: int = 0
    failed: int = 0
    input_tokens: float = 0
    output_tokens: float = 0
    known_cost_usd: float = 0
    unpriced: int = 0
    """The runs whose cost is unknown."""
    saved_tokens: float = 0
    saved_seconds: float = 0

    @property
    def ended(self) -> int:
        """A run that was stopped from outside, or ended on wrong set-up, says nothing about success."""
        return self.answered + self.incomplete + self.failed

    @property
    def percent_answered(self) -> int:
        """Rounded down, so that 100 means all."""
        return 100 * self.answered // self.ended

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*map(sum, zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class Totals:
    all: Sums
    by_day: dict[date, Sums]
    """Every day of the period, in order. Days are those of UTC."""
    by_model: dict[str, Sums]
    """The most used first."""


def totals(database: Database, last: date, days: int, model: str = "") -> Totals:
    """Of the runs that a model or a recipe worked on."""
    by_day = {last - timedelta(back): Sums() for back in reversed(range(days))}
    by_model: dict[str, Sums] = {}
    for day, name, *figures in database.query(_SUMS, min(by_day).isoformat(), last.isoformat(), model):
        by_day[date.fromisoformat(day)] += Sums(*figures)
        by_model[name] = by_model.get(name, Sums()) + Sums(*figures)
    ordered = sorted(by_model.items(), key=lambda item: (-item[1].runs, item[0]))
    return Totals(sum(by_model.values(), Sums()), by_day, dict(ordered))


def last_day(database: Database) -> date | None:
    """That of the newest run."""
    rows = database.query("SELECT substr(max(started), 1, 10) FROM runs")
    return date.fromisoformat(rows[0][0]) if rows[0][0] else None
