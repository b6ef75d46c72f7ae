"""Whether one query can answer a request, by its words alone and then with its table."""

import re

from auto_tool_agent.agent.strategies.queries.conditions import Grounds
from auto_tool_agent.agent.strategies.queries.sequence import without_names
from auto_tool_agent.agent.strategies.queries.terms import TIMES
from auto_tool_agent.agent.strategies.queries.view import View
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.table_request import TableRequest
from auto_tool_agent.intent.words import stem, stems

_LONGEST = 300


def is_plain(intent: Intent, request: TableRequest) -> bool:
    """Whether it asks for what a query of ours can give, and for nothing else."""
    wants_words = intent.wants_writing or (intent.wants_an_explanation and not request.is_surely_for_figures)
    wants_more = wants_words or intent.wants_a_program or intent.wants_files_written or intent.spread == "population"
    has_a_form = intent.shape or intent.columns
    return len(intent.request) <= _LONGEST and not (wants_more or has_a_form or request.is_beyond_a_query)


def is_within_reach(grounds: Grounds) -> bool:
    """Not if, with this table, the request may need more than the view has."""
    view, request, terms = grounds.view, grounds.view.request, grounds.view.terms.values()
    names_two_values = any(len(grounds.named_values(term)) > 1 and not grounds.orders(term) for term in terms)
    unread = [one.origin for one in view.schema.columns if one.kind == "list" and request.wording.speaks_of(one.origin)]
    times = [term for term in view.own_terms if term.kind in TIMES]
    known = set(stems(" ".join(word for term in view.own_terms for word in (term.name, *term.values))))
    parents = set(stems(" ".join(view.schema.joins))) - set(stems(view.name))
    obstacles: list[object] = [
        not request.is_plain,
        request.is_of_totals and (view.group or times) and not _is_per_row(view),
        set(unread) - {term.column.name for term in view.groups} and not request.is_about_gaps,
        any(term.kind == "any" and (request.wording.speaks_of(term.name) or request.says_each) for term in terms)
        and not request.may_be_about_gaps,
        view.months[1:],
        request.given.span_of_months and not (view.span_of_months or any(map(grounds.orders, terms))),
        request.needs_a_calendar and any(term.kind in TIMES or "date" in term.name for term in terms),
        request.counts_for_each and not any(term.is_amount and request.wording.speaks_of(term.name) for term in terms),
        parents.intersection(stems(" ".join(request.counted))),  # one with no child has no row in the join
        len(view.groups) > 1,
        any((stem(word) in known) == request.compares_rows for word in request.sequence.words_of_change),
        names_two_values and (request.compares_rows or request.compares),
    ]
    if request.compares_rows:
        is_of_one_series = view.group or view.series or any(map(grounds.named_values, terms))
        is_of_one_series = is_of_one_series or (request.comparison == "running total" and not view.schema.db)
        obstacles += [view.schema.is_interleaved and not is_of_one_series, not any(one.compares_rows for one in terms)]
        obstacles += [not view.schema.order and (view.schema.db or any(one.column.has_gaps for one in times))]
    else:
        obstacles += [times and stem(period) not in known for period in request.periods]
        wants_the_latest = TableRequest(without_names(request.text, view.schema.columns)).wants_the_latest
        obstacles += [view.group and (wants_the_latest or request.asks_which)]
    return not any(obstacles)


def _is_per_row(view: View) -> bool:
    """As in "a fleece on average", where that is neither a period nor a column, and no total is spoken of."""
    units = re.findall(r"\b(?:an?|per) (\w+),? on average", view.request.text.lower())
    known = stems(
        " ".join([*(one.name for one in view.terms.values() if one.can_group), "hour day week month quarter year"])
    )
    return bool(units) and set(stems(" ".join(units))).isdisjoint(known) and "total" not in view.request.text.lower()
