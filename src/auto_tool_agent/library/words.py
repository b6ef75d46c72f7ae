"""The words of a request that are worth searching for."""

import re

_COMMON = """
    a about all an and any are as at be by can do does each every for from get give has have how i in is it its list
    many me much my of on or our please return show tell that the their them there these this to us we what which with
"""
_MOST = 100


def words_of(text: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"[^\W_]+", text.lower()))
    common = _COMMON.split()
    return [word for word in words if word not in common][:_MOST]


def any_word_of(text: str) -> str:
    """A query for SQLite's full-text search, in which the text stays text."""
    return " OR ".join(f'"{word}"' for word in words_of(text)) or '""'
