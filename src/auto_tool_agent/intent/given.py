"""What a request gives to pick rows by: bounds, dates, months, units and names."""

import calendar
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from auto_tool_agent.intent.questions import has_form
from auto_tool_agent.intent.values import Value, pieces_of
from auto_tool_agent.intent.wording import A_DENIAL, ORDINALS
from auto_tool_agent.tools.quantities import dimensions_of, quantities_in, with_short_units

_COUNTS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_A_COUNT = rf"(?i)(?<!between )(?<!all )(?<!last )\b({'|'.join(_COUNTS)})\b(?! consecutive| successive| most| latest)"
_MONTHS = rf"\b(?:(?i:{'|'.join(name for name in calendar.month_name[1:] if name != 'May')})|May)\b"
_BEFORE_A_UNIT = r"(?:\bin |\d ?|\bhow many (?!day|week|month|year)|\bsquare |\btotal |\()"
_AN_ID = r"^(?!p50$).*(\d|^/|[@_]|\w\.\w\w)"
_OR_MORE = "more|less|fewer|over|under|above|below|up|better|worse|(high|low|long|short|old|young|larg|small)er"
_DECIMALS = r"(?i)\b(?:rounded |round (?:it |them )?)?(?:to )?(\d) ?(?:decimal\w*(?: places?)?|d\.?p\b)"
_A_SPAN_OF_MONTHS = (
    rf"({_MONTHS})(?:,? (\d{{4}}))?(?: ?[-\N{{EN DASH}}] ?| (?:to|through|thru|until|and) )({_MONTHS})(?:,? (\d{{4}}))?"
)
_AN_AMOUNT = rf"(?<!\S)(\W?\d\S* (?:\w+ ){{0,3}}|(?:{'|'.join(_COUNTS)}) \w+ )"
_A_UNIT = "hour|minute|day|week|month|year|kilo|tonne|mile"
_PLAINER: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\b(\d\d?) ?(?:foot|feet|ft|') ?(\d\d?)(?: ?(?:inches|in\b|\"))?": lambda two: _in_the_smaller(two, 12, "inches"),
    r"\b(\d+) ?h(?:ours?|rs?)? ?(?:and )?(\d\d?) ?m(?:inutes|ins?)?\b": lambda two: _in_the_smaller(two, 60, "minutes"),
    r"\b(?:an?|one) (\w+) and a half\b": r"1.5 \1",
    r"\bhalf an? ": "0.5 ",
    rf"\b(than|over|under|least|most|within) (?:an?|one) (?=(?:{_A_UNIT})\b)": r"\1 1 ",
    r"\b(?:the )?(first|second|third|fourth) (half|quarter) of (?=\d{4})": lambda part: _as_months(part[1], part[2]),
    r"\ba (thousand|million)\b": r"1 \1",
    r"\ba hundred\b": "100",
    r"\ba dozen\b": "12",
    rf"{_AN_AMOUNT}minimum\b(?! (?!and|or|but)\w)": r"at least \1",
    rf"{_AN_AMOUNT}(?:maximum|max|tops)\b(?! \w)": r"at most \1",
    r"\b(?:a )?minimum (?:of )?(?=\W?\d)": "at least ",
    r"\b(?:a )?max(?:imum)? (?:of )?(?=\W?\d)": "at most ",
    r"\([^()]*\d[^()]* (?:is|=|means|makes?|equals) [^()]*\)": "",  # a definition, as in "(1000m is one core)"
}


def with_plain_amounts(text: str) -> str:
    """With "1.5 hour" for "an hour and a half", and "at least 8 GB" for "8 GB minimum"."""
    for pattern, plain in _PLAINER.items():
        text = re.sub(pattern, plain, text, flags=re.I)
    return text


