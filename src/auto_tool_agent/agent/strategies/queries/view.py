"""The one flat table that the model is shown: plain names for the real columns, and columns for what is hard to write.

With `change_in_price` or `sold_month` at hand, a question about the row before or about a month is a plain query.
"""

import calendar
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from auto_tool_agent.guest.briefing.source import Column, Schema
from auto_tool_agent.intent.table_request import TableRequest
from auto_tool_agent.intent.words import stems
from auto_tool_agent.tools.aws import singular
from auto_tool_agent.tools.quantities import dimensions_of, factor_between
from auto_tool_agent.tools.tables.engine import literal

WINDOW = "OVER earlier"
TIMES = ("date", "timestamp", "clock")
_SECONDS_IN = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
_A_PERIOD = "|".join(
    [r"\d+", *(rf"\b{name}\b".lower() for names in (calendar.month_abbr, calendar.day_abbr) for name in names if name)]
)
_MOST_COMPARED = 3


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
        *others, last = self.name.split("_")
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


@dataclass(frozen=True)
class View:
    schema: Schema
    request: TableRequest

    @cached_property
    def name(self) -> str:
        return plain_name(self.schema.name)

    @cached_property
    def terms(self) -> dict[str, Term]:
        own = [self._own(column) for column in self.schema.columns if column.kind != "list"]
        own = [*self._without_runs([one for term in own for one in self._in_units(term)]), *self._products(own)]
        derived = self._of_neighbours(own) if self.request.compares_rows else self._of_times(own)
        named: dict[str, Term] = {}
        for term in [*own, *derived]:
            names = itertools.chain([term.name], (f"{term.name}_{number}" for number in itertools.count(2)))
            name = next(one for one in names if one not in named)
            named[name] = replace(term, name=name)
        return named

    @property
    def own_terms(self) -> list[Term]:
        return [term for term in self.terms.values() if not term.is_derived]

    @cached_property
    def groups(self) -> list[Term]:
        """The columns that the request puts after "per", "each" or "by"."""
        found = []
        for word, phrase in self.request.groupings:
            terms = [
                one for one in self._groupable if phrase[0] in stems(one.name) and (word != "by" or not one.is_amount)
            ]
            terms = [term for term in terms if term.kind != "date" or phrase[0] in stems("day date")]
            shared = {term.name: len(set(phrase) & set(stems(term.name))) for term in terms}
            best = [name for name, count in shared.items() if count == max(shared.values())]
            found += best * (len(best) == 1)
        return [self.terms[name] for name in dict.fromkeys(found)]

    @cached_property
    def group(self) -> Term | None:
        """The first of those, or else the one whose kinds it compares."""
        if self.groups:
            return self.groups[0]
        terms = self._groupable
        named = [one for one in terms if one.kind == "text" and one.is_category and self.request.names(one.column.name)]
        is_compared = self.request.may_group and self.request.statistics and not self.request.ranks and len(named) == 1
        return named[0] if is_compared and not any(map(self.request.words.mentions, named[0].values)) else None

    @cached_property
    def months(self) -> list[int]:
        """Those that the request names, unless the table has them as text or in a column's name."""
        held = {
            word for one in self.schema.columns for word in plain_name(" ".join([one.name, *one.values])).split("_")
        }
        return [month for month in self.request.months if calendar.month_name[month].lower() not in held]

    def has_numbers(self, column: Column) -> bool:
        """Whether those in its texts are columns of their own."""
        return any(one.origin == column.name for one in self.schema.columns)

    def text(self) -> str:
        return "\n".join([f"Table {self.name}:", *(term.line() for term in self.terms.values())])

    @property
    def _groupable(self) -> list[Term]:
        return [term for term in self.terms.values() if term.can_group and term.column.name != self.schema.order]

    def _own(self, column: Column) -> Term:
        owner = singular(column.table.rpartition(".")[2])
        is_vague = column.is_of_a_parent and set(stems(owner)).isdisjoint(stems(column.name))
        name = plain_name(f"{owner} " * is_vague + column.name)
        sql, values = "{0}", column.values
        if column.varies_in_case:
            sql, values = f"lower({sql})", [value.lower() for value in values]
        return Term(name, sql, column.kind, (column,), tuple(dict.fromkeys(values)), is_derived=False)

    def _in_units(self, term: Term) -> Iterator[Term]:
        """A column whose name has a unit is given in those that the request speaks of."""
        unit, stem = term.unit, re.sub(rf"(^|_){term.unit}(?=_|$)", "", term.name).strip("_") or "amount"
        is_a_minimum = unit == "min" and any(one.name.lower().endswith("max") for one in self.schema.columns)
        has_a_unit = unit and not is_a_minimum and not self._is_a_factor(term.column) and "_per_" not in term.name
        factors = {one: factor for one in self.request.units if has_a_unit and (factor := _factor(unit, one))}
        if not factors or 1 in factors.values():
            yield term
        for other, factor in factors.items():
            if factor != 1:
                yield term.derived(f"{stem}_{other}", _scaled("{x}", factor))

    def _products(self, own: list[Term]) -> Iterator[Term]:
        """Of "24 x 500 ml" or "30 x 40 cm". Two lengths make an area."""
        factors = [term for term in own if self._is_a_factor(term.column)]
        for first, second in zip(factors[::2], factors[1::2], strict=False):
            unit = second.name.rpartition("_")[2]
            power = 2 if dimensions_of(unit)[-1:] == ["length"] else 1
            wanted = next((one for one in self.request.units if _factor(unit, one)), unit)
            name = (
                f"{first.column.origin} {'area square' if power == 2 else 'total'} {wanted * bool(dimensions_of(unit))}"
            )
            sql = _scaled("{0} * {1}", (_factor(unit, wanted) or 1) ** power)
            yield Term(plain_name(name), sql, "number", (first.column, second.column))

    def _is_a_factor(self, column: Column) -> bool:
        origins = [one for one in self.schema.columns if one.name == column.origin != column.name]
        is_of_two = sum(one.origin == column.origin for one in self.schema.columns) == 2
        return is_of_two and any(
            re.search(r"\d ?[x\N{MULTIPLICATION SIGN}] ?\d", "".join(one.values)) for one in origins
        )

    def _without_runs(self, terms: list[Term]) -> Iterator[Term]:
        """Columns such as week_1 to week_9 become one, which is empty where any is, unless the request names some."""
        runs = defaultdict[str, list[Term]](list)
        for term in terms:
            runs[re.sub(_A_PERIOD, "", term.name.replace("_", " ")).strip()].append(term)
        for stem, run in runs.items():
            if len(run) < 3 or any(self.request.names(term.column.name) for term in run):
                yield from run
            else:
                tests = " AND ".join(f"{{{place}}} IS NOT NULL" for place in range(len(run)))
                name = plain_name(f"any {stem or 'period'}")
                yield Term(name, f"CASE WHEN {tests} THEN 1 END", "any", tuple(term.column for term in run))

    def _of_times(self, own: list[Term]) -> Iterator[Term]:
        times, request = [term for term in own if term.kind in ("date", "timestamp")], self.request
        for term in times:
            day = term.values[0][:10] if term.values else "2024-03-09"
            if request.is_about_years:
                yield term.derived(f"{term.name}_year", "CAST(EXTRACT(YEAR FROM {x}) AS INT)", "period", day[:4])
            if self.months:
                month = day[5:7].lstrip("0")
                yield term.derived(f"{term.name}_month", "CAST(EXTRACT(MONTH FROM {x}) AS INT)", "period", month)
            elif request.is_about_months or request.dated_months:
                yield term.derived(f"{term.name}_month", "left(CAST({x} AS TEXT), 7)", "text", day[:7])
            if term.kind == "timestamp" and (request.is_about_days or request.dates):
                yield term.derived(f"{term.name}_day", "CAST({x} AS DATE)", "date", day)
        if len(times) == 2 and request.is_about_a_duration:
            start, end = reversed(times) if self.schema.has_its_end_first else times
            unit = self._unit_of_time(start)
            sql = _time_between(start.kind, "{0}", "{1}", unit)
            yield Term(f"{unit}_from_{start.name}_to_{end.name}", sql, "number", (start.column, end.column))

    def _of_neighbours(self, own: list[Term]) -> Iterator[Term]:
        request, before = self.request, f"lag({{x}}) {WINDOW}"
        if not request.is_about_change:
            side, sql = ("next", f"lead({{x}}) {WINDOW}") if request.wants_the_row_after else ("previous", before)
            yield from (term.derived(f"{side}_{term.name}", sql, term.kind) for term in own)
            return
        amounts = [term for term in own if term.is_amount and term.column.name != self.schema.order]
        asked = [term for term in amounts if request.speaks_of(term.column.name)]
        times = [term for term in own if term.kind in TIMES and self.schema.order in ("", term.column.name)]
        times = times[: request.is_about_time_apart]
        for term in (asked or amounts * (not times))[:_MOST_COMPARED]:
            is_a_fall = request.is_about_a_fall
            name, sql = ("fall", f"{before} - {{x}}") if is_a_fall else ("change", f"{{x}} - {before}")
            if request.wants_change_in_percent:
                name, sql = f"percent_{name}", f"100.0 * ({sql}) / nullif({before}, 0)"
            yield term.derived(f"previous_{term.name}", before)
            yield term.derived(f"{name}_in_{term.name}", sql, "change")
        for term in times:
            unit = self._unit_of_time(term)
            yield term.derived(f"{unit}_since_previous", _time_between(term.kind, before, "{x}", unit), "change")

    def _unit_of_time(self, term: Term) -> str:
        spoken = re.findall(r"\b(?:days|hours|minutes|seconds)\b", self.request.text.lower())
        said = (
            unit for one in (*self.request.units, *spoken) for unit in _SECONDS_IN if factor_between(one, unit) == 1
        )
        return next(said, "days" if term.kind == "date" else "minutes")


def plain_name(name: str) -> str:
    """In lower case, since the model's keywords are in upper case."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.replace("%", " percent ").replace("#", " no "))
    return re.sub(r"^(?=\d|$)", "n", "_".join(re.findall(r"[^\W_]+", name.lower())))


def _factor(own: str, wanted: str) -> float | None:
    """In a column's name, "m" is a metre and no minute."""
    return factor_between("metre" if own == "m" else own, wanted)


def _scaled(sql: str, factor: float) -> str:
    return sql if factor == 1 else f"{sql} * {factor:.12g}" if factor > 1 else f"1.0 * {sql} / {1 / factor:.12g}"


def _time_between(kind: str, start: str, end: str, unit: str) -> str:
    if kind == "date" and unit == "days":
        return f"{end} - {start}"
    cast = "TIME" if kind == "clock" else "TIMESTAMP"
    start, end = (f"EXTRACT(EPOCH FROM CAST({one} AS {cast}))" for one in (start, end))
    return f"({end} - {start}) / {_SECONDS_IN[unit]}"
