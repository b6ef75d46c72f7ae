"""Made-up words and ids, and numbers and dates as they are written in text."""

import contextlib
import itertools
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

# Out of order, so that a sorted result differs from one that is not.
_WORDS = """maple cedar tulip aspen willow birch poppy elder rowan daisy spruce hazel lotus fern olive alder thyme iris
    quince basil walnut clover sage juniper nettle acacia violet ginkgo peony larch yarrow dahlia myrtle heather sorrel
    bamboo orchid kelp teasel fennel""".split()  # noqa: SIM905
_MADE_UP = re.compile(rf"({'|'.join(_WORDS)})\d*|a?70\d{{2,}}")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
DATE = re.compile(
    rf"(?<!\d)(?:\d{{4}}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d|\d\d?[-/ ]{_MONTH}[-/ ]\d{{4}}"
    rf"|{_MONTH} \d\d?, \d{{4}}|(?:19|20)\d\d-[01]\d)(?!\d)"
)
_DAY_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y")
_NAMED = ("%d/%b/%Y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%Y/%m/%d", "%Y-%m")
NUMBER = re.compile(r"([-+($€£ ]*)([1-9]\d{0,2}(?:[.,' ]\d{3})+|[1-9]\d*|0)(?:([.,])(\d+))?([ %)€]*)")
"""Its sign or currency, whole part, decimal mark, decimals and unit."""


def is_made_up(word: str) -> bool:
    return bool(_MADE_UP.fullmatch(word))


class Names:
    """Gives words and ids that are not yet in use."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken, self._serials = set(taken), itertools.count(1)
        self._words = (f"{word}{lap if lap > 1 else ''}" for lap in itertools.count(1) for word in _WORDS)

    def like(self, word: str) -> str:
        """In lower case. An id keeps its length, and stays decimal or hexadecimal."""
        while True:
            if word.isdigit():
                fresh = f"70{next(self._serials):0{max(len(word) - 2, 2)}}"
            elif re.fullmatch(r"(?=.*\d)[0-9a-f]{5,}", word):
                fresh = f"a70{next(self._serials):0{len(word) - 3}}"
            else:
                fresh = next(self._words)
            if fresh not in self._taken:
                return fresh


def in_case_of(model: str, word: str) -> str:
    return word.upper() if model.isupper() else word.capitalize() if model[:1].isupper() else word


def read_date(text: str, is_month_first: bool = False) -> tuple[datetime, str] | None:
    """With its format."""
    with contextlib.suppress(ValueError):
        return datetime.fromisoformat(text), "%Y-%m-%d"
    for form in (*_MONTH_FIRST * is_month_first, *_DAY_FIRST, *_MONTH_FIRST, *_NAMED):
        with contextlib.suppress(ValueError):
            return datetime.strptime(text, form), form
    return None


def meaning(value: Any) -> Any:
    """A float for a number and a time in UTC for a date, even in text. Any other value is itself."""
    if isinstance(value, str):
        if number := NUMBER.fullmatch(value):
            return float(f"{'-' * ('-' in number[1])}{re.sub('[^0-9]', '', number[2])}.{number[4] or 0}")
        if found := DATE.match(value):
            with contextlib.suppress(ValueError):
                return meaning(datetime.fromisoformat(value))
            return meaning(read[0]) if found[0] == value and (read := read_date(value)) else value
    elif isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    elif isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    elif isinstance(value, int | float | Decimal) and not isinstance(value, bool) and -1e300 < value < 1e300:
        return float(value)
    return value


def written_like(model: Any, value: float | datetime) -> Any:
    """The reverse of `meaning`."""
    if isinstance(value, datetime):
        if not isinstance(model, str):
            return value.replace(tzinfo=model.tzinfo) if isinstance(model, datetime) else value.date()
        found = DATE.match(model)
        if not (found and (read := read_date(found[0]))):
            return model
        return value.strftime(read[1]) + re.sub(r"^(.)\d\d:\d\d:\d\d", rf"\g<1>{value:%H:%M:%S}", model[found.end() :])
    if not isinstance(model, str):
        return round(value) if isinstance(model, int) else type(model)(str(round(value, 4)))
    number = NUMBER.fullmatch(model)
    assert number
    digits = f"{abs(value):.{min(len(number[4] or ''), 2)}f}".replace(".", number[3] or "")
    return f"{'-' * (value < 0)}{number[1].replace('-', '')}{digits}{number[5]}"
