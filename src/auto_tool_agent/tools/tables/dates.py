"""Dates and times, as they are written in different places.

dateutil would guess: it swaps a day and a month that do not fit, and takes "12" or "1.2.10" for a date.
"""

import re
from collections.abc import Collection, Iterable
from datetime import date, datetime, time, timedelta
from typing import Any

from auto_tool_agent.tools.tables.table import CellTypeError

_MONTH_NAMES = """
    january jan januar|february feb februar|march mar märz mär|april apr|may mai|june jun juni|july jul juli|august aug
    |september sep sept|october oct oktober okt|november nov|december dec dezember dez
"""
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split("|"), start=1) for name in names.split()}

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d[\d:.,]*(Z|[-+][\d:]+)?)?")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<month>[^\W\d]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:T|:|,? | at )(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r"\s?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(spelling + _TIME, re.IGNORECASE)
    for spelling in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        # With a short year, 1.2.10 is a version and 01.02.10 a date.
        rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(?P<day>\d\d?)(?P<either>[-/.])(?P<month>\d\d?)(?P=either){_YEAR}",
        rf"{_WEEKDAY}{_DAY}[-/ ]{_MONTH},?[-/ ]{_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
    )
]
_NAMES_A_DATE = re.compile(r"((.*[ _])?(date|datum)|day|date[ _]of[ _].*)", re.IGNORECASE)
_SERIAL = re.compile(r"[2-5][0-9]{4}(\.[0-9]+)?")  # 1954 to 2064
_SERIAL_ZERO = datetime(1899, 12, 30)


def iso_date(text: str) -> date | None:
    """The date, or date and time, that a text gives in ISO 8601."""
    if not (match := _ISO.fullmatch(text)):
        return None
    try:
        return datetime.fromisoformat(text) if match["time"] else date.fromisoformat(text)
    except ValueError:
        return None


def is_date(text: str) -> bool:
    """Whether the text is a date with either the day or the month first."""
    return bool(_readings(text))


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """The order of the first date that allows only one."""
    return next((next(iter(found)) for found in map(_readings, texts) if len(found) == 1), None)


def parse_dates(texts: Collection[str], dayfirst: bool | None) -> dict[str, date]:
    """Each text's date. Raises CellTypeError for one that contradicts the order, or needs one and has none."""
    return {text: _parse(text, dayfirst) for text in texts}


def are_serials(name: str, cells: list[Any]) -> bool:
    """Whether a column is named as a date and holds a spreadsheet's day numbers, such as 45306."""
    is_named = _NAMES_A_DATE.fullmatch(name) and not re.search(r"\bto date", name.replace("_", " "), re.IGNORECASE)
    return bool(is_named and cells) and all(_SERIAL.fullmatch(str(cell)) for cell in cells)


def from_serials(serials: list[float | None]) -> list[date | None]:
    """The dates of a spreadsheet's day numbers, with times if any has a fraction."""
    moments = [_SERIAL_ZERO + timedelta(seconds=round(days * 86400)) if days else None for days in serials]
    has_times = any(days % 1 for days in serials if days)
    return [moment.date() if moment and not has_times else moment for moment in moments]


def comparable(dates: list[Any]) -> list[Any] | None:
    """A column's dates as one type, so that they sort. None if only some have a time zone."""
    if not any(isinstance(day, datetime) for day in dates):
        return dates
    moments = [datetime.combine(day, time()) if type(day) is date else day for day in dates]
    return moments if len({moment.tzinfo is None for moment in moments if moment}) == 1 else None


def _parse(text: str, dayfirst: bool | None) -> date:
    found = _readings(text)
    if dayfirst is None:
        if len(set(found.values())) > 1 and not re.match(r"\d+\.", text):  # with dots, the day comes first
            raise CellTypeError(
                text, f"may be {found[True]} or {found[False]}. Pass dayfirst=True for the first, or dayfirst=False"
            )
        return next(iter(found.values()))
    if dayfirst not in found:
        raise CellTypeError(text, f"does not fit dayfirst={dayfirst}. Correct the cell, or pass the right dayfirst=")
    return found[dayfirst]


def _readings(text: str) -> dict[bool, date]:
    """The date with the day first (True) and with the month first (False). An order that does not fit is left out."""
    if day := iso_date(text):
        return {True: day, False: day}
    match = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    if not match:
        return {}
    first = _build(match, match["day"], match["month"])
    second = _build(match, match["month"], match["day"]) if "either" in match.re.groupindex else first
    return {order: day for order, day in ((True, first), (False, second)) if day}


def _build(match: re.Match[str], day: str, month: str) -> date | None:
    year = int(match["year"])
    if len(match["year"]) == 2:
        year += 2000 if year < 69 else 1900  # as strptime does
    try:
        built = date(year, _MONTHS.get(month.lower()) or int(month), int(day))
        return datetime.combine(built, _time(match)) if match["hour"] else built
    except ValueError:
        return None


def _time(match: re.Match[str]) -> time:
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "pm" else 0)
    zone = match["zone"] or ""
    return time.fromisoformat(f"{hour:02}{match['minutes']}{'Z' if zone.isalpha() else zone}")
