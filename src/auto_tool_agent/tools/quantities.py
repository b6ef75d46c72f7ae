"""Takes numbers out of text such as "750 g", "1h 20m", "2.4k" or "3.8 stars (262 reviews)"."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from auto_tool_agent.tools.tables.numbers import readings

# For each dimension, its units' spellings by their size. An "s" may follow any that is longer than a letter.
_DIMENSIONS = {
    "time": {
        "0.001": "ms millisecond",
        "1": "s sec second",
        "60": "min m minute",
        "3600": "h hr hour",
        "86400": "d day",
        "604800": "w wk week",
    },
    "calendar": {"1": "month mo mth", "12": "year y yr"},
    "length": {
        "0.001": "mm millimetre millimeter",
        "0.01": "cm centimetre centimeter",
        "0.0254": 'inch inches in "',
        "0.3048": "ft foot feet '",
        "0.9144": "yd yard",
        "1": "m metre meter",
        "1000": "km kilometre kilometer",
        "1609.344": "mi mile",
    },
    "mass": {
        "0.001": "mg milligram",
        "1": "g gram",
        "28.349523125": "oz ounce",
        "453.59237": "lb pound",
        "1000": "kg kilo kilogram",
        "1000000": "t tonne",
    },
    "volume": {"1": "ml millilitre milliliter", "10": "cl", "1000": "l litre liter", "1000000": "cbm"},
    "area": {"0.09290304": "sqft", "1": "sqm", "4046.8564224": "acre", "10000": "ha hectare", "1000000": "sqkm"},
    "bandwidth": {"1": "bps", "1000": "kbps", "1000000": "mbps", "1000000000": "gbps"},
    "power": {"1": "w watt", "1000": "kw kilowatt", "1000000": "mw megawatt"},
    "energy": {"1": "wh", "1000": "kwh", "1000000": "mwh", "1000000000": "gwh"},
    "data": {
        "1": "b byte",
        **{str(1000**n): f"{one[0]}b {one}byte" for n, one in enumerate(["kilo", "mega", "giga", "tera", "peta"], 1)},
        **{str(1024**n): f"{one}ib {one}i" for n, one in enumerate("kmgtp", 1)},
    },
}
_SIZES = {
    dimension: {
        spelling: Decimal(size)
        for size, names in units.items()
        for name in names.split()
        for spelling in (name, name + "s" * (len(name) > 1))
    }
    for dimension, units in _DIMENSIONS.items()
}
_SPELT_OUT = {
    "sqm": r"(sq\.?|square) ?m(et(re|er)s?)?|m2",
    "sqft": r"(sq\.?|square) ?(ft|feet|foot)|ft2",
    "sqkm": r"(sq\.?|square) ?(km|kilomet(re|er)s?)|km2",
    "cbm": r"cubic met(re|er)s?|m3",
}
_POWERS = str.maketrans("²³", "23")
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_RATES = {
    "month": r"(/ ?|per |a )(mo|mth|month)|monthly|pcm",
    "quarter": r"(/ ?|per |a )(qtr|quarter)|quarterly",
    "year": r"(/ ?|per |a )(yr?|year|annum)|yearly|annual(ly)?|p\.?a",
}
_SCALES = {"k": 3, "K": 3, "thousand": 3, "M": 6, "mn": 6, "million": 6, "bn": 9, "billion": 9}
_SCALES_OF_MONEY = {"m": 6, "b": 9, "B": 9}
_QUANTITY = re.compile(
    r"(?P<minus>(?<![\w%)'\"])(?<!\d )-)?(?P<money>[$€£¥₹] ?)?"
    r"(?P<digits>[1-9]\d{0,2}(?: \d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    r"(?:[ -]?(?P<word>[^\W\d]+|['\"%]))?"
)
_FOOTNOTE = re.compile(r"(?<=\S) ?\[\w{1,2}\]")
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_HEADING = re.compile(r"(?<!\w)(?<!\d )([^\W\d]{2,})\.? ?[:=]? ?$")
_FEET_AND_INCHES = re.compile(r"^\d\d? ?(ft|foot|feet|') ?(\d|1[01])$")
_NOUN = re.compile(r" (?:of )?([^\W\d]+)")
PACKS = "box(?:es)?|(?:pack|case|carton|crate|tray|bag|sack|bundle|pallet|roll|ream|drum)s?"
A_MULTIPLE = re.compile(
    rf"(?i)\d(?: ?[x\N{{MULTIPLICATION SIGN}}] ?| (?:{PACKS}|bottles|cans|tins|jars),? (?:of |x |@ |\())(?=\d)"
)
"""The middle of "24 x 500 ml" or "3 cases of 6"."""
_BETWEEN_PARTS = re.compile(r"\.?,? ?(and )?")
_MAKES_A_PAIR = re.compile(r"\d ?([-\N{EN DASH}:/x\N{MULTIPLICATION SIGN}]|to|or) ?\W?$")


@dataclass(frozen=True)
class Quantity:
    number: Decimal
    word: str
    """What follows it, such as a unit, in lower case."""
    before: str
    """The text since the end of the previous number's digits, with its last digit."""
    noun: str
    """The word after `word`, as in "16 GB of RAM"."""

    @property
    def heading(self) -> str:
        """The word before it, as in "sleeps 4" or "qty: 4", unless that is the previous number's own."""
        found = _HEADING.search(self.before)
        return found[1].lower() if found else ""


