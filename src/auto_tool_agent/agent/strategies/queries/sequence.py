"""Whether a request compares a row with its neighbours, and the columns that make that a plain query.

Words alone cannot tell: "previous" may be in a column's name, and a column may already be a running total.
"""

import itertools
import re
from collections.abc import Iterator, Sequence

from auto_tool_agent.agent.strategies.queries.terms import TIMES, WINDOW, Term, time_between, unit_of_time
from auto_tool_agent.guest.briefing.source import MOMENT, Column, Schema
from auto_tool_agent.intent.questions import has_form
from auto_tool_agent.intent.sequences import SequenceWords
from auto_tool_agent.intent.table_request import Comparison, TableRequest
from auto_tool_agent.intent.words import stem, stems

_MOST_COMPARED = 3
_BEFORE, _AFTER = f"lag({{x}}) {WINDOW}", f"lead({{x}}) {WINDOW}"


def comparison_in(request: TableRequest, schema: Schema) -> Comparison:
    columns, words = schema.columns, SequenceWords(without_names(request.text, schema.columns))
    known = set(stems(" ".join(word for one in columns for word in (one.name, *one.values))))
    names_a_row = any(one.is_label and any(map(request.wording.words.mentions, one.values)) for one in columns)
    dates = [one for one in columns if one.kind in ("date", "timestamp") and one.name != MOMENT]
    if words.wants_a_running_total:
        return "running total"
    if names_a_row and words.wants_one_row and not (words.asks_how_it_differs or request.says_each):
        return "neighbour"
    signs_of_a_change = [
        words.says_a_change and not (dates[1:] and words.pairs_two_things),
        words.speaks_of_gaps_between and not (dates[1:] or words.pairs_two_things) and _has_times(schema),
        words.measures_a_change and schema.order and known.isdisjoint(map(stem, words.words_of_change)),
        any(_is_a_counter(column, request) for column in columns),
        any(transition_in(request, column.values) for column in columns),
    ]
    return "change" if any(signs_of_a_change) else "neighbour" if has_form(words.text, "neighbours") else ""


def transition_in(request: TableRequest, values: Sequence[str]) -> tuple[str, str] | None:
    """As in "went from healthy to unhealthy"."""
    pairs = itertools.permutations(values, 2) if request.wants_a_count or request.asks_which else ()
    is_of_a_change = re.search(r"(?i)\b(go|goes|gone|went|chang|switch|flip|turn|mov)\w* from", request.text)
    return next((pair for pair in pairs if is_of_a_change and request.sequence.goes_from(*pair)), None)


def terms_of_neighbours(own: Sequence[Term], request: TableRequest, schema: Schema) -> Iterator[Term]:
    amounts = [term for term in own if term.is_amount and term.column.name != schema.order]
    asked = [term for term in amounts if _is_a_counter(term.column, request)]
    named = request.wording.named_among([term.column.name for term in amounts])
    asked = [term for term in amounts if request.wording.speaks_of(term.column.name)] or asked
    asked = [term for term in asked if term.column.name in named or not request.wording.names(term.column.name)]
    if request.comparison == "neighbour":
        side, sql = ("next", _AFTER) if request.sequence.wants_the_row_after else ("previous", _BEFORE)
        yield from (term.derived(f"{side}_{term.name}", sql, term.kind) for term in own)
    elif request.comparison == "running total":
        for term in [one for one in asked or amounts if not one.column.only_rises][:_MOST_COMPARED]:
            yield term.derived(f"running_total_of_{term.name}", f"sum({{x}}) {WINDOW}", "change")
    elif text := _compared_text(own, request, has_an_amount=bool(asked)):
        yield text.derived(f"previous_{text.name}", _BEFORE, "text")
    else:
        times = [term for term in own if term.kind in TIMES and schema.order in ("", term.column.name)]
        times = times[: request.sequence.is_about_time_apart and not (amounts and request.picks_by_direction)]
        for term in (asked or amounts * (not times))[:_MOST_COMPARED]:
            yield from _of_an_amount(term, request)
        for term in times:
            unit = unit_of_time(request, term)
            yield term.derived(f"{unit}_since_previous", time_between(term.kind, _BEFORE, "{x}", unit), "change")


def _of_an_amount(term: Term, request: TableRequest) -> Iterator[Term]:
    name, sql = ("fall", f"{_BEFORE} - {{x}}") if request.sequence.is_about_a_fall else ("change", f"{{x}} - {_BEFORE}")
    if request.wants_change_in_percent:
        name, sql = f"percent_{name}", f"100.0 * ({sql}) / nullif({_BEFORE}, 0)"
    yield term.derived(f"previous_{term.name}", _BEFORE)
    yield term.derived(f"{name}_in_{term.name}", sql, "change")


def _compared_text(own: Sequence[Term], request: TableRequest, *, has_an_amount: bool) -> Term | None:
    """The column of which it is asked whether it stayed the same. Beside an amount, it only tells series apart."""
    texts = [term for term in own if term.is_own_text and term.column.repeats]
    if passed := [term for term in texts if transition_in(request, term.values)]:
        return passed[0]
    if has_an_amount or request.sequence.is_about_time_apart or request.sequence.asks_how_far or request.ranks:
        return None
    spoken_of = [term for term in texts if request.wording.speaks_of(term.column.name)]
    compared = [term for term in spoken_of if request.sequence.compares_texts_of(stems(term.column.name))]
    is_of_a_switch = re.search(r"(?i)\b(chang|switch|same|differ)", request.text) and not request.says_each
    return next(iter(compared or spoken_of * bool(is_of_a_switch and not spoken_of[1:])), None)


def _is_a_counter(column: Column, request: TableRequest) -> bool:
    """Whether its readings only rise, and the request asks for what was added between them."""
    is_called_so = SequenceWords(column.name.replace("_", " ")).speaks_of_a_counter
    is_meant = request.sequence.speaks_of_a_counter or is_called_so
    wants_a_reading = request.wording.names(column.name) and not (
        request.says_each or request.sequence.speaks_of_a_counter
    )
    return column.only_rises and is_meant and not (wants_a_reading or request.wants_the_latest or request.is_about_gaps)


def _has_times(schema: Schema) -> bool:
    return any(column.kind in TIMES and column.name == schema.order for column in schema.columns)


def without_names(text: str, columns: Sequence[Column]) -> str:
    """Less a word such as "previous" or "last", where it is that of a column, as in "previous owner"."""
    names = [set(stems(column.name)) for column in columns]

    def kept(found: re.Match[str]) -> str:
        return found[2] if any(name.issuperset(stems(found[0])) for name in names) else found[0]

    return re.sub(r"(?i)\b(previous|prior|last|latest|next)[ _-](\w+)", kept, text)
