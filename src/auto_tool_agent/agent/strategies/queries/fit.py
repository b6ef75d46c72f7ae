"""Whether one query can answer a request, and whether the one that the model wrote accounts for all of it."""

import re
from dataclasses import replace

from auto_tool_agent.agent.strategies.queries.conditions import Grounds
from auto_tool_agent.agent.strategies.queries.query import Query, names_in, texts_in
from auto_tool_agent.agent.strategies.queries.view import TIMES, Term, View
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.table_request import TableRequest
from auto_tool_agent.intent.words import stem, stems
from auto_tool_agent.tools.tables.engine import literal

_LONGEST = 300


def is_plain(intent: Intent, request: TableRequest) -> bool:
    """Whether it asks for what a query of ours can give, and for nothing else."""
    wants_more = (
        intent.wants_words or intent.wants_a_program or intent.wants_files_written or intent.spread == "population"
    )
    return len(intent.request) <= _LONGEST and not (wants_more or intent.shape or intent.columns) and request.is_plain


def is_within_reach(grounds: Grounds) -> bool:
    """Not if, with this table, the request may need more than the view has."""
    view, request, terms = grounds.view, grounds.view.request, grounds.view.terms.values()
    names_two_values = any(len(grounds.named_values(term)) > 1 for term in terms)
    times = [term for term in view.own_terms if term.kind in TIMES]
    known = set(stems(" ".join(word for term in view.own_terms for word in (term.name, *term.values))))
    parents = set(stems(" ".join(view.schema.joins))) - set(stems(view.name))
    obstacles: list[object] = [
        request.is_of_totals and (view.group or times),
        any(column.kind == "list" and request.speaks_of(column.origin) for column in view.schema.columns),
        any(term.kind == "any" and request.speaks_of(term.name) for term in terms) and not request.may_be_about_gaps,
        request.needs_a_calendar and any(term.kind in TIMES or "date" in term.name for term in terms),
        request.counts_for_each and not any(term.is_amount and request.speaks_of(term.name) for term in terms),
        parents.intersection(stems(" ".join(request.counted))),  # one with no child has no row in the join
        len(view.groups) > 1,
        any((stem(word) in known) == request.compares_rows for word in request.words_of_change),
        names_two_values and (request.compares_rows or request.compares),
    ]
    if request.compares_rows:
        is_of_one_series = view.group or any(map(grounds.named_values, terms))
        obstacles += [request.wants_the_latest and not view.group, view.schema.is_interleaved and not is_of_one_series]
        obstacles += [not view.schema.order and (view.schema.db or any(one.column.has_gaps for one in times))]
    else:
        obstacles += [times and stem(period) not in known for period in request.periods]
        obstacles += [view.group and (request.wants_the_latest or request.asks_which)]
    return not any(obstacles)


def is_offered(query: Query, grounds: Grounds) -> bool:
    """A grammar sees to that, unless the reply was cut short."""
    tests = {test for condition in grounds.conditions for test in condition.wordings}
    return tests.issuperset(query.conditions) and set(names_in(*query.parts)) <= grounds.view.terms.keys()


