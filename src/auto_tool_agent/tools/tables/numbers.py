"""Numbers and amounts, as they are written in different places."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import filterfalse
from typing import Any

from auto_tool_agent.tools.tables.table import Doubt

_CURRENCIES = r"(?:US|CA|AU|NZ|HK|[ACR])?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr\.?|zł"
UNITS = rf"{_CURRENCIES}|%|°[CF]|[kKMGT]i?B|k?Wh?| ?(?:[mk]?g|[mck]?m|ms|min|ml|lbs?|oz|pcs)"

_PLAIN = re.compile(r"-?[0-9]{1,50}(\.[0-9]{1,50})?")
_AMOUNT = re.compile(
    rf"(?P<lead>[-+(]?) ?(?P<before>{_CURRENCIES})? ?(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?:[eE][-+]?[0-9]{1,3})?|(?i:inf|infinity))"
    rf"(?P<close>\)?) ?(?P<after>{UNITS})?(?P<trail>[-)]?)"
)
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{group}' ])(?:[0-9]{{3}}\1)*[0-9]{{3}}|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
        rf"(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity)"
    )
    for mark, group in (".,", ",.")
}
_LOOKALIKES = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_LONGEST = 100


def readings(cell: Any) -> dict[str, int | float]:
    """What a cell is worth with a decimal point and with a decimal comma. A mark that does not fit is left out."""
    if not isinstance(cell, str):
        return dict.fromkeys(".,", cell) if isinstance(cell, int | float) else {}
    match = _amount(cell)
    sign = match and _SIGNS.get("".join(match.group("lead", "inner", "close", "trail")))
    if not match or not sign:
        return {}
    digits = match["digits"]
    found = {mark: _value(digits, mark) for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits)}
    return {mark: sign * number for mark, number in found.items() if number is not None}


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return bool(_PLAIN.fullmatch(text) or readings(text))


def not_plain(texts: Iterable[str]) -> list[str]:
    """The texts that need a closer look than 12 or -1.5 do."""
    return list(filterfalse(_PLAIN.fullmatch, texts))


def units(texts: Iterable[str]) -> set[str]:
    """The currencies and units that stand beside these numbers."""
    matches = filter(None, map(_amount, texts))
    return {unit.strip() for match in matches for unit in match.group("before", "after") if unit}


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark of the first number that allows only one."""
    for text in texts:
        if not text.isdigit() and len(found := readings(text)) == 1:
            return next(iter(found))
        if text.startswith(("$", "£")) and "," in text:
            return "."
    return None


def parse_numbers(texts: Collection[str], mark: str | None) -> dict[str, int | float]:
    """Each text's value. Raises Doubt for one that contradicts the decimal mark, or needs one and has none."""
    return {text: _parse(text, mark) for text in texts}


def _parse(text: str, mark: str | None) -> int | float:
    if plain := _PLAIN.fullmatch(text):  # most cells, and ten times as quick
        if not plain[1]:
            return int(text)
        if mark == ".":
            return float(text)
    found = readings(text)
    if mark is None and len(set(found.values())) > 1:
        raise Doubt(text, f"may be {found['.']} or {found[',']}. Pass decimal='.' for the first, or decimal=','")
    if mark is not None and mark not in found:
        raise Doubt(text, f"does not fit the decimal mark {mark!r}. Correct the cell, or pass the right decimal=")
    return found[mark] if mark else next(iter(found.values()))


def _amount(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST:
        return None
    return _AMOUNT.fullmatch(text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_LOOKALIKES))


def _value(digits: str, mark: str) -> int | float | None:
    if digits.count(mark) > 1:
        return None
    bare = digits.replace("," if mark == "." else ".", "").replace("'", "").replace(" ", "").replace(mark, ".")
    return int(bare) if bare.isdigit() else float(bare)
