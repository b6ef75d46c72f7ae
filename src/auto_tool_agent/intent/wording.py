"""How a request speaks of a table's columns and values."""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from auto_tool_agent.intent.words import Words, stem, stems
from auto_tool_agent.tools.quantities import dimensions_of

A_DENIAL = (
    r"\b(?:no|not|never|without|w/o|nobody|nothing|none|neither|nor|yet|lack\w*|missing|blanks?|empty|null|unknown"
    r"|absent|short of|await\w*|forgot\w*|omitted|still (?:need|to|waiting|owe)\w*)\b|n't\b"
)
ORDINALS = ["first", "second", "third", "fourth", "fifth"]
_OF_ANY_QUESTION = r"(?i)\b(\w{3,}est|median|average|avg|mean|going|using|tell|name|see|work out)\b"
_IN_MANY_NAMES = {"the", "per", "for"}


@dataclass(frozen=True)
class Wording:
    text: str

    @cached_property
    def words(self) -> Words:
        return Words.of(self.text)

    def names(self, column: str) -> bool:
        """Whether it has every word of a column's name, units and a "no." aside."""
        own = {one for one in stems(column) if not dimensions_of(one) and one not in ("no", "num")}
        return bool(stems(column)) and (own or set(stems(column))) <= set(self.words.ordered)

    def named_among(self, columns: Sequence[str]) -> list[str]:
        """Not "boxes", where it has that word only in "price per box", nor "bay" in "across all bays"."""
        named = {
            name: set(stems(name))
            for name in columns
            if self.names(name) and not self._has_after("across all|whatever the|regardless of", name)
        }

        def is_a_part(own: set[str]) -> bool:
            is_said_once = all(self.words.ordered.count(one) < 2 for one in own)
            return is_said_once and any(own < other for other in named.values())

        return [name for name, own in named.items() if not is_a_part(own)]

    def speaks_of(self, column: str) -> bool:
        """Of any word in a column's name, which may be cut short, as "lat" is, or in parts, as "e-mail" is."""
        starts = {*re.findall(r"[a-z]{3,}", column.lower()), re.sub(r"\W|_", "", column.lower())} - _IN_MANY_NAMES
        is_cut_short = any(one.startswith(start) for one in self.words.telling for start in starts if len(start) > 2)
        roots = [re.sub(r"(?<=\w{3})[eo]r$", "", one) for one in stems(column)]  # "owning" speaks of an owner
        return is_cut_short or not self.words.telling.isdisjoint([*stems(column), *roots])

    def has_more_than(self, known: str) -> bool:
        """Whether it has a word besides these and those of any question."""
        others = Words.of(re.sub(_OF_ANY_QUESTION, "", self.text)).telling
        return any(len(one) > 1 for one in others.difference(stems(known)))

    def distance_to_a_denial(self, column: str) -> float:
        """How many words lie between one such as "no" or "blank" and the column's, in the same clause."""
        distances = [math.inf]
        for clause in re.split(r"[.?!;:] |\bbut\b", self.text.lower()):
            for denial in re.finditer(A_DENIAL, clause):
                after, before = clause[denial.end() :].split(), clause[: denial.start()].split()[::-1]
                near = [*enumerate(after), *enumerate(before, 2)]
                distances += [place for place, word in near if Wording(word).speaks_of(column)]
        return min(distances)

    def sorts_by(self, column: str) -> bool:
        """As "whose status is" and "by region and status" do. Elsewhere the word may only say what a row is."""
        before = r"whose|with|by(?! how)|per|each|and|the(?= \w+ (?:is|was|of)\b)"
        return self.names(column) and self._has_after(before, column)

    def keeps_to(self, column: str) -> bool:
        """As "of that service" and "on the same route" do."""
        return self._has_after("that|same|own", column)

    def asks_about(self, column: str) -> bool:
        """As "which buildings" and "a badge's last swipe" do."""
        return self._has_after(
            r"which|what|whose|each|every|any one|list the|name the|\w+(?= \w+(?:'s|s')(?!\w))", column
        )

    def has_a(self, column: str) -> bool:
        """As in "have a reviewer" and "gave us an emergency phone"."""
        having = r"\b(?:have|has|had|with|g[ai]ve|provided?)(?: us| got)? an? (\w+(?: \w+)?)"
        return any(Wording(words).speaks_of(column) for words in re.findall(having, self.text.lower()))

    def ordinal_before(self, column: str) -> int | None:
        """As in "first attempts"."""
        return next((place for place, one in enumerate(ORDINALS, 1) if self._has_after(one, column)), None)

    def gives(self, column: str, value: str) -> bool:
        """A single letter counts only after the column's name, as in "grade B"."""
        if len(value) > 1:
            return self.words.mentions(value) or (value.endswith("ie") and self.words.mentions(f"{value}s"))
        found = re.findall(rf"(\w+) (?:is |of |= ?)?'?{re.escape(value.upper())}\b", self.text)
        return any(stem(word) in stems(column) for word in found)

    def rules_out(self, value: str) -> bool:
        before = r"\b(leav\w+ (out|aside)|exclud\w+|except( for)?|other than|apart from|not counting|ignor\w+|skip\w*)"
        return bool(re.search(rf"{before} ((the|any|all) )?\W?{re.escape(value)}", self.text, re.I))

    def resembles(self, value: str) -> bool:
        """As "production" does "prod", and "vans" does "Dry van"."""
        pairs = map(sorted, itertools.product(self.words.telling, Words.of(value).telling))
        return any(short == long or (len(short) > 3 and long.startswith(short)) for short, long in pairs)

    def _has_after(self, pattern: str, column: str) -> bool:
        words = re.findall(rf"\b(?:{pattern})[ -](?=(\w+))", self.text.lower())
        return not set(stems(column)).isdisjoint(stems(" ".join(words)))
