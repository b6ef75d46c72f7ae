"""A request's words, as they are matched with the names of tools, of data and of APIs."""

import re
from dataclasses import dataclass

from auto_tool_agent.tools.aws.layout import singular

_COMMON = """
    a about account all along also an and any are as at aws amazon be been by can check count do doe each every find
    for from get give had ha have how i in is it list many me more most much my no none not number of on one only or our
    out per please report return show still than that the their them there these they thi those to total us use wa we
    were what when where which who whose with without you
"""
_WORD = re.compile(r"[A-Z]+s\b|[A-Z]+(?![a-z])\d*|[A-Z]?[^\W\dA-Z_]+\d*|\d+")
_ENDING = re.compile(r"(?<=\w{3})(ations?|ating|ated|ate|ments?|ions?|ing|ed|e)$")
_UNSEARCHED = """
    a about all an and any are as at be by can do does each every for from get give has have how i in is it its list
    many me much my of on or our please return show tell that the their them there these this to us we what which with
"""
_MOST = 100


def stem(word: str) -> str:
    word = re.sub(r"^un(?=\w+ed$)", "", singular(word.lower()))
    word = _ENDING.sub("", word)
    return re.sub(r"(?<=\w\w)([bgmnpt])\1$", r"\1", word)


def stems(name: str) -> list[str]:
    """Of a text, or of a name such as DBInstanceIdentifier or unit_price."""
    return [stem(word) for word in _WORD.findall(name)]


COMMON = frozenset(stems(_COMMON))


@dataclass(frozen=True)
class Words:
    text: str
    ordered: tuple[str, ...]
    """Every word's stem."""

    @classmethod
    def of(cls, request: str) -> "Words":
        return cls(request, tuple(stem(word) for word in re.findall(r"[^\W_]+", request[:4000])))

    @property
    def telling(self) -> set[str]:
        return {*self.ordered, *stems(self.text[:4000])} - COMMON

    def mentions(self, value: object) -> bool:
        """Whether the request holds this value, as a whole."""
        text = str(value)
        if isinstance(value, bool) or not 1 < len(text) < 100 or stem(text) in COMMON:
            return False
        return stem(text) in self.ordered or bool(re.search(rf"(?<![\w-]){re.escape(text)}(?![\w-])", self.text, re.I))


def words_of(text: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"[^\W_]+", text.lower()))
    common = _UNSEARCHED.split()
    return [word for word in words if word not in common][:_MOST]


def any_word_of(text: str) -> str:
    """A query for SQLite's full-text search, in which the text stays text."""
    return " OR ".join(f'"{word}"' for word in words_of(text)) or '""'
