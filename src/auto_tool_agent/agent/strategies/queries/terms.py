"""A column of the view: a real one under a plain name, or one that is computed from real ones."""

import re
from dataclasses import dataclass

from auto_tool_agent.guest.briefing.source import Column
from auto_tool_agent.intent.table_request import TableRequest
from auto_tool_agent.tools.quantities import dimensions_of, factor_between
from auto_tool_agent.tools.tables.engine import literal

WINDOW = "OVER earlier"
TIMES = ("date", "timestamp", "clock")
SECONDS_IN = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(frozen=True)
class Term:
    """A column of the view."""

    name: str
    sql: str
    """With {0}, {1} and so on for its columns."""
    kind: str
    """A column's, or "period" for a year or a month, "change" for a difference, or "any" for a run of columns."""
    columns: tuple[Column, ...]
    values: tuple[str, ...] = ()
    is_derived: bool = True

    @property
    def column(self) -> Column:
        return self.columns[0]

    @property
    def is_label(self) -> bool:
        return not self.is_derived and self.column.is_label

    @property
    def is_category(self) -> bool:
        return not self.is_derived and self.column.is_category

    @property
    def is_yes_or_no(self) -> bool:
        return (
            self.is_own_text and bool(self.values) and {one.lower() for one in self.values} <= {"y", "n", "yes", "no"}
        )

    @property
    def is_own_text(self) -> bool:
        return not self.is_derived and self.kind == "text"

    @property
    def is_amount(self) -> bool:
        return self.kind in ("number", "change") and not self.is_label

    @property
    def can_group(self) -> bool:
        """A name in a joined table is that of many rows."""
        if self.is_label:
            return self.column.repeats or self.column.is_of_a_parent
        return self.is_category or (self.kind in ("text", "boolean", "period", "date") and not self.compares_rows)

    @property
    def unit(self) -> str:
        """The one in its name. A single letter counts only at the end, and "min" only there."""
        *others, last = re.sub(r"_second(?=_|$)", "", self.name).split("_")  # of a pair, as in "5 x 24"
        words = [*[last] * bool(others), *(word for word in [*others, last] if len(word) > 3 or word.endswith("b"))]
        return next((word for word in words if self.is_amount and dimensions_of(word)), "")

    @property
    def compares_rows(self) -> bool:
        return WINDOW in self.sql

    def derived(self, name: str, sql: str, kind: str = "number", *values: str) -> "Term":
        """`sql` has {x} for this term."""
        return Term(name, sql.replace("{x}", self.sql), kind, self.columns, values)

    def line(self) -> str:
        is_quoted = self.kind == "text" or self.kind in TIMES
        values = [literal(value) if is_quoted else value for value in self.values]
        shown = "|".join(values) if self.is_category else "".join(f"e.g. {value}" for value in values[:1])
        kind = "id" if self.is_label and self.kind == "number" else self.kind
        return " ".join(filter(None, [self.name, "number" if kind in ("period", "change", "any") else kind, shown]))


def plain_name(name: str) -> str:
    """In lower case, since the model's keywords are in upper case."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.replace("%", " percent ").replace("#", " no "))
    return re.sub(r"^(?=\d|$)", "n", "_".join(re.findall(r"[^\W_]+", name.lower())))


def unit_of_time(request: TableRequest, term: Term) -> str:
    """In which to give the time between two of its values."""
    spoken = re.findall(r"\b(?:days|hours|minutes|seconds)\b", request.text.lower())
    said = (unit for one in (*request.given.units, *spoken) for unit in SECONDS_IN if factor_between(one, unit) == 1)
    return next(said, "days" if term.kind == "date" else "minutes")


def time_between(kind: str, start: str, end: str, unit: str) -> str:
    if kind == "date" and unit == "days":
        return f"{end} - {start}"
    cast = "TIME" if kind == "clock" else "TIMESTAMP"
    start, end = (f"EXTRACT(EPOCH FROM CAST({one} AS {cast}))" for one in (start, end))
    return f"({end} - {start}) / {SECONDS_IN[unit]}"