@dataclass(frozen=True)
class Given:
    text: str

    def signs_for(self, figure: str) -> list[str]:
        """Those that the words beside it allow, if they say whether the bound itself counts."""
        text = re.sub(r"(?<=\d),(?=\d{3})", "", self.unnamed.lower())
        number = rf"\W?{re.escape(figure)}(?![.,]?\d)"
        if re.search(rf"\bat (least|most) {number}|\b{number}\S*( \w+){{0,2}} (or|and) ({_OR_MORE})\b", text):
            return [">=", "<="]
        is_strict = re.search(rf"\b(than|over|under|above|below|exceed\w*) {number}", text)
        return [">", "<"] * bool(is_strict and not re.search(rf"{A_DENIAL}|\b(except|exclud|out\b|ignor|but\b)", text))

    def unit_after(self, figure: str) -> str:
        return next((one.word for one in quantities_in(self.unnamed) if one.number == Decimal(figure)), "")

    @cached_property
    def dates(self) -> list[str]:
        return [str(piece.value) for piece in self._pieces if piece.kind == "date"]

    @cached_property
    def dated_months(self) -> list[str]:
        """Such as 2025-06, for "June 2025"."""
        found = re.findall(rf"({_MONTHS}),? (\d{{4}})\b", self._undated)
        return [f"{year}-{_number_of(name):02}" for name, year in found * (not self.span_of_months)]

    @cached_property
    def span_of_months(self) -> list[str]:
        """The first and the last month of "April to June 2025". With no year, they are numbers."""
        found = re.search(_A_SPAN_OF_MONTHS, self._undated)
        if not found or (" and " in found[0] and not re.search(rf"(?i)\bbetween {found[1]}", self.text)):
            return []
        first, last, year = _number_of(found[1]), _number_of(found[3]), found[4] or found[2]
        if first > last and not (found[2] and found[4]):
            return []
        return [f"'{found[2] or year}-{first:02}'", f"'{year}-{last:02}'"] if year else [str(first), str(last)]

    @cached_property
    def decimals(self) -> int | None:
        found = re.search(_DECIMALS, self._counted_in_digits)
        return int(found[1]) if found else None

    @cached_property
    def months(self) -> list[int]:
        """Those with no year."""
        return [_number_of(name) for name in re.findall(_MONTHS, self.unnamed)]

    @cached_property
    def units(self) -> list[str]:
        """Those in which it gives or wants an amount."""
        text = f"{self.unnamed} {with_short_units(self.unnamed)}".lower()
        found = re.findall(rf"{_BEFORE_A_UNIT}(?=([a-z]+))", text)
        return [unit for unit in dict.fromkeys(found) if dimensions_of(unit) and unit != "in"]

    @cached_property
    def wanted_units(self) -> list[str]:
        """Those that follow no number, and so are of the answer."""
        given = {one.word for one in quantities_in(self.unnamed)}
        return [unit for unit in self.units if unit not in given and f"square {unit}" not in self.text.lower()]

    @cached_property
    def proper_names(self) -> list[str]:
        """What it quotes, its ids, and its runs of capitalised words that start no sentence."""
        names = [piece for piece in self._pieces if piece.kind == "name" and piece.text not in self.unnamed]
        ids = [one.text for one in names if one.end - one.start > len(one.text) or re.search(_AN_ID, one.text)]
        runs = re.findall(r"(?<=[\w,] )(?!I\b)[A-Z][\w&-]*(?: [A-Z\d][\w&-]*)*", self.unnamed)
        found = [one for one in dict.fromkeys([*ids, *runs]) if not re.fullmatch(rf"{_MONTHS}.*|IDs?|UTC|\w+day", one)]
        found = [one for one in found if len(one) > 1 and not dimensions_of(with_short_units(one.lower()))]
        return [one for one in found if one in ids or self._may_pick_rows(one)]

    def _may_pick_rows(self, name: str) -> bool:
        """As in "from Bristol" and "the Bristol boats", and not in "our RPO" or "a Terraform run"."""
        is_an_aside = re.search(rf"\b(an?|our|my|about) {re.escape(name)}\b(?! \w+s\b)", self.text)
        return not is_an_aside or (name.istitle() and not has_form(self.text, "statistic"))

    @cached_property
    def _pieces(self) -> list[Value]:
        return pieces_of(self.text)

    @cached_property
    def _counted_in_digits(self) -> str:
        text = re.sub(r"(?i)\bone(?= decimal)", "1", self.text)
        return re.sub(_A_COUNT, lambda found: str(_COUNTS.index(found[1].lower()) + 2), text)

    @cached_property
    def _undated(self) -> str:
        """Without its dates, ids and number of decimals, and with "two" as 2."""
        text = re.sub(_DECIMALS, " ", self._counted_in_digits)
        for piece in self._pieces:
            is_an_amount = re.fullmatch(rf"\d[\d.,]*-?[a-zA-Z]+|{_A_SPAN_OF_MONTHS}", piece.text)
            is_a_name = piece.kind == "name" and not is_an_amount
            text = text.replace(piece.text, " ") if piece.kind == "date" or is_a_name else text
        return re.sub(r"(?<=\d)-(?=[a-z])", " ", text)

    @cached_property
    def unnamed(self) -> str:
        """The text without its dates, dated months and ids."""
        text = re.sub(_A_SPAN_OF_MONTHS, " ", self._undated, count=1) if self.span_of_months else self._undated
        return re.sub(rf"{_MONTHS},? \d{{4}}\b", " ", text)


def _as_months(ordinal: str, part: str) -> str:
    length = 6 if part.lower() == "half" else 3
    last = min(12, length * (ORDINALS.index(ordinal.lower()) + 1))
    return f"{calendar.month_name[last - length + 1]} to {calendar.month_name[last]} "


def _in_the_smaller(parts: re.Match[str], factor: int, unit: str) -> str:
    return f"{factor * int(parts[1]) + int(parts[2])} {unit}"


def _number_of(month: str) -> int:
    return list(calendar.month_name).index(month.title())
