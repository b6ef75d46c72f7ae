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

from auto_tool_agent.agent.strategies.queries.amounts import Amounts
from auto_tool_agent.agent.strategies.queries.sequence import terms_of_neighbours
from auto_tool_agent.agent.strategies.queries.terms import Term, plain_name, time_between, unit_of_time
from auto_tool_agent.guest.briefing.source import MOMENT, Column, Schema
from auto_tool_agent.intent.table_request import TableRequest
from auto_tool_agent.intent.words import stems
from auto_tool_agent.tools.aws import singular
from auto_tool_agent.tools.tables.engine import literal

_AN_AMOUNT = re.compile(r"\d[\d,]*( ?(-|to) ?\d+)? [a-z(]|\d\d?-\d\d?$")
_A_PERIOD = "|".join(
    [r"\d+", *(rf"\b{name}\b".lower() for names in (calendar.month_abbr, calendar.day_abbr) for name in names if name)]
)


@dataclass(frozen=True)
class View:
    schema: Schema
    request: TableRequest

    @cached_property
    def name(self) -> str:
        return plain_name(self.schema.name)

    @cached_property
    def amounts(self) -> Amounts:
        return Amounts(self.schema, self.request)

    @cached_property
    def terms(self) -> dict[str, Term]:
        own = [self._own(column) for column in self.schema.columns if column.kind != "list"]
        own = [term for term in own if term.column.name != MOMENT or self.request.compares_rows]
        in_units = [one for term in own for one in self.amounts.in_units(term)]
        own = self.amounts.without_factors([*self._without_runs(in_units), *self.amounts.made_of(own)])
        derived = (
            terms_of_neighbours(own, self.request, self.schema) if self.request.compares_rows else self._of_times(own)
        )
        named: dict[str, Term] = {}
        for term in [*own, *derived]:
            names = itertools.chain([term.name], (f"{term.name}_{number}" for number in itertools.count(2)))
            name = next(one for one in names if one not in named)
            named[name] = replace(term, name=name)
        return named

    @property
    def order(self) -> str:
        """The column by which rows follow each other, where that matters."""
        return self.schema.order * self.request.compares_rows

    @property
    def own_terms(self) -> list[Term]:
        return [term for term in self.terms.values() if not term.is_derived]

    @cached_property
    def named(self) -> list[str]:
        """The real columns that the request names."""
        return self.request.wording.named_among([column.origin or column.name for column in self.schema.columns])

    @cached_property
    def groups(self) -> list[Term]:
        """The columns that the request puts after "per", "each" or "by"."""
        found = []
        for word, whole in self.request.groupings:
            phrase = self._from_its_noun(whole) if word != "by" else whole[:2]
            is_a_period = phrase[0] in stems("day date month year")
            terms = [
                term
                for term in self._groupable
                if phrase[0] in stems(term.name) and (word != "by" or not term.is_amount)
                if is_a_period or not (term.kind == "date" or term.is_derived)
            ]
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
        named = [one for one in terms if one.kind == "text" and one.is_category and one.column.name in self.named]
        named = [one for one in named if not one.is_yes_or_no]  # "the insured ones" picks some
        is_compared = self.request.may_group and self.request.statistics and not self.request.ranks and len(named) == 1
        return named[0] if is_compared and not any(map(self.request.wording.words.mentions, named[0].values)) else None

    @cached_property
    def series(self) -> list[Term]:
        """The columns that tell sequences apart: those that the times need, and those that the request speaks of.

        One meter may be read by several people, so a column that only rises needs no more.
        """
        request, compared = self.request, [term.column for term in self.terms.values() if term.compares_rows]
        if request.comparison == "running total":
            return []
        texts = [term for term in self._groupable if (term.is_own_text or term.is_label) and term.column.repeats]
        may_be_many = request.is_about_change and not any(column.only_rises for column in compared)
        spoken_of = [
            term
            for term in texts
            if request.wording.keeps_to(term.column.name)
            or (may_be_many and request.wording.asks_about(term.column.name))
            if term.column not in compared or not request.is_about_change
        ]
        return [term for term in self.own_terms if term.column.name in self.schema.series or term in spoken_of]

    @cached_property
    def months(self) -> list[int]:
        """Those that the request names, unless the table has them as text or in a column's name."""
        held = {
            word for one in self.schema.columns for word in plain_name(" ".join([one.name, *one.values])).split("_")
        }
        return [month for month in self.request.given.months if calendar.month_name[month].lower() not in held]

    @property
    def span_of_months(self) -> list[str]:
        """Where there are no dates, the months may be texts, which have conditions of their own."""
        has_dates = any(column.kind in ("date", "timestamp") for column in self.schema.columns)
        return self.request.given.span_of_months * has_dates

    @property
    def counts_contents(self) -> bool:
        """Whether it asks how many there are of something else than what the rows are."""
        rows = stems(" ".join([self.name, *(term.name for term in self.own_terms if term.is_label)]))
        return bool(self.request.counted) and set(rows).isdisjoint(stems(" ".join(self.request.counted)))

    @property
    def has_unread_numbers(self) -> bool:
        """Whether a column of text holds amounts that are in no column of numbers."""
        texts = [term.column for term in self.own_terms if term.is_own_text and not self.has_numbers(term.column)]
        has_some = any(_AN_AMOUNT.match("".join(column.values[:1])) for column in texts)
        return has_some or any(column.kind == "list" for column in self.schema.columns)

    def has_numbers(self, column: Column) -> bool:
        """Whether those in its texts are columns of their own."""
        return any(one.origin == column.name for one in self.schema.columns)

    def text(self) -> str:
        return "\n".join([f"Table {self.name}:", *(term.line() for term in self.terms.values())])

    @property
    def _groupable(self) -> list[Term]:
        return [term for term in self.terms.values() if term.can_group and term.column.name != self.order]

    def _from_its_noun(self, phrase: list[str]) -> list[str]:
        """In "each pub quiz team", the words of the table's name only lead up to it."""
        names = set(stems(" ".join(term.name for term in self._groupable)))
        rest = list(itertools.dropwhile(lambda word: word in stems(self.name) and word not in names, phrase))
        return (rest if rest and rest[0] in names and rest != phrase else phrase)[:2]

    def _own(self, column: Column) -> Term:
        owner = singular(column.table.rpartition(".")[2])
        is_vague = column.is_of_a_parent and set(stems(owner)).isdisjoint(stems(column.name))
        name = plain_name(f"{owner} " * is_vague + column.name)
        term = Term(name, "{0}", column.kind, (column,), tuple(column.values), is_derived=False)
        if term.is_yes_or_no and len(term.values) > 2:
            return replace(term, sql="lower(left({0}, 1))", values=("y", "n"))
        if column.varies_in_case:
            return replace(term, sql="lower({0})", values=tuple(dict.fromkeys(map(str.lower, term.values))))
        return term

    def _without_runs(self, terms: list[Term]) -> Iterator[Term]:
        """Columns such as week_1 to week_9 become one, which is empty where any is, unless the request names some."""
        runs = defaultdict[str, list[Term]](list)
        for term in terms:
            runs[re.sub(_A_PERIOD, "", term.name.replace("_", " ")).strip()].append(term)
        for stem, run in runs.items():
            if len(run) < 3 or any(self.request.wording.names(term.column.name) for term in run):
                yield from run
            else:
                tests = " AND ".join(_is_filled(place, term.column) for place, term in enumerate(run))
                name = plain_name(f"any {stem or 'period'}")
                yield Term(name, f"CASE WHEN {tests} THEN 1 END", "any", tuple(term.column for term in run))

    def _of_times(self, own: list[Term]) -> Iterator[Term]:
        times, request = [term for term in own if term.kind in ("date", "timestamp")], self.request
        for term in times:
            day = term.values[0][:10] if term.values else "2024-03-09"
            if request.is_about_years:
                yield term.derived(f"{term.name}_year", "CAST(EXTRACT(YEAR FROM {x}) AS INT)", "period", day[:4])
            if self.months or any(map(str.isdigit, self.span_of_months)):
                month = day[5:7].lstrip("0")
                yield term.derived(f"{term.name}_month", "CAST(EXTRACT(MONTH FROM {x}) AS INT)", "period", month)
            elif request.is_about_months or request.given.dated_months or self.span_of_months:
                yield term.derived(f"{term.name}_month", "left(CAST({x} AS TEXT), 7)", "text", day[:7])
            if term.kind == "timestamp" and (request.is_about_days or request.given.dates):
                yield term.derived(f"{term.name}_day", "CAST({x} AS DATE)", "date", day)
        if len(times) == 2 and request.is_about_a_duration:
            start, end = reversed(times) if self.schema.has_its_end_first else times
            unit = unit_of_time(request, start)
            sql = time_between(start.kind, "{0}", "{1}", unit)
            yield Term(f"{unit}_from_{start.name}_to_{end.name}", sql, "number", (start.column, end.column))


def _is_filled(place: int, column: Column) -> str:
    marks = ", ".join(map(literal, column.marks)).replace("{", "{{").replace("}", "}}")
    return f"{{{place}}} NOT IN ({marks})" if marks else f"{{{place}}} IS NOT NULL"
