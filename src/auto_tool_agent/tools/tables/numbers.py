"""Numbers and amounts as they are written in different places, and the digits that are no quantity."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import filterfalse
from typing import Any

from auto_tool_agent.tools.tables.table import CellTypeError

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
_NEVER_A_NUMBER = re.compile(
    r"\b(version|(?<!to )release|firmware|(tele)?phone|telefon|tel|fax|zip|zipcode|postcode|postal|plz)"
    r"( (number|no|code))?$"
)
_NAMES_A_THING = re.compile(r"\b(id|account|card|code|number|no|mobile|ean|upc|isbn|barcode|sku)$")
_MEASURES = re.compile(r"\b(time|timestamp|ts|at|ms|epoch|created|updated|bytes|size|amount|total|revenue|gdp)\b")
_IDENTIFIER = re.compile(r"0[0-9][0-9 ]*|0[0-9]+([.-][0-9]+){2,}|[0-9]{16,}|\+[0-9][0-9 ]{7,}")
_IP_ADDRESS = re.compile(r"((25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])(\.(?!$)|$)){4}")
_CODE = re.compile(r"[A-Za-z0-9_./-]*[0-9][A-Za-z0-9_./-]*")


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
    """Each text's value. Raises CellTypeError for one that contradicts the decimal mark, or needs one and has none."""
    return {text: _parse(text, mark) for text in texts}


def are_surely_identifiers(name: str, texts: Collection[str]) -> bool:
    """Whether they are, whatever other cells the column has."""
    return bool(_NEVER_A_NUMBER.search(_words_of(name))) or any(map(_IDENTIFIER.fullmatch, texts))


def are_identifiers(name: str, texts: Collection[str]) -> bool:
    """Whether a column that reads as numbers holds postcodes, accounts, versions, phone numbers or addresses."""
    if are_surely_identifiers(name, texts):
        return True
    if texts and all(map(_IP_ADDRESS.fullmatch, texts)):
        return True
    if not texts or not all(text.isdigit() for text in texts):
        return False
    lengths, words = set(map(len, texts)), _words_of(name)
    if _NAMES_A_THING.search(words):
        return min(lengths) >= 10
    return len(lengths) == 1 and min(lengths) >= 12 and not _MEASURES.search(words)


def is_code(text: str) -> bool:
    """Whether the text is like 12a, C536 or 1.2.3, which shows that the numbers beside it are codes too."""
    return bool(_CODE.fullmatch(text))


def _words_of(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()


def _parse(text: str, mark: str | None) -> int | float:
    if plain := _PLAIN.fullmatch(text):  # most cells, and ten times as quick
        if not plain[1]:
            return int(text)
        if mark == ".":
            return float(text)
    found = readings(text)
    if mark is None and len(set(found.values())) > 1:
        raise CellTypeError(
            text, f"may be {found['.']} or {found[',']}. Pass decimal='.' for the first, or decimal=','"
        )
    if mark is not None and mark not in found:
        raise CellTypeError(
            text, f"does not fit the decimal mark {mark!r}. Correct the cell, or pass the right decimal="
        )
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