def completed(query: Query, grounds: Grounds) -> Query:
    """Less its idle tests and a first row that has no change, and with the columns that a reader needs."""
    view, tests = grounds.view, [test for test in query.conditions if f"PERCENT({test})" not in query.items]
    of_groups = [f"{name} = {literal(value)}" for name in query.groups for value in _unmeant(view.terms[name], grounds)]
    query = replace(query, conditions=[test for test in tests if test not in (*grounds.idle_tests, *of_groups)])
    items, terms = [*query.groups, *query.items], view.terms
    if not (query.figures or query.groups):
        shown = [terms[name] for name in names_in(*items)]
        changes = [term.name for term in terms.values() if term.kind == "change"]
        items += changes * (len(changes) == 1 and not any(term.compares_rows for term in shown))
        if all(term.is_amount for term in shown):
            labels = [name for name, term in terms.items() if term.is_label or term.column.name == view.schema.order]
            items = [*labels[:1], *items]
        tested = set(names_in(*query.conditions, query.order * bool(query.limit)))
        untested = [name for name in changes if name in items and name not in tested]
        query = replace(query, conditions=[*query.conditions, *(f"{name} IS NOT NULL" for name in untested[:1])])
    return replace(query, items=list(dict.fromkeys(filter(None, [*items, query.order]))))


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
        request.units and not any(term.is_amount for term in used),
        request.compares_rows and not any(term.compares_rows for term in used),
        request.is_about_gaps and not re.search(r" IS NULL| = '| = 0| = FALSE|!=", text),
        query.figures and not query.groups and (request.must_group or _is_by_something_else(view, texts)),
        # "Which customers spent over 100" may be about their totals, and "which never failed" about all their rows.
        is_a_listing and all(view.terms[one].can_group or view.terms[one].is_amount for one in names_in(*query.items)),
        request.limits and not query.limit,
        is_a_listing
        and request.says_each
        and any(" = " in test for test in query.conditions if _is_of_a_label(test, view)),
        any(statistic not in text for statistic in request.statistics),
        _has_the_wrong_conditions(query, grounds),
        any(view.terms[name].column.is_mostly_empty for name in query.groups),
        # Few ask for all the rows or their count, so a condition has probably been lost.
        is_of_all_rows and query.figures in ([], ["COUNT(*)"]),
    ]
    return not any(faults)


def _has_the_wrong_conditions(query: Query, grounds: Grounds) -> bool:
    """All of a query's conditions hold together, and each is about a single row."""
    view, request, tests = grounds.view, grounds.view.request, query.conditions
    bounds = [test.split() for test in tests if re.fullmatch(r"\w+ \S+ -?[\d.]+", test)]
    twice = [sign for name, sign, _ in bounds if sum(name == other for other, _, _ in bounds) > 1]
    said = " ".join([view.name, *view.terms, *texts_in(*query.parts)])
    is_negated = re.search(r"!=| FALSE| = '(?i:no?)'| [<>]|NOT NULL", " ".join(query.parts))
    faults = [
        request.has_alternatives and len(tests) > 1 and " OR " not in " ".join(tests) and not request.lacks_them_all,
        twice and ("=" in twice or not request.has_a_range),
        bounds and any("DISTINCT" in figure for figure in query.figures),
        request.leaves_some_out and not (is_negated or request.skips_gaps or request.compares_rows),
        not (tests or request.wants_a_share) and not all(map(TableRequest(said).speaks_of, request.qualifiers)),
    ]
    return any(faults)


def _is_of_a_label(test: str, view: View) -> bool:
    return view.terms[next(names_in(test))].is_label


def _is_by_something_else(view: View, texts: set[str]) -> bool:
    """As in "by size", where no column or tested value has that name."""
    known = set(stems(" ".join([*view.terms, *texts])))
    phrases = [phrase for word, phrase in view.request.groupings if word == "by"]
    return not view.request.compares_rows and any(known.isdisjoint(phrase) for phrase in phrases)


def _is_misused(term: Term, query: Query, grounds: Grounds) -> bool:
    """Whether it is named and not read, is tested for a guess, or holds a word of the request that no test has."""
    view, column, text = grounds.view, term.column, " ".join(query.parts)
    read = {one.origin or one.name for name in names_in(*query.parts) for one in view.terms[name].columns}
    read.add(view.schema.order)
    names = [view.name, *view.terms, *(one.name for one in view.schema.columns)]
    is_asked = view.request.names(column.name) if term.is_amount else view.request.sorts_by(column.name)
    is_left_out = is_asked and (term.is_amount or term.is_category) and (column.origin or column.name) not in read
    is_guessed = any(f"{term.name} = {literal(value)}" in text for value in _unmeant(term, grounds))
    is_searched = not view.has_numbers(column) and set(column.echoes) - set(stems(" ".join([*names, *texts_in(text)])))
    return is_left_out or is_guessed or bool(is_searched)


def _unmeant(term: Term, grounds: Grounds) -> list[str]:
    return [value for value in term.values if not grounds.may_mean(term, value)]
