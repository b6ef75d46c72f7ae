"""Whether the query that the model wrote accounts for all of a request, once it has what goes without saying."""

import itertools
import re
from dataclasses import replace

from auto_tool_agent.agent.strategies.queries.conditions import Grounds
from auto_tool_agent.agent.strategies.queries.query import Query, names_in, texts_in
from auto_tool_agent.agent.strategies.queries.terms import Term
from auto_tool_agent.agent.strategies.queries.view import View
from auto_tool_agent.intent.table_request import TableRequest
from auto_tool_agent.intent.wording import Wording
from auto_tool_agent.intent.words import stems
from auto_tool_agent.models.base import Reply
from auto_tool_agent.tools.quantities import factor_between
from auto_tool_agent.tools.tables.engine import literal

_LEAST_LOG_PROBABILITY = -30


def is_forced(reply: Reply, request: TableRequest) -> bool:
    """Whether the model had another query in mind. In any wording, that is a sign that the request was misread.

    The first token does not count, since it would often begin with a word to the user. Our own PERCENT, and our
    columns for the row before, surprise it even where they are right.
    """
    is_in_its_own_terms = not (request.wants_a_share or request.compares_rows)
    return is_in_its_own_terms and sum(reply.log_probabilities[1:]) < _LEAST_LOG_PROBABILITY


def is_offered(query: Query, grounds: Grounds) -> bool:
    """A grammar sees to that, unless the reply was cut short."""
    tests = {test for condition in grounds.conditions for test in condition.wordings}
    return tests.issuperset(query.conditions) and set(names_in(*query.parts)) <= grounds.view.terms.keys()


def completed(query: Query, grounds: Grounds) -> Query:
    """Less its idle tests and a first row that has no change, and with the columns that a reader needs."""
    view, tests = grounds.view, [test for test in query.conditions if f"PERCENT({test})" not in query.items]
    of_groups = [f"{name} = {literal(value)}" for name in query.groups for value in _unmeant(view.terms[name], grounds)]
    query = replace(query, conditions=[test for test in tests if test not in (*grounds.idle_tests, *of_groups)])
    summed = [name for name, term in view.terms.items() if term.kind == "change" and f"SUM({name})" in query.items]
    if (
        summed
        and view.request.sequence.goes_one_way
        and not any("previous_" in test or summed[0] in test for test in tests)
    ):
        query = replace(query, conditions=[*query.conditions, f"{summed[0]} > 0"])
    query = query if query.figures or query.groups else _as_a_listing(query, view)
    return replace(query, items=list(dict.fromkeys(filter(None, [*query.groups, *query.items, query.order]))))


def _as_a_listing(query: Query, view: View) -> Query:
    request, terms, items = view.request, view.terms, query.items
    shown = [terms[name] for name in names_in(*items)]
    if shown and request.is_about_change and all(term in view.series for term in shown) and not query.order:
        return replace(query, groups=items)  # each is named once, however often it passes
    asked = [one for one in view.own_terms if not one.is_category and request.wording.asks_about(one.column.name)]
    items = [*(one.name for one in asked if request.comparison != "neighbour"), *items]
    changes = [term.name for term in terms.values() if term.kind == "change"]
    items = items + changes * (len(changes) == 1 and not any(term.compares_rows for term in shown))
    if all(term.is_amount or (query.limit and term.is_category) for term in shown):
        names = [one for one in view.own_terms if one.is_label or one.column.name == view.order]
        names += [one for one in view.own_terms if query.limit and one.is_own_text and not one.is_category]
        items = [*[one.name for one in view.own_terms if one in names][:1], *items]
    tested = set(names_in(*query.conditions, query.order * bool(query.limit)))
    untested = [f"{name} IS NOT NULL" for name in changes if name in items and name not in tested]
    is_of_the_first = request.comparison == "running total" and request.figures
    return replace(
        query, items=items, conditions=[*query.conditions, *untested[:1]], limit=1 if is_of_the_first else query.limit
    )


def fits(query: Query, grounds: Grounds) -> bool:
    """Not if it leaves out something that the request says, or adds something that it does not."""
    view, request, text = grounds.view, grounds.view.request, " ".join(query.parts)
    used, texts = [view.terms[name] for name in names_in(*query.parts)], set(texts_in(text))
    is_a_listing = not (query.figures or query.groups or query.limit or request.compares_rows)
    is_of_all_rows = not (query.conditions or query.groups or query.order or request.compares_rows)
    faults = [
        any(one.is_required and not any(test in text for test in one.wordings) for one in grounds.conditions),
        not texts.issuperset(grounds.unknown_names),
        any(_is_misused(term, query, grounds) for term in view.own_terms),
        request.given.units and not any(term.is_amount for term in used),
        view.has_unread_numbers and _may_need_unread_numbers(query, grounds),
        any(_is_in_another_unit(view.terms[name], request) for name in names_in(*query.figures)),
        # "The sessions after lunch" are not lunch.
        request.sequence.points_from_a_row and not request.compares_rows and _picks_a_row(query, view),
        request.compares_rows and not any(term.compares_rows for term in used),
        request.is_about_gaps and not re.search(r" IS NULL| = '| = 0| = FALSE|!=", text),
        query.figures and not query.groups and (request.must_group or _is_by_something_else(view, texts)),
        # "Which customers spent over 100" may be about their totals, and "which never failed" about all their rows.
        is_a_listing and all(view.terms[one].can_group or view.terms[one].is_amount for one in names_in(*query.items)),
        request.limits and not query.limit,
        query.figures and not (query.groups or request.statistics or request.compares_rows) and request.wants_one_each,
        f"{query.order} IS NULL" in query.conditions,
        is_a_listing and request.says_each and _picks_a_row(query, view),
        any(statistic not in text for statistic in request.statistics),
        _has_the_wrong_conditions(query, grounds),
        any(view.terms[name].column.is_mostly_empty for name in query.groups),
        # Few ask for all the rows or their count, so a condition has probably been lost.
        is_of_all_rows and query.figures in ([], ["COUNT(*)"]),
    ]
    return not any(faults)


