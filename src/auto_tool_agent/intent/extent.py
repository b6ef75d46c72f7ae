"""What a request's words say about how much of its source must be read."""

import re
from dataclasses import dataclass

_WORDS = "one|two|three|four|five|six|seven|eight|nine|ten|twelve|fifteen|twenty|thirty|fifty|hundred|few|couple"
_MEASURES = r"(second|minute|hour|day|week|month|quarter|year|character|letter|digit|byte|[kmgt]i?b|percent)s?"
_NUMBER = rf"(\d[\d,]*|{_WORDS})(?![\w%:-]|[.,]\d| {_MEASURES}\b)"
_SO_MANY = re.compile(
    rf"\b(first|any|top|last|latest|newest|oldest|limit(ed)?( it)?( to)?) {_NUMBER}"
    rf"|(^|[.;:] )(please )?(list|show|give|get|fetch|name)( me)?( just| only)?( the| a)? {_NUMBER}"
    rf"|\b{_NUMBER} (examples?|samples?|most recent|latest|newest|oldest)\b"
    r"|\ba (\w+ )?sample(?![\w./-])|\bfirst page\b",
    re.I,
)
_RANKED = re.compile(
    r"(?<![\w./-])(top|bottom|last|most|least|best|worst|(sort|order|rank)(ed)?|alphabetical(ly)?|by"
    r"|(larg|bigg|small|high|low|long|short|new|old|lat|earli|cheap|few|heavi|busi|slow|fast|great|costli)est)"
    r"(?![\w/-]|\.\w)",
    re.I,
)
_OF_ALL = re.compile(r"\b(how many|in total|in all|total number)\b", re.I)
_WHETHER_THERE = re.compile(r"\b(exists?|existence|is there|broken|dead|reachable|missing|status codes?|404s?)\b", re.I)


@dataclass(frozen=True)
class Extent:
    only_so_many: bool
    ranked: bool
    whether_there: bool
    """Whether "it is not there" may be the answer."""

    @classmethod
    def of(cls, request: str) -> "Extent":
        words = " ".join(re.sub(r"\S+://\S+", "URL", request).split())
        only_so_many = bool(_SO_MANY.search(words)) and not _OF_ALL.search(words)
        return cls(only_so_many, bool(_RANKED.search(words)), bool(_WHETHER_THERE.search(words)))

    def is_met_by_a_start(self, is_ordered: bool) -> bool:
        """Whether a listing's first pages will do. For a ranking they do only if the source was asked to sort."""
        return self.only_so_many and (is_ordered or not self.ranked)
