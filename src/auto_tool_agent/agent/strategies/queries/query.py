"""A query as the model wrote it, taken apart."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

TEXT = r"'(?:[^']|'')*'"
_TOKEN = re.compile(rf"{TEXT}|[^\W\d]\w*")
_QUERY = re.compile(
    r"SELECT (?P<items>.+?) FROM \w+(?: WHERE (?P<where>.+?))?(?: GROUP BY (?P<groups>[\w, ]+?))?"
    r"(?: ORDER BY (?P<order>.+) (?P<direction>DESC|ASC)(?: LIMIT (?P<limit>\d+))?)?"
)
_FIGURE = re.compile(r"(COUNT|SUM|MIN|MAX|LAST|AVG|MEDIAN|STDDEV|PERCENT)\((.*)\)")


@dataclass(frozen=True)
class Query:
    items: list[str]
    conditions: list[str]
    groups: list[str]
    order: str = ""
    direction: str = ""
    limit: int = 0

    @classmethod
    def parse(cls, text: str) -> "Query | None":
        if not (found := _QUERY.fullmatch(_masked(text))):
            return None
        parts = {name: text[slice(*found.span(name))] for name in _QUERY.groupindex}
        lists = split(parts["items"], ", "), split(parts["where"], " AND "), split(parts["groups"], ", ")
        return cls(*lists, parts["order"], parts["direction"], int(parts["limit"] or 0))

    @property
    def figures(self) -> list[str]:
        return [item for item in self.items if figure_in(item)]

    @property
    def parts(self) -> list[str]:
        return [*self.items, *self.conditions, *self.groups, self.order]


def figure_in(expression: str) -> tuple[str, str] | None:
    """Its aggregate function, and what that is of."""
    found = _FIGURE.fullmatch(expression)
    return (found[1], found[2]) if found else None


def split(text: str, separator: str) -> list[str]:
    """Outside texts and brackets."""
    ends = [found.start() for found in re.finditer(separator, _masked(text))]
    starts = [0, *(end + len(separator) for end in ends)]
    return list(dict.fromkeys(filter(None, (text[a:b] for a, b in zip(starts, [*ends, len(text)], strict=True)))))


def names_in(*expressions: str) -> Iterator[str]:
    """Those of columns, since keywords are in upper case."""
    tokens = (token for one in expressions for token in _TOKEN.findall(re.sub(r" FROM \w+\)", ")", one)))
    return (token for token in tokens if not token.startswith("'") and not token.isupper())


def texts_in(*expressions: str) -> Iterator[str]:
    return (text[1:-1].replace("''", "'") for one in expressions for text in re.findall(TEXT, one))


def with_names(expression: str, spell: Callable[[str], str]) -> str:
    return _TOKEN.sub(
        lambda token: token[0] if token[0][0] == "'" or token[0].isupper() else spell(token[0]), expression
    )


def _masked(text: str) -> str:
    """Of the same length, with nothing inside its texts and brackets."""
    text = re.sub(TEXT, lambda found: "_" * len(found[0]), text)
    while (shallower := re.sub(r"\([^()]*\)", lambda found: "_" * len(found[0]), text)) != text:
        text = shallower
    return text