def _may_need_unread_numbers(query: Query, grounds: Grounds) -> bool:
    """Whether it takes a column, or the count of rows, for an amount that may lie in a text."""
    view, request = grounds.view, grounds.view.request
    measured = [view.terms[name] for name in names_in(*query.figures, *query.conditions, query.order)]
    counts_rows = "COUNT(*)" in query.items and not (grounds.thresholds or request.may_be_about_gaps)
    has_a_guess = any(_is_a_guess(term, request) for term in measured if term.is_amount and not term.unit)
    return has_a_guess or (counts_rows and view.counts_contents)


def _has_the_wrong_conditions(query: Query, grounds: Grounds) -> bool:
    """All of a query's conditions hold together, and each is about a single row."""
    view, request, tests = grounds.view, grounds.view.request, query.conditions
    bounds = [test.split() for test in tests if re.fullmatch(r"\w+ \S+ -?[\d.]+", test)]
    twice = [sign for name, sign, _ in bounds if sum(name == other for other, _, _ in bounds) > 1]
    said = " ".join([view.name, *view.terms, *texts_in(*query.parts)])
    is_negated = re.search(r"!=| FALSE| = '(?i:no?)'| [<>]|NOT NULL", " ".join(query.parts))
    faults = [
        request.has_alternatives and len(tests) > 1 and " OR " not in " ".join(tests) and not request.lacks_them_all,
        twice and ("=" in twice or not request.has_a_range or _leaves_no_number(bounds)),
        request.says_than and not (request.compares_rows or re.search("[<>]", " ".join(query.parts))),
        bounds and any("DISTINCT" in figure for figure in query.figures),
        request.leaves_some_out and not (is_negated or request.skips_gaps or request.compares_rows),
        not (tests or request.wants_a_share) and not all(map(Wording(said).speaks_of, request.qualifiers)),
    ]
    return any(faults)


def _leaves_no_number(bounds: list[list[str]]) -> bool:
    pairs = itertools.permutations(bounds, 2)
    return any(
        low[0] == high[0] and ">" in low[1] and "<" in high[1] and float(low[2]) > float(high[2]) for low, high in pairs
    )


def _picks_a_row(query: Query, view: View) -> bool:
    return any(" = '" in test and view.terms[next(names_in(test))].is_label for test in query.conditions)


def _is_in_another_unit(term: Term, request: TableRequest) -> bool:
    """As a height is for "how many minutes", and hours are for "how many cars"."""
    return bool(term.unit and (request.given.wanted_units or request.counted)) and _is_a_guess(term, request)


def _is_a_guess(term: Term, request: TableRequest) -> bool:
    is_asked_for = any(factor_between(term.unit, unit) for unit in (*request.given.units, *request.counted))
    return not (
        is_asked_for or term.is_derived or request.wording.speaks_of(f"{term.column.origin} {term.column.name}")
    )


def _is_by_something_else(view: View, texts: set[str]) -> bool:
    """As in "by size", where no column or tested value has that name."""
    known = set(stems(" ".join([*view.terms, *texts])))
    phrases = [phrase for word, phrase in view.request.groupings if word == "by"]
    return not view.request.compares_rows and any(known.isdisjoint(phrase[:2]) for phrase in phrases)


def _is_misused(term: Term, query: Query, grounds: Grounds) -> bool:
    """Whether it is named and not read, is tested for a guess, or holds a word of the request that no test has."""
    view, column, text = grounds.view, term.column, " ".join(query.parts)
    read = {one.origin or one.name for name in names_in(*query.parts) for one in view.terms[name].columns}
    read.add(view.order)
    names = [view.name, *view.terms, *(one.name for one in view.schema.columns)]
    is_asked = (
        (column.origin or column.name) in view.named if term.is_amount else view.request.wording.sorts_by(column.name)
    )
    is_asked &= bool(column.has_gaps or " IS NULL OR " not in text)  # one of several that may be empty, and never is
    is_asked &= not (term.is_amount and set(stems(column.name)) < set(stems(view.name)) and "COUNT(*)" in query.items)
    is_left_out = is_asked and (term.is_amount or term.is_category) and (column.origin or column.name) not in read
    is_guessed = any(f"{term.name} = {literal(value)}" in text for value in _unmeant(term, grounds))
    is_searched = not (view.has_numbers(column) or column.name == view.order) and set(column.echoes) - set(
        stems(" ".join([*names, *texts_in(text)]))
    )
    return is_left_out or is_guessed or bool(is_searched)


def _unmeant(term: Term, grounds: Grounds) -> list[str]:
    return [value for value in term.values if not grounds.may_mean(term, value)]
