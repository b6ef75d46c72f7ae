"""Digits that name something, and so are no quantity."""

import re
from collections.abc import Collection

_NEVER_A_NUMBER = re.compile(
    r"\b(version|release|firmware|(tele)?phone|telefon|tel|fax|zip|zipcode|postcode|postal|plz)( (number|no|code))?$"
)
_NAMES_A_THING = re.compile(r"\b(id|account|card|code|number|no|mobile|ean|upc|isbn|barcode|sku)$")
_MEASURES = re.compile(r"\b(time|timestamp|ts|at|ms|epoch|created|updated|bytes|size|amount|total|revenue|gdp)\b")
_IDENTIFIER = re.compile(r"0[0-9][0-9 ]*|0[0-9]+([.-][0-9]+){2,}|[0-9]{16,}|\+[0-9][0-9 ]{7,}")
_IP_ADDRESS = re.compile(r"((25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])(\.(?!$)|$)){4}")
_CODE = re.compile(r"[A-Za-z0-9_./-]*[0-9][A-Za-z0-9_./-]*")


def are_identifiers(name: str, texts: Collection[str]) -> bool:
    """Whether a column that reads as numbers holds postcodes, accounts, versions, phone numbers or addresses."""
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)).lower()
    if _NEVER_A_NUMBER.search(words) or any(map(_IDENTIFIER.fullmatch, texts)):
        return True
    if texts and all(map(_IP_ADDRESS.fullmatch, texts)):
        return True
    if not texts or not all(text.isdigit() for text in texts):
        return False
    lengths = set(map(len, texts))
    if _NAMES_A_THING.search(words):
        return min(lengths) >= 10
    return len(lengths) == 1 and min(lengths) >= 12 and not _MEASURES.search(words)


def is_code(text: str) -> bool:
    """Whether the text is like 12a, C536 or 1.2.3, which shows that the numbers beside it are codes too."""
    return bool(_CODE.fullmatch(text))
