"""The values that a request gives: its numbers, dates, paths, addresses and names, each with its place."""

import contextlib
import re
from dataclasses import dataclass
from datetime import date
from typing import Literal

Kind = Literal["number", "date", "path", "url", "name", "word"]
"""A name is quoted, or looks like an id. A word is any other, which only code or data can show to be a value."""

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    "(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_ENDS = r"(?![\w/-]|[.,:]\d|\.\w)"
_PIECE = re.compile(
    r"""(?<!\w)(?P<quote>["'`])(?P<quoted>[^\n]{1,200}?)(?P=quote)(?!\w)|“(?P<curly>[^”\n]{1,200})”"""
    r"""|(?P<url>\w+://[^\s<>"'`]*[^\s<>"'`.,;:!?)\]])"""
    rf"|(?P<date>\d{{4}}-\d\d-\d\d|{_DAY} {_MONTH},? \d{{4}}|{_MONTH} {_DAY},? \d{{4}}){_ENDS}"
    rf"|(?P<number>(?:(?<![\w-])-)?(?:[1-9]\d{{0,2}}(?:,\d{{3}})+|[1-9]\d{{0,10}}|0)(?:\.\d+)?){_ENDS}"
    r"|(?P<other>(?:[~.]{0,2}/|\*\.?|\.)?\w(?:[\w/*@-]|[.:](?=[\w*])|(?<=\d),(?=\d)|['\u2019](?=[a-z]))*)"
)
_FILE = re.compile(
    r"(?i)[^\n]*\.(csv|tsv|xlsx?|jsonl?|ndjson|parquet|txt|log|md|db|sqlite3?|ya?ml|toml|xml|html|pdf|gz|bz2|xz|zip)"
    r"|[~.]{1,2}/.*"
)
_AN_ID = re.compile(r"\w[-_/.:@]\w|/|[^\W\d]\d|\d[^\W\d]|^\d+$")
_MOST_CHARACTERS = 4000


@dataclass(frozen=True)
class Value:
    kind: Kind
    value: str | int | float | date
    text: str
    """As the request spells it, less any quotes."""
    start: int
    end: int
    """With `start`, its place in the request, quotes and all."""


def pieces_of(request: str) -> list[Value]:
    """Every value and every word, in their order. A long request holds pasted data, and is taken to have none."""
    return [_read(found) for found in _PIECE.finditer(request)] if len(request) <= _MOST_CHARACTERS else []


def values_in(request: str) -> list[Value]:
    return [piece for piece in pieces_of(request) if piece.kind != "word"]


def _read(found: re.Match[str]) -> Value:
    quoted = found["quoted"] or found["curly"]
    text, place = quoted or found[0], found.span()
    if found["number"]:
        digits = text.replace(",", "")
        return Value("number", float(digits) if "." in digits else int(digits), text, *place)
    if found["date"] or re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        with contextlib.suppress(ValueError):
            return Value("date", _date_from(text), text, *place)
    if re.match(r"\w+://", text):
        return Value("url", text, text, *place)
    if _FILE.fullmatch(text):
        return Value("path", text, text, *place)
    return Value("name" if quoted or found["date"] or _AN_ID.search(text) else "word", text, text, *place)


def _date_from(text: str) -> date:
    """One such as 03/04/2025 is never read as a date, since it has two readings."""
    if not (month := re.search(_MONTH, text)):
        return date.fromisoformat(text)
    day, year = map(int, re.findall(r"\d+", text))
    return date(year, _MONTHS.index(month[0][:3].lower()) + 1, day)
