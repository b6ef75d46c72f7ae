"""What a table's figures and dates hide: a code such as -999 for no value, and the order in which its rows happened."""

import calendar
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from auto_tool_agent.guest.briefing.texts import Preparation, as_missing
from auto_tool_agent.intent.words import Words, stems

_NINES = re.compile(r"-?9{2,}(\.0|\.9+)?")
_PERIOD = re.compile(r"\d{4}-(\d\d|W\d\d|Q\d)")
_OF_A_PERIOD = re.compile(
    r"(?i)^(month|week|day|round|stage|lap|issue|episode|sprint)([ _](no\.?|num|number|#))?$|(\b|_)year$"
)
_NOT_OF_THE_ROW = re.compile(r"(?i)birth|born|dob|expir|due")
_AS_WRITTEN = re.compile(
    r"(?i)\b(row|line|entry) (just |directly |right )?(above|before|below|after)|\b(previous|preceding|next) (row|line)"
    r"|\blisted\b"
)
_MONTH = "|".join(filter(None, [*calendar.month_name, *calendar.month_abbr]))
_SORT_KEYS = {
    rf"({_MONTH}) \d{{4}}": "strptime({0}, ['%b %Y', '%B %Y'])",
    rf"({_MONTH})-\d\d": "strptime({0}, ['%b-%y', '%B-%y'])",
    r"[QH][1-4] \d{4}": "right({0}, 4) || left({0}, 2)",
    r"#\d+": "CAST(substr({0}, 2) AS BIGINT)",
    r"(FY ?)?\d{4}([/-]\d\d)?": "{0}",
}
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
    """The column of times to sort by, if there is one and the request does not mean the file's own order.

    A label such as "Q1 2024" or "March" is never chosen, since it sorts by the alphabet.
    """
    if is_as_written(words):
        return ""
    times = {name: values for name, values in columns.items() if _are_times(name, values)}

    def fit(name: str) -> tuple[bool, bool]:
        is_in_order = sorted(times[name]) in (list(times[name]), list(reversed(times[name])))
        return is_in_order, not words.telling.isdisjoint(stems(name))

    return max((name for name in times if any(fit(name)) or not _NOT_OF_THE_ROW.search(name)), key=fit, default="")


def is_as_written(words: Words) -> bool:
    return bool(_AS_WRITTEN.search(words.text))


def sort_key(values: Sequence[Any]) -> str:
    """For labels such as "Jun 2025", what DuckDB must sort by, with {0} for the column."""
    if not all(isinstance(one, str) for one in values):
        return ""
    return next((key for label, key in _SORT_KEYS.items() if all(re.fullmatch(label, one) for one in values)), "")


def counts_periods(name: str) -> bool:
    return bool(_OF_A_PERIOD.search(name))


def _are_times(name: str, values: Sequence[Any]) -> bool:
    kinds = set(map(type, values))
    if kinds == {int}:
        are_distinct, is_sorted = len(set(values)) == len(values), sorted(values) in (list(values), list(values)[::-1])
        are_years = are_distinct and is_sorted and min(values) >= 1900 and max(values) <= 2100
        return are_years or (counts_periods(name) and (are_distinct or name.lower().endswith("year")))
    if kinds == {str}:
        return all(map(_PERIOD.fullmatch, values))
    return len(kinds) == 1 and issubclass(kinds.pop(), date)