def numbers_in(text: str | None) -> list[int | float]:
    """List the numbers in a text: "13-6 (replay)" gives [13, 6]."""
    return [_plain(one.number) for one in quantities_in(str(text or ""))]


def number_in(text: str | float | None, unit: str | None = None) -> int | float | None:
    """Give the number in a text, in a unit: ("1h 20m", "min") gives 80, and ("4.5 (9 reviews)", "reviews") gives 9.

    A text with no number gives None. One that leaves a doubt, such as the range "10-15 min", raises ValueError.
    """
    if not isinstance(text, str):
        if text is not None and unit:
            raise ValueError(f"{text!r} is a number already, and its unit is not known. Use it as it is.")
        return text
    if not (found := quantities_in(text)):
        return None
    if unit:
        return _plain(_as_asked(text, found, with_short_units(unit.lower())))
    if len(found) > 1:
        raise ValueError(f"{text!r} has several numbers. Name the unit of one, or choose from numbers_in(text).")
    if dimensions_of(found[0].word):
        raise ValueError(f"{text!r} has a unit. Name the one that you want: number_in(text, {found[0].word!r}).")
    return _plain(found[0].number)


def quantities_in(text: str) -> list[Quantity]:
    text = _FOOTNOTE.sub("", unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-"))
    text = _FEET_AND_INCHES.sub(r"\g<0> in", text)
    return list(_quantities(with_short_units(text, after=r"(?:(?<=\d)|(?<=\d ))")))


def with_short_units(text: str, after: str = r"\b") -> str:
    """With one word for a unit such as "sq. ft." or "m²"."""
    for unit, spellings in _SPELT_OUT.items():
        text = re.sub(rf"(?i){after}({spellings})\b", unit, text.translate(_POWERS))
    return text


def dimensions_of(unit: str) -> list[str]:
    """Several for "m", which is a metre or a minute, and none for a word that is no unit."""
    return [dimension for dimension, sizes in _SIZES.items() if unit in sizes]


def factor_between(unit: str, other: str) -> float | None:
    """How many of the other make one of the first. None unless they measure the same thing."""
    return next((float(sizes[unit] / sizes[other]) for sizes in _SIZES.values() if {unit, other} <= sizes.keys()), None)


def _quantities(text: str) -> Iterator[Quantity]:
    end = 0
    for match in _QUANTITY.finditer(text):
        word, before = match["word"] or "", text[max(end - 1, 0) : match.start()]
        end = match.end("digits")
        if scale := (_SCALES | _SCALES_OF_MONEY if match["money"] else _SCALES).get(word, 0):
            word = "".join(re.findall(r"^ ([^\W\d]+)", text[match.end() :]))
        values = readings(match["digits"])
        parts = [values.get(".", values.get(","))] if values else re.findall(r"\d+", match["digits"])
        noun = found[1].lower() if (found := _NOUN.match(text, match.end())) else ""
        for part in parts:
            number = Decimal(str(part)).scaleb(scale) * (-1 if match["minus"] else 1)
            yield Quantity(number, word.lower(), before, noun)


def _as_asked(text: str, found: list[Quantity], unit: str) -> Decimal:
    match unit.split(), found:
        case ["per", period], [one] if period in _MONTHS_IN:
            own = [name for name, spellings in _RATES.items() if re.search(rf"(?i)({spellings})\b", text)]
            if len(own) == 1:
                return one.number * _MONTHS_IN[period] / _MONTHS_IN[own[0]]
        case ["core" | "cores"], [one] if one.word in ("", "m"):  # as Kubernetes writes them
            return one.number.scaleb(-3 * bool(one.word))
        case [measure, "each"], [_, *_] if len(sides := A_MULTIPLE.split(text)) == 2:
            found, unit = quantities_in(sides[1]), measure
        case [measure, label], _:
            found, unit = [one for one in found if label in (one.noun, one.heading)], measure
    return _in_unit(text, found, unit)


def _in_unit(text: str, found: list[Quantity], unit: str) -> Decimal:
    if "time" in dimensions_of(unit) and (clock := _CLOCK.fullmatch(text.strip())):
        return (Decimal(clock[1]) * 3600 + Decimal(clock[2]) * 60 + Decimal(clock[3])) / _SIZES["time"][unit]
    for sizes in (_SIZES[dimension] for dimension in dimensions_of(unit)):
        parts = [one for one in found if one.word in sizes]
        if len(parts) == 2 and parts[1].before.endswith("("):  # the same amount again, as in "99 m (325 ft)"
            parts = [min(parts, key=lambda one: sizes[one.word] != sizes[unit])] * (parts[0].word != parts[1].word)
        if parts and not _MAKES_A_PAIR.search(parts[0].before) and _are_one_amount(parts, found, sizes):
            total = sum(abs(one.number) * sizes[one.word] for one in parts) / sizes[unit]
            return total.copy_sign(parts[0].number)
    named = [one for one in found if one.word.removesuffix("s") == unit.removesuffix("s")]
    named = named or [one for one in found if one.heading == unit]
    named = named or [one for one in found if _is_short_for(one.word, unit)]
    if len(named) == 1 and not dimensions_of(unit) and not _is_of_a_pair(named[0], found):
        return named[0].number
    raise ValueError(f"{text!r} does not hold just one number of {unit}. numbers_in(text) gives {numbers_in(text)}.")


def _is_short_for(word: str, label: str) -> bool:
    """As "pcs" is for pieces, and "bed" for bedrooms."""
    return len(word) > 1 and not dimensions_of(word) and bool(re.match(".*".join(map(re.escape, word)), label))


def _is_of_a_pair(quantity: Quantity, found: list[Quantity]) -> bool:
    """As either number of "4-6" is."""
    return any(_MAKES_A_PAIR.search(one.before) for one in found[found.index(quantity) :][: 1 if quantity.word else 2])


def _are_one_amount(parts: list[Quantity], found: list[Quantity], sizes: dict[str, Decimal]) -> bool:
    """As in "5 ft 11 in": ever smaller units, side by side. In "2 lb 11" and "1 year 3 days" a part would be lost."""

    def goes_on(first: Quantity, second: Quantity) -> bool:
        return bool(_BETWEEN_PARTS.fullmatch(second.before[1:].lstrip()[len(first.word) :]))

    for first, second in pairwise(found):
        is_of_time = dimensions_of(first.word) == ["calendar"] and "time" in dimensions_of(second.word)
        would_lose_a_part = (first is parts[-1] and (is_of_time or not second.word)) or (
            second is parts[0] and is_of_time
        )
        if would_lose_a_part and goes_on(first, second):
            return False
    if parts[1:] and parts[-1].word == "mm":  # "60 m, 9 mm" is a length and a thickness
        return False
    return all(sizes[first.word] > sizes[second.word] and goes_on(first, second) for first, second in pairwise(parts))


def _plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)
