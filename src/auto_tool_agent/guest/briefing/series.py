"""What a table's figures and dates hide: a code such as -999 for no value, and the order in which its rows happened."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from auto_tool_agent.guest.briefing.texts import Preparation, as_missing
from auto_tool_agent.intent.questions import has_form
from auto_tool_agent.intent.words import Words, stems

_NINES = re.compile(r"-?9{2,}(\.0|\.9+)?")
_PERIOD = re.compile(r"\d{4}-(\d\d|W\d\d|Q\d)")
_NOT_OF_THE_ROW = re.compile(r"(?i)birth|born|dob|expir|due")
_AS_WRITTEN = re.compile(r"(?i)\b(row|line|entry) (just |directly )?(above|before)|\b(previous|preceding) (row|line)")
_LEAST_KINDS = 8


def without_its_code(name: str, values: Sequence[Any]) -> Preparation | None:
    """A code is repeated, and is either nines far from all other figures or the only negative one among many."""
    counts = Counter(value for value in values if type(value) in (int, float))
    if len(counts) < _LEAST_KINDS:
        return None
    for code in (min(counts), max(counts)):
        others = counts.keys() - {code}
        is_far = abs(code) > 3 * max(map(abs, others))
        is_alone_below_zero = code < 0 and min(others) > 0 and max(others) > 20
        is_nines = bool(_NINES.fullmatch(str(code)))
        if counts[code] > 1 and ((is_nines and is_far) or (is_alone_below_zero and (is_nines or code == -1))):
            return as_missing(name, f"== {code}", f"{code} seems to mean missing")
    return None


def order_of(columns: Mapping[str, Sequence[Any]], words: Words) -> str:
    """For a request about the row before, the column to sort by. Empty where the file's own order is the one meant.

    A label such as "Q1 2024" or "March" is never chosen, since it sorts by the alphabet.
    """
    if not has_form(words.text, "row before") or _AS_WRITTEN.search(words.text):
        return ""
    times = {name: values for name, values in columns.items() if _are_times(name, values)}

    def fit(name: str) -> tuple[bool, bool]:
        is_in_order = sorted(times[name]) in (list(times[name]), list(reversed(times[name])))
        return is_in_order, not words.telling.isdisjoint(stems(name))

    return max((name for name in times if any(fit(name)) or not _NOT_OF_THE_ROW.search(name)), key=fit, default="")


def counts_periods(name: str) -> bool:
    return name.lower() in ("month", "week", "day", "round") or bool(re.search(r"(?i)(\b|_)year$", name))


def _are_times(name: str, values: Sequence[Any]) -> bool:
    kinds = set(map(type, values))
    if kinds == {int}:
        are_distinct, is_sorted = len(set(values)) == len(values), sorted(values) in (list(values), list(values)[::-1])
        are_years = are_distinct and is_sorted and min(values) >= 1900 and max(values) <= 2100
        return are_years or (counts_periods(name) and (are_distinct or name.lower().endswith("year")))
    if kinds == {str}:
        return all(map(_PERIOD.fullmatch, values))
    return len(kinds) == 1 and issubclass(kinds.pop(), date)
