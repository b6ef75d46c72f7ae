"""The conditions that a request gives ground for. A small model that is offered any other will use it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from auto_tool_agent.agent.strategies.queries.view import TIMES, Term, View
from auto_tool_agent.intent.words import stems
from auto_tool_agent.tools.quantities import factor_between
from auto_tool_agent.tools.tables.engine import literal

_SIGNS = ("=", "!=", ">", ">=", "<", "<=")
_STRETCHES = {
    ">=": r"(from|since|starting (at|with|in)) {0}(?! to the)|{0} (on\b(?! \w)|onwards?)",
    ">": "after {0}",
    "<=": "(up to|until|through|from .* to) {0}",
}
_BY_CHANCE = r"\b(per|each|every|how|an?(?= (day|week|month|year))) {0}\b|\b{0} (average|total|mean|median|deviation)\b"
_FAR = 20
_YES_OR_NO = ("y", "n", "yes", "no")


@dataclass(frozen=True)
class Condition:
    wordings: list[str]
    """The model chooses one."""
    is_required: bool = True


@dataclass(frozen=True)
class Grounds:
    view: View

    @cached_property
    def conditions(self) -> list[Condition]:
        found = [*self._of_texts(), *self._of_numbers(), *self._of_dates(), *self._of_flags(), *self._of_gaps()]
        return [*found, *self._of_comparisons(), *self._guessed()]

    @cached_property
    def gaps(self) -> list[str]:
        """The ways to say that something is missing."""
        request = self.view.request
        own = [
            term for term in self._terms if (term.kind == "any" or not term.is_derived) and term is not self.view.group
        ]
        if len(asked := self._asked_with_gaps) > 1 and request.joins_columns:
            join = " AND " if request.lacks_them_all else " OR "
            return [f"({join.join(f'{term.name} IS NULL' for term in asked)})"]
        if request.speaks_of_two:
            join = " AND " if request.lacks_them_all else " OR "
            pairs = itertools.combinations([term for term in own if term.column.has_gaps], 2)
            return [f"({one.name} IS NULL{join}{other.name} IS NULL)" for one, other in pairs]
        is_sure = any(request.names(term.column.name) for term in asked)
        terms = [
            term
            for term in own
            if term.kind == "any" or term.column.has_gaps or (request.speaks_of(term.name) and not is_sure)
        ]
        return [f"{term.name} IS NULL" for term in (asked if is_sure else terms)]

    @cached_property
    def thresholds(self) -> list[str]:
        """The request's numbers that are no limit, and no part of a column's name or of a text."""
        request = self.view.request
        texts = [value for term in self._terms for value in self.named_values(term)]
        spoken_for = {*stems(" ".join([*texts, *(term.column.name for term in self._terms)])), *request.limits}
        return [figure for figure in request.figures if figure not in spoken_for]

    def named_values(self, term: Term) -> list[str]:
        """Not those of a text such as "12 months", whose number is a column of its own."""
        is_offered = term.is_own_text and not self.view.has_numbers(term.column)
        return [value for value in term.values if is_offered and self.view.request.words.mentions(value)]

    def may_mean(self, term: Term, value: str) -> bool:
        """Whether the request may well mean a value without naming it, as "women" means F."""
        request, is_a_flag = self.view.request, all(one.lower() in _YES_OR_NO for one in term.values)
        if term.name in ("sex", "gender"):
            return request.speaks_of_a_sex
        is_alike = request.resembles(value) and not all(map(request.resembles, term.values))
        return value in self.named_values(term) or is_alike or (is_a_flag and request.speaks_of(term.column.name))

    @cached_property
    def _asked_with_gaps(self) -> list[Term]:
        """Not one that a number of the request's may be about."""
        terms = [
            term for term in self._terms if term.column.has_gaps and not term.is_derived and term is not self.view.group
        ]
        asked = [
            term for term in terms if self.view.request.speaks_of(term.column.name) and not self.named_values(term)
        ]
        return [term for term in asked if not (self.thresholds and term.is_amount)] or asked

    @cached_property
    def _terms(self) -> list[Term]:
        return list(self.view.terms.values())

    def _of_texts(self) -> Iterator[Condition]:
        request, columns = self.view.request, {stem for term in self._terms for stem in stems(term.name)}
        holders: dict[tuple[str, ...], list[Term]] = {}
        for term in self._terms:
            holders.setdefault(tuple(self.named_values(term)), []).append(term)
        for values, terms in holders.items():
            stretches = [
                (sign, value)
                for value in values * request.compares_rows
                for sign, pattern in _STRETCHES.items()
                if re.search(pattern.format(re.escape(value)), request.text, re.I) and not terms[0].is_category
            ]
            if stretches and request.is_about_change:
                yield from (Condition([f"{terms[0].name} {sign} {literal(value)}"]) for sign, value in stretches)
            elif values:
                joins = {"=": " OR ", "!=": " AND "} if request.excludes else {"=": " OR "}
                tests = [
                    (join, [f"{term.name} {sign} {literal(one)}" for one in values])
                    for term in terms
                    for sign, join in joins.items()
                ]
                is_by_chance = all(
                    columns.issuperset(stems(one)) or re.search(_BY_CHANCE.format(re.escape(one)), request.text)
                    for one in values
                )
                yield Condition(
                    [f"({join.join(parts)})" if parts[1:] else parts[0] for join, parts in tests], not is_by_chance
                )

    def _of_numbers(self) -> Iterator[Condition]:
        numeric = [term for term in self._terms if term.kind in ("number", "change", "period")]
        compared = [term.column for term in numeric if term.compares_rows and self.view.request.is_about_change]
        numeric = [one for one in numeric if one.kind == "change" or not (one.compares_rows or one.column in compared)]
        for figure in self.thresholds:
            yield Condition(
                [f"{term.name} {sign} {figure}" for term in self._bound_by(figure, numeric) for sign in _SIGNS]
            )
        months = [term for term in numeric if term.kind == "period" and term.name.endswith("_month")]
        for month in self.view.months:
            signs = _SIGNS if self.view.request.has_a_range else ("=", "!=")
            yield Condition([f"{term.name} {sign} {month}" for term in months for sign in signs])

    def _bound_by(self, figure: str, terms: list[Term]) -> list[Term]:
        """Those in its unit, if there are any. Else those that it could be about, for all that the request says."""
        view, unit = self.view, self.view.request.unit_after(figure)
        is_a_year = bool(re.fullmatch(r"(19|20)\d\d", figure))
        terms = [term for term in terms if term.kind != "period" or (is_a_year and term.name.endswith("_year"))]
        terms = [term for term in terms if term.is_derived or abs(float(figure)) <= _FAR * term.column.largest]
        if in_unit := [term for term in terms if factor_between(term.unit, unit) == 1]:
            return in_unit
        is_an_age = factor_between(unit, "days") or factor_between(unit, "years")
        if stems(unit) == stems(view.name) or (is_an_age and any(term.kind in TIMES for term in self._terms)):
            return [term for term in terms if view.request.speaks_of(term.name) and term.kind != "period"] * bool(
                is_an_age
            )
        return terms

    def _of_dates(self) -> Iterator[Condition]:
        dates = [term for term in self._terms if term.kind == "date" and not term.compares_rows]
        months = [term for term in self._terms if term.is_derived and term.name.endswith("_month")]
        for month in self.view.request.dated_months:
            yield Condition([f"{term.name} {sign} '{month}'" for term in months for sign in _SIGNS])
        for date in self.view.request.dates:
            yield Condition([f"{term.name} {sign} '{date}'" for term in dates for sign in _SIGNS])

    def _of_flags(self) -> Iterator[Condition]:
        request = self.view.request
        for term in self._terms:
            if term.kind == "boolean" and term is not self.view.group and not term.is_derived:
                is_named = request.names(re.sub(r"^(is|has)_", "", term.name))
                yield Condition([f"{term.name} = TRUE", f"{term.name} = FALSE"], is_named)

    def _of_gaps(self) -> Iterator[Condition]:
        request, filled = self.view.request, [f"{term.name} IS NOT NULL" for term in self._asked_with_gaps]
        if request.may_be_about_gaps and self.gaps:
            known = {stem for term in self._terms for stem in stems(" ".join([term.name, *term.values]))}
            could_be_a_value = not (self._asked_with_gaps or known.isdisjoint(request.lacking))  # as "no stock" is 0
            yield Condition(self.gaps, is_required=request.is_about_gaps and not could_be_a_value)
        elif request.speaks_of_having and filled and not (request.statistics or request.compares_rows):
            are_all_meant = len(filled) > 1 and request.joins_columns
            yield Condition([f"({' AND '.join(filled)})"] if are_all_meant else filled, is_required=are_all_meant)

    def _of_comparisons(self) -> Iterator[Condition]:
        """With no number of the request's: to the row before, to a statistic, to another column or to zero."""
        view, request = self.view, self.view.request
        amounts = [term.name for term in self._terms if term.is_amount and not term.compares_rows]
        if request.compares_rows:
            changes = [term.name for term in self._terms if term.kind == "change" and term.column.kind == "number"]
            if changes and request.picks_by_direction:
                before = [(name, f"previous_{name}") for name in amounts if f"previous_{name}" in view.terms]
                tests = [
                    f"{one} {sign} {other}"
                    for one, other in [*before, *((name, "0") for name in changes)]
                    for sign in _SIGNS
                ]
                yield Condition(tests, is_required=not request.groupings or request.wants_a_count)
        elif request.is_against_a_statistic:
            figures = [
                (name, f"(SELECT {one}({name}) FROM {view.name})") for name in amounts for one in request.statistics
            ]
            yield Condition([f"{name} {sign} {figure}" for name, figure in figures for sign in _SIGNS[2:]])
        elif not self.thresholds:
            pairs = [*itertools.permutations(amounts, 2)] * request.compares
            is_of_zero = request.speaks_of_zero or (request.may_mean_zero and not request.statistics)
            pairs += [(name, "0") for name in amounts] * is_of_zero
            if pairs:
                yield Condition([f"{one} {sign} {other}" for one, other in pairs for sign in _SIGNS], False)

    def _guessed(self) -> Iterator[Condition]:
        """A value that the request may mean by another word, or that lies in rows which were not sampled."""
        request = self.view.request
        free = [term for term in self._terms if term.is_own_text]
        free = [term for term in free if term is not self.view.group and not self.named_values(term)]
        tests = [f"{term.name} = {literal(value)}" for term in free if term.is_category for value in term.values]
        tests += [f"{term.name} = {literal(name)}" for term in free for name in self.unknown_names]
        if tests and (self.unknown_names or not request.compares_rows):
            yield Condition([*tests, *self.idle_tests], is_required=False)

    @cached_property
    def idle_tests(self) -> list[str]:
        """A model that has written WHERE from habit needs a way out. These are left out again."""
        real = [test for condition in self._of_gaps() for test in condition.wordings]
        return [test for term in self._terms if (test := f"{term.name} IS NOT NULL") not in real]

    @cached_property
    def unknown_names(self) -> list[str]:
        """The request's proper names that are no column, value, month or unit."""
        view = self.view
        said = [
            *(one for term in self._terms for one in (term.name, term.column.name, *self.named_values(term))),
            view.name,
        ]
        return [
            name
            for name in view.request.proper_names
            if set(stems(" ".join(said))).isdisjoint(stems(f"{name} {name.removesuffix('s')}"))
        ]
