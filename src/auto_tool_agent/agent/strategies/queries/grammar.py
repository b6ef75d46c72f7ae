"""The queries that the model may write, in llama.cpp's GBNF: only the shapes that the request's words leave open."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from auto_tool_agent.agent.strategies.queries.conditions import Condition, Grounds
from auto_tool_agent.agent.strategies.queries.query import names_in
from auto_tool_agent.agent.strategies.queries.terms import TIMES, Term
from auto_tool_agent.agent.strategies.queries.view import View
from auto_tool_agent.intent.words import stems
from auto_tool_agent.tools.aws import singular
from auto_tool_agent.tools.quantities import dimensions_of, factor_between

_MOST_PAIRED, _MOST_CHARACTERS = 6, 30_000
_TAKES_THE_LARGER_AWAY = re.compile(r"_(part|low)\w* - \w+_(whole|high)")


@dataclass(frozen=True)
class Grammar:
    grounds: Grounds

    @property
    def view(self) -> View:
        return self.grounds.view

    @cached_property
    def text(self) -> str:
        """Empty if the table has nothing that the request could be about, such as a number to take the mean of."""
        queries = _any(self._queries())
        if not (queries and all(one.wordings for one in self.grounds.conditions)):
            return ""
        rules = {"root": f'"SELECT " {queries}', "figure": _one_of(self._figures)}
        rules |= {f"test{place}": _one_of(one.wordings) for place, one in enumerate(self._conditions)}
        text = "".join(f"{name} ::= {rule}\n" for name, rule in rules.items() if rule)
        return text * (len(text) <= _MOST_CHARACTERS)

    @cached_property
    def _terms(self) -> list[Term]:
        return [term for term in self.view.terms.values() if term.kind != "any"]

    @cached_property
    def _conditions(self) -> list[Condition]:
        """What a percentage counts by is one of them, so none is required beside it."""
        conditions = self.grounds.conditions
        if not self.view.request.wants_a_share:
            return conditions
        if self._counted:
            return [one for one in conditions if one.wordings != self._counted]
        return [Condition(one.wordings, is_required=False) for one in conditions]

    @cached_property
    def _counted(self) -> list[str]:
        """What a percentage counts, where that is surely whether something is filled in."""
        required = (one.wordings for one in self.grounds.conditions if one.is_required)
        return next((tests for tests in required if all(test.rstrip(")").endswith(" NULL") for test in tests)), [])

    def _queries(self) -> Iterator[str]:
        view, request = self.view, self.view.request
        source = _text(f" FROM {view.name}") + _where(self._conditions)
        ranks = request.ranks or request.wants_an_order
        if request.comparison == "neighbour":
            yield f"{_one_of(term.name for term in self._terms if term.compares_rows)} {source}"
            return
        if request.comparison == "running total":
            yield f"{_one_of(term.name for term in self._terms if not term.is_amount or term.is_label)} {source}"
            return
        if self._figures:
            figures = 'figure (", " figure){0,2}' if request.wants_several else "figure"
            order = (f' (" ORDER BY " figure {self._limit})' + "?" * (not request.wants_an_order)) * ranks
            groups = [view.group] if view.group else self._possible_groups
            if not view.group and not (
                request.asks_which and (ranks or not (request.statistics or request.wants_a_sum))
            ):
                yield f"{figures} {source}"
            for group in groups if view.group or ranks or request.may_group else ():
                start, end = _text(f"{group.name}, "), f"{source} {_text(f' GROUP BY {group.name}')}"
                yield f"{start} {figures} {end}{order}"
                if ranks and not view.group:
                    yield f'({_text(group.name)} | figure) {end} " ORDER BY " figure {self._limit}'
        ranks_by_gaps = request.ranks and request.is_about_gaps and request.may_want_a_count and self._possible_groups
        if request.may_want_rows and not (ranks_by_gaps or (view.group and self._figures and not request.asks_which)):
            changes = [term for term in self._terms if term.kind == "change"]
            compared = [term.column for term in changes if term.column.kind == "number"]
            item = _one_of([*(term.name for term in self._terms if term.column not in compared), *self._values])
            keys = [term.name for term in self._terms if term.kind != "text" or not request.ranks]
            order = f' " ORDER BY " {_one_of(self._values if changes else [*keys, *self._values])} {self._limit}'
            is_ranked = request.ranks and not (view.group or request.says_each)
            more = f'(", " {_one_of(self._values)})?' if changes else f'(", " {item}){{0,4}}'
            if keys:
                yield f"{item} {more} {source}" + (order if is_ranked else f" ({order})?" * ranks)

    @property
    def _possible_groups(self) -> list[Term]:
        """The request must speak of one, unless it surely has one. A group also changes which row came before."""
        request = self.view.request
        has_one = (request.says_each or request.ranks or request.groupings) and not request.compares_rows
        tested = {name for one in self.grounds.conditions if one.is_required for name in names_in(*one.wordings)}
        terms = [term for term in self._terms if term.can_group and not (term.is_yes_or_no and term.name in tested)]
        series = self.view.series if request.compares_rows and request.says_each else []
        return [term for term in terms if has_one or request.wording.speaks_of(term.name) or term in series]

    @cached_property
    def _limit(self) -> str:
        request = self.view.request
        directions = _one_of(f" {one}" for one in self._directions)
        if request.limits:
            return f"{directions} {_text(f' LIMIT {request.limits[0]}')}"
        if request.wants_an_order or not request.ranks or (self.view.group and request.must_group):
            return directions
        return f'{directions} " LIMIT 1"' + "?" * request.says_each

    @cached_property
    def _directions(self) -> list[str]:
        """What is slow has a long time, or a low speed."""
        request = self.view.request
        is_high, is_low = request.wants_the_highest, request.wants_the_lowest
        if not any(term.is_amount and term.name.endswith(("speed", "bps", "ph", "rate")) for term in self._terms):
            is_high, is_low = is_high or request.wants_the_slowest, is_low or request.wants_the_fastest
        is_high |= (
            request.is_about_change and request.sequence.is_about_a_fall and not is_low
        )  # the worst fall is the largest
        return ["DESC", "ASC"] if is_high == is_low else ["DESC" if is_high else "ASC"]

    @cached_property
    def _values(self) -> list[str]:
        """What a figure may be of: the one column that the request names, unless a condition may be about that."""
        request = self.view.request
        if changes := [term.name for term in self._terms if term.kind == "change"]:
            return [f"ABS({name})" for name in changes] if request.sequence.ignores_the_sign else changes
        amounts = [term for term in self._terms if term.is_amount and term is not self.view.group]
        if in_unit := [
            one for one in amounts if any(factor_between(one.unit, unit) == 1 for unit in request.given.wanted_units)
        ]:
            amounts = in_unit if not request.wants_arithmetic else amounts
        named = [term for term in amounts if (term.column.origin or term.column.name) in self.view.named]
        is_tested = self.grounds.thresholds or request.may_be_about_gaps or request.compares
        is_of_one = len({term.column.origin or term.column.name for term in named}) == 1 and not is_tested
        if is_of_one and not any(term.is_derived and term not in named for term in amounts if not term.column.origin):
            amounts = named
        may_be_any = request.wants_arithmetic or not (request.statistics or named or request.given.wanted_units)
        spoken_of = [term for term in amounts if request.wording.speaks_of(term.column.name)]
        pairs = itertools.permutations(
            amounts if may_be_any and len(amounts) <= _MOST_PAIRED else spoken_of[:_MOST_PAIRED], 2
        )
        formulas = [
            f"{one.name} {sign} {other.name}"
            for one, other in pairs
            for sign in "+-*/"
            if not any(self.view.amounts.is_a_factor(term.column) or term.columns[1:] for term in (one, other))
        ]
        return [*(term.name for term in amounts), *itertools.filterfalse(_TAKES_THE_LARGER_AWAY.search, formulas)]

    @cached_property
    def _figures(self) -> list[str]:
        request, values = self.view.request, self._values
        if request.wants_a_share:
            tests = [
                test for one in self.grounds.conditions for test in one.wordings if test not in self.grounds.idle_tests
            ]
            return [f"PERCENT({test})" for test in self._counted or tests]
        if request.statistics and not request.is_against_a_statistic:
            return [f"{function}({value})" for function in request.statistics for value in values]
        extremes = [{"DESC": "MAX", "ASC": "MIN"}[one] for one in self._directions] * request.wants_an_extreme
        if request.compares_rows and request.wants_the_latest and not request.counted:
            return [f"LAST({value})" for value in values] * bool(self.view.group)
        if request.compares_rows and extremes:
            return [f"{function}({value})" for function in extremes for value in values]
        counts = ["COUNT(*)"] * request.may_want_a_count
        if request.wants_distinct and not request.compares_rows:
            counts = [f"COUNT(DISTINCT {term.name})" for term in self._terms if not term.is_amount]
        counted = [
            term for term in self._terms if stems(term.name.removesuffix("_id")) == stems(" ".join(request.counted))
        ]
        if repeated := [term for term in counted if term.can_group and not term.is_amount and term.column.repeats]:
            return [f"COUNT(DISTINCT {term.name})" for term in repeated]
        is_a_sum = values and (any(map(dimensions_of, request.counted)) or any(map(_holds_a_count, counted)))
        has_packs = any(self.view.amounts.is_a_factor(term.column) and not term.unit for term in self._terms)
        figures = (
            [] if is_a_sum or (self.view.counts_contents and has_packs and not self.grounds.thresholds) else counts
        )
        figures += [f"SUM({value})" for value in values]
        figures += [f"{function}({value})" for function in extremes for value in values]
        figures += [f"{function}({term.name})" for function in extremes for term in self._terms if term.kind in TIMES]
        return figures * (request.wants_a_figure or request.ranks)


def _holds_a_count(term: Term) -> bool:
    """As "tickets" does, while "ticket" numbers them."""
    return term.is_amount and (singular(term.name) != term.name or bool(term.column.origin))


def _where(conditions: Sequence[Condition]) -> str:
    """Each stands at most once, and in its place."""
    starts = []
    for first, condition in enumerate(conditions):
        later = (
            f' (" AND " test{at})' + "?" * (not conditions[at].is_required) for at in range(first + 1, len(conditions))
        )
        starts.append(f"test{first}{''.join(later)}")
        if condition.is_required:
            return f' " WHERE " {_any(starts)}'
    return f' (" WHERE " {_any(starts)})?' * bool(starts)


def _any(rules: Iterable[str]) -> str:
    """Empty if there are none."""
    joined = " | ".join(dict.fromkeys(rules))
    return joined and f"({joined})"


def _one_of(texts: Iterable[str]) -> str:
    return _any(map(_text, texts))


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
