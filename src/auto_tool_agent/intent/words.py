"""A request's words: as search terms for finding tools, and as stems to match with the names in data and APIs."""

import re
from dataclasses import dataclass

from auto_tool_agent.tools.aws import singular

_STOP_WORDS = """
    a about all an and any are as at be by can do does each every for from get give has have how i in is it its list
    many me much my of on or our please return show that the their them there these this to us we what which with
"""
_SEARCH_STOP_WORDS = frozenset([*_STOP_WORDS.split(), "tell"])
# These can tell one tool from another, but a key such as AccountId or TotalCount is not meant by them.
_DATA_STOP_WORDS = """
    account along also amazon aws been check count find had more most no none not number one only out per report still
    than they those total use was were when where who whose without you anything something need want
"""
# These say where to look or how to answer, not what is wanted.
_ARCHIVE_STOP_WORDS = """
    account across amazon aws csv current fetch find format json markdown name now output region table text
"""
_TOPICS = {
    "security secure posture risk risky audit compliance compliant vulnerable vulnerability exposure exposed harden": (
        "public open encrypted unencrypted encryption mfa policy acl ingress ssh password rotation admin wildcard root"
        " credential privilege cloudtrail guardduty"
    ),
    "waste wasted wasteful save saving savings spend spending bill expensive cleanup tidy": (
        "unused idle unattached unassociated orphaned stopped stale cost price"
    ),
    "resilience resilient reliability disaster durability outage": (
        "backup snapshot versioning replica replication recovery multi retention"
    ),
    "health healthy monitoring observability incident": "alarm error failed status latency down",
    "governance ownership hygiene": "tag untagged owner",
}
"""The words of a broad request, and those of the tools that answer a part of it."""
_MOST_TERMS, _MOST_CHARACTERS = 100, 4000

_WORD = re.compile(r"[^\W_]+")
_PART_OF_A_NAME = re.compile(r"[A-Z]+s\b|[A-Z]+(?![a-z])\d*|[A-Z]?[^\W\dA-Z_]+\d*|\d+")
_ENDING = re.compile(r"(?<=\w{3})(ations?|ating|ated|ate|ments?|ions?|ing|ed|e)$")
_ABOUT_SIZE = re.compile(r"\b(size|large|big|small|bytes)", re.I)
_ABOUT_TIME = re.compile(
    r"\b(day|week|month|quarter|year|hour|minute|since|before|after|between|old|new|ago|recent|overdue|expir|20\d\d)",
    re.I,
)


def words_of(text: str) -> list[str]:
    """The distinct search terms. They are left whole, since the search index does its own stemming."""
    return [word for word in dict.fromkeys(_WORD.findall(text.lower())) if word not in _SEARCH_STOP_WORDS][:_MOST_TERMS]


def any_word_of(text: str) -> str:
    """A query for SQLite's full-text search, in which the text stays text."""
    return " OR ".join(f'"{word}"' for word in words_of(text)) or '""'


def related_words(text: str) -> str:
    """What a tool on the text's topic would say: "public" and "encrypted" for a request about security."""
    said = set(words_of(text))
    return " ".join(related for topic, related in _TOPICS.items() if said.intersection(topic.split()))


def subject_words(text: str) -> set[str]:
    """The search terms that say what is wanted, in the singular, to match with an archived tool's."""
    singulars = {re.sub(r"(?<=ss)es$|(?<!s)s$", "", re.sub(r"ies$", "y", word)) for word in words_of(text)}
    return singulars - {"", *_ARCHIVE_STOP_WORDS.split()}


def stem(word: str) -> str:
    """Unlike Snowball's stems, these join "unencrypted" with Encryption, "created" with Creation and VPCs with Vpc."""
    word = re.sub(r"^un(?=\w+ed$)", "", singular(word.lower()))
    word = _ENDING.sub("", word)
    return re.sub(r"(?<=\w\w)([bgmnpt])\1$", r"\1", word)


def stems(name: str) -> list[str]:
    """Of a text, or of a name such as DBInstanceIdentifier or unit_price."""
    return [stem(word) for word in _PART_OF_A_NAME.findall(name)]


_STOP_STEMS = frozenset(stems(_STOP_WORDS + _DATA_STOP_WORDS))


@dataclass(frozen=True)
class Words:
    text: str
    ordered: tuple[str, ...]
    """Every word's stem."""

    @classmethod
    def of(cls, request: str) -> "Words":
        return cls(request, tuple(map(stem, _WORD.findall(request[:_MOST_CHARACTERS]))))

    @property
    def telling(self) -> set[str]:
        """The stems that are not those of stop words."""
        return {*self.ordered, *stems(self.text[:_MOST_CHARACTERS])} - _STOP_STEMS

    @property
    def is_about_size(self) -> bool:
        return bool(_ABOUT_SIZE.search(self.text))

    @property
    def is_about_time(self) -> bool:
        return bool(_ABOUT_TIME.search(self.text))

    def mentions(self, value: object) -> bool:
        """Whether the request holds this value, as a whole."""
        text = str(value)
        if isinstance(value, bool) or not 1 < len(text) < 100:
            return False
        if stem(text) in _STOP_STEMS:  # as that of Frome is
            return (
                text.istitle()
                and text.lower() not in _STOP_WORDS + _DATA_STOP_WORDS
                and text in _WORD.findall(self.text)
            )
        is_inside = text.casefold() in self.text.casefold()  # far quicker than to compile a pattern for each value
        pattern = rf"(?i)(?<![\w-]){re.escape(text)}(?![\w-])"
        return stem(text) in self.ordered or (is_inside and bool(re.search(pattern, self.text)))

    def place_of(self, phrase: list[str]) -> range | None:
        """Where these stems first stand together."""
        starts = (at for at in range(len(self.ordered)) if list(self.ordered[at : at + len(phrase)]) == phrase)
        return next((range(at, at + len(phrase)) for at in starts), None) if phrase else None

    def is_singular(self, place: int) -> bool:
        return not _WORD.findall(self.text)[place].endswith("s")
