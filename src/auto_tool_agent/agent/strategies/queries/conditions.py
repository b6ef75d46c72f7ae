"""The conditions that a request gives ground for. A small model that is offered any other will use it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from auto_tool_agent.agent.strategies.queries.sequence import transition_in
from auto_tool_agent.agent.strategies.queries.terms import TIMES, Term
from auto_tool_agent.agent.strategies.queries.view import View
from auto_tool_agent.intent.words import stems
from auto_tool_agent.tools.quantities import factor_between
from auto_tool_agent.tools.tables.engine import literal

_SIGNS = ("=", "!=", ">", ">=", "<", "<=")
_STRETCHES = {
    ">=": r"(from|since|starting (at|with|in)) {0}(?! to the)|{0} (on\b(?! \w)|onwards?|(to|through|until) (?!the))",
    ">": "after (the )?{0}",
    "<=": r"\b(to|until|through) {0}",
}
_BY_CHANCE = r"\b(per|each|every|how|an?(?= (day|week|month|year))) {0}\b|\b{0} (average|total|mean|median|deviation)\b"
_FAR = 20
_NEAR = 6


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
        if len(asked := self._asked_with_gaps) > 1 and request.joins_columns and len(self._lacked) != 1:
            join = " AND " if request.lacks_them_all else " OR "
            return [f"({join.join(f'{term.name} IS NULL' for term in asked)})"]
        if request.speaks_of_two:
            join = " AND " if request.lacks_them_all else " OR "
            pairs = itertools.combinations([term for term in own if term.column.has_gaps], 2)
            return [f"({one.name} IS NULL{join}{other.name} IS NULL)" for one, other in pairs]
        if self._lacked:
            nearest = min(self._lacked, key=lambda term: request.wording.distance_to_a_denial(term.column.name))
            asked = [nearest] if request.wording.names(nearest.column.name) else self._lacked
        is_sure = bool(self._lacked) or any(request.wording.names(term.column.name) for term in asked)
        terms = [
            term
            for term in own
            if term.kind == "any" or term.column.has_gaps or (request.wording.speaks_of(term.name) and not asked)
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
        return [
            value for value in term.values if is_offered and self.view.request.wording.gives(term.column.name, value)
        ]

    def orders(self, term: Term) -> bool:
        """Whether its values are named as the ends of a stretch of rows, or as the two sides of a change."""
        is_a_transition = self.view.request.is_about_change and transition_in(self.view.request, term.values)
        return bool(is_a_transition or self._stretches(term))

    def may_mean(self, term: Term, value: str) -> bool:
        """Whether the request may well mean a value without naming it, as "women" means F."""
        request = self.view.request
        if term.name in ("sex", "gender"):
            return request.speaks_of_a_sex or value in self.named_values(term)
        is_alike = request.wording.resembles(value) and not all(map(request.wording.resembles, term.values))
        return (
            value in self.named_values(term)
            or is_alike
            or (term.is_yes_or_no and request.wording.speaks_of(term.column.name))
        )

    @cached_property
    def _asked_with_gaps(self) -> list[Term]:
        """Not one that a number of the request's may be about."""
        terms = [
            term for term in self._terms if term.column.has_gaps and not term.is_derived and term is not self.view.group
        ]
        asked = [
            term
            for term in terms
            if self.view.request.wording.speaks_of(term.column.name) and not self.named_values(term)
        ]
        return [term for term in asked if not (self.thresholds and term.is_amount)] or asked

    @cached_property
    def _lacked(self) -> list[Term]:
        """Those that stand near a word such as "no" or "blank"."""
        distance = self.view.request.wording.distance_to_a_denial
        return [term for term in self._asked_with_gaps if distance(term.column.name) <= _NEAR]

    @cached_property
    def _terms(self) -> list[Term]:
        return list(self.view.terms.values())

    def _of_texts(self) -> Iterator[Condition]:
        request, columns = self.view.request, {stem for term in self._terms for stem in stems(term.name)}
        holders: dict[tuple[str, ...], list[Term]] = {}
        for term in self._terms:
            holders.setdefault(tuple(self.named_values(term)), []).append(term)
        for values, terms in holders.items():
            if stretches := self._stretches(terms[0]):
                yield from (Condition([test]) for test in stretches)
            elif values and not self.orders(terms[0]):
                joins = {"=": " OR ", "!=": " AND "} if request.excludes else {"=": " OR "}
                joins = {"!=": " AND "} if all(map(request.wording.rules_out, values)) else joins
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

    def _stretches(self, term: Term) -> list[str]:
        request = self.view.request
        return [
            f"{term.name} {sign} {literal(value)}"
            for value in self.named_values(term)
            for sign, pattern in _STRETCHES.items()
            if request.is_about_change and not term.is_category
            if re.search(pattern.format(re.escape(value)), request.text, re.I)
        ]

    def _of_numbers(self) -> Iterator[Condition]:
        numeric = [term for term in self._terms if term.kind in ("number", "change", "period")]
        compared = [
            term.column for term in numeric if term.compares_rows and self.view.request.comparison != "neighbour"
        ]
        numeric = [one for one in numeric if one.kind == "change" or not (one.compares_rows or one.column in compared)]
        signs = (">", ">=") if self.view.request.comparison == "running total" else _SIGNS
        for figure in self.thresholds:
            terms, said = self._bound_by(figure, numeric), self.view.request.given.signs_for(figure)
            terms = [term for term in terms if term.name.endswith("_margin")] or terms
            ranges = [(low.name, high.name) for low, high in itertools.pairwise(terms) if "_low" in low.name]
            if ranges and not (said or self.view.request.compares):  # "2 to 4 players" takes 3
                yield Condition([f"({low} <= {figure} AND {high} >= {figure})" for low, high in ranges])
            else:
                allowed = [sign for sign in signs if sign in said] or signs
                yield Condition([f"{term.name} {sign} {figure}" for term in terms for sign in allowed])
        for term in (one for one in numeric if one.is_category):
            if ordinal := self.view.request.wording.ordinal_before(term.column.name):
                yield Condition([f"{term.name} = {ordinal}"])
        months = [term for term in numeric if term.kind == "period" and term.name.endswith("_month")]
        for month in self.view.months:
            of_months = _SIGNS if self.view.request.has_a_range else ("=", "!=")
            yield Condition([f"{term.name} {sign} {month}" for term in months for sign in of_months])

    def _bound_by(self, figure: str, terms: list[Term]) -> list[Term]:
        """Those in its unit, if there are any. Else those that it could be about, for all that the request says."""
        view, unit = self.view, self.view.request.given.unit_after(figure)
        is_a_year = bool(re.fullmatch(r"(19|20)\d\d", figure))
        terms = [term for term in terms if term.kind != "period" or (is_a_year and term.name.endswith("_year"))]
        terms = [term for term in terms if not term.is_label or is_a_year or view.request.wording.speaks_of(term.name)]
        terms = [term for term in terms if term.is_derived or abs(float(figure)) <= _FAR * term.column.largest]
        if in_unit := [
            one for one in terms if factor_between(one.unit, unit) == 1 or (unit == "%" and "percent" in one.name)
        ]:
            return in_unit
        is_an_age = factor_between(unit, "days") or factor_between(unit, "years")
        if stems(unit) == stems(view.name) or (is_an_age and any(term.kind in TIMES for term in self._terms)):
            return [
                term for term in terms if view.request.wording.speaks_of(term.name) and term.kind != "period"
            ] * bool(is_an_age)
        return terms

    def _of_dates(self) -> Iterator[Condition]:
        dates = [term for term in self._terms if term.kind == "date" and not term.compares_rows]
        months = [term for term in self._terms if term.is_derived and term.name.endswith("_month")]
        for month in self.view.request.given.dated_months:
            yield Condition([f"{term.name} {sign} '{month}'" for term in months for sign in _SIGNS])
        for sign, month in zip((">=", "<="), self.view.span_of_months, strict=False):
            yield Condition([f"{term.name} {sign} {month}" for term in months])
        for date in self.view.request.given.dates:
            yield Condition([f"{term.name} {sign} '{date}'" for term in dates for sign in _SIGNS])

    def _of_flags(self) -> Iterator[Condition]:
        request = self.view.request
        for term in self._terms:
            is_named = request.wording.names(re.sub(r"^(is|has)_", "", term.name))
            if term.kind == "boolean" and term is not self.view.group and not term.is_derived:
                yield Condition([f"{term.name} = TRUE", f"{term.name} = FALSE"], is_named)
            elif term.is_yes_or_no and is_named and term is not self.view.group and term not in self._lacked:
                yield Condition([f"{term.name} = {literal(value)}" for value in term.values])

    def _of_gaps(self) -> Iterator[Condition]:
        request, asked = self.view.request, self._asked_with_gaps
        if request.may_be_about_gaps and self.gaps:
            known = {stem for term in self._terms for stem in stems(" ".join([term.name, *term.values]))}
            could_be_a_value = not (asked or known.isdisjoint(request.lacking))  # as "no stock" is 0
            is_sure = request.is_about_gaps or (self._lacked and not (request.ranks or request.statistics))
            yield Condition(self.gaps, is_required=bool(is_sure) and not could_be_a_value)
            held = [
                term
                for term in asked
                if request.wording.has_a(term.column.name) and term.name not in " ".join(self.gaps)
            ]
            yield from (Condition([f"{term.name} IS NOT NULL"]) for term in held if not term.is_amount)
        elif request.speaks_of_having and asked and not (request.statistics or request.compares_rows):
            filled = [f"{term.name} IS NOT NULL" for term in asked]
            if len(filled) > 1 and request.joins_columns:
                yield Condition([f"({' AND '.join(filled)})"])
            else:
                is_counted = request.wants_a_count or request.wants_a_share
                yield Condition(filled, is_counted and any(request.wording.has_a(term.column.name) for term in asked))

    def _of_comparisons(self) -> Iterator[Condition]:
        """With no number of the request's: to the row before, to a statistic, to another column or to zero."""
        view, request = self.view, self.view.request
        amounts = [term.name for term in self._terms if term.is_amount and not term.compares_rows]
        if request.compares_rows:
            yield from self._of_changes(amounts) if request.is_about_change else ()
        elif request.is_against_a_statistic:
            figures = [
                (name, f"(SELECT {one}({name}) FROM {view.name})") for name in amounts for one in request.statistics
            ]
            yield Condition([f"{name} {sign} {figure}" for name, figure in figures for sign in _SIGNS[2:]])
        elif not self.thresholds:
            pairs = [*itertools.permutations(amounts, 2)] * request.compares
            is_of_zero = request.speaks_of_zero or (request.may_mean_zero and not request.statistics)
            pairs += [(name, "0") for name in amounts if not view.terms[name].columns[1:]] * is_of_zero
            if pairs:
                yield Condition([f"{one} {sign} {other}" for one, other in pairs for sign in _SIGNS], False)

    def _of_changes(self, amounts: list[str]) -> Iterator[Condition]:
        request, terms = self.view.request, self.view.terms
        for text in (term for term in self.view.own_terms if term.is_own_text and f"previous_{term.name}" in terms):
            if pair := transition_in(request, text.values):
                yield Condition([f"(previous_{text.name} = {literal(pair[0])} AND {text.name} = {literal(pair[1])})"])
            else:
                yield Condition(
                    [f"{text.name} {'=' if request.sequence.wants_it_the_same else '!='} previous_{text.name}"]
                )
        changes = [term.name for term in self._terms if term.kind == "change" and term.column.kind == "number"]
        if changes and request.picks_by_direction:
            pairs = [(name, f"previous_{name}") for name in amounts if f"previous_{name}" in terms]
            pairs += [(name, "0") for name in changes]
            tests = [f"{one} {sign} {other}" for one, other in pairs for sign in _SIGNS]
            if (
                not request.excludes_a_change
            ):  # the model takes a fall for a negative number, though that column's is not
                tests = [test for test in tests if not re.search(r"fall_in_\w+ <", test)]
            yield Condition(tests, is_required=not request.says_each or request.wants_a_count)

    def _guessed(self) -> Iterator[Condition]:
        """A value that the request may mean by another word, or that lies in rows which were not sampled."""
        request = self.view.request
        flags = " ".join(test for condition in self._of_flags() for test in condition.wordings)
        free = [term for term in self._terms if term.is_own_text and f"{term.name} = " not in flags]
        free = [term for term in free if term is not self.view.group and not self.named_values(term)]
        said = " ".join(
            [self.view.name, *self.view.terms, *(one for term in self._terms for one in self.named_values(term))]
        )
        categories = [term for term in free if term.is_category and request.wording.has_more_than(said)]
        tests = [f"{term.name} = {literal(value)}" for term in categories for value in term.values]
        tests += [f"{term.name} = {literal(name)}" for term in free for name in self.unknown_names]
        if (tests or request.may_be_about_gaps) and (self.unknown_names or not request.compares_rows):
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
            view.schema.arguments,
            *(word for one in view.schema.columns if one.origin for word in one.labels),
        ]
        return [
            name
            for name in view.request.given.proper_names
            if set(stems(" ".join(said))).isdisjoint(stems(f"{name} {name.removesuffix('s')}"))
        ]
