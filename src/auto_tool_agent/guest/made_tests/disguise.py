"""Replaces the user's values by made-up ones of the same form.

It works word by word, and a word always gets the same stand-in. So an id in an ARN, in a URL and in another table still
joins. Only the words that it is told are known stay, and so do the names of fields.
"""

import re
from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from random import Random
from typing import Any
from uuid import UUID

from auto_tool_agent.guest.made_tests.data import AS_JSON, NOW, WORD, NoTests, slots, words_in
from auto_tool_agent.guest.made_tests.values import DATE, NUMBER, Names, in_case_of, meaning, read_date, written_like

_KEY = re.compile(r"(?i:(^|[_\s-])(id|no|nr|number|key)s?$)|[a-z]I[dD]s?$")
_CLOCK = r"(?P<clock>T?\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?)(?P<zone>Z| ?[+-]\d\d:?\d\d)?"
_PIECE = re.compile(rf"(?P<date>{DATE.pattern})|{_CLOCK}|(?P<markup>%[0-9A-F]{{2}}|&[a-z]{{2,5}};)|{WORD.pattern}")
_TAG = re.compile(r"(</?[\w:?-]+|\s[\w:-]+(?==[\"'])|<\?xml[^>]*>|<!DOCTYPE html)")
_NEUTRAL = "true false yes no y n null none nan na http https www com org net csv tsv json jsonl txt log xlsx gz pdf py"
_LONGEST_TEXT = 400
_EPOCHS = (1, 1000)


class Disguise:
    def __init__(self, known: str, own_words: Collection[str], data_keys: Collection[str], sample: Any) -> None:
        """`known` is the code and the request. `data_keys` are keys that are values, such as the names of tags."""
        self._known, self._data_keys = known, data_keys
        self._kept = words_in([known, _NEUTRAL, *own_words])
        self._names, self._random = Names(self._kept | words_in(sample)), Random(1)
        self._words: dict[str, str] = {}
        self._numbers: dict[float, float] = {}
        self._times: dict[object, datetime] = {}
        places = [(holder[key], field) for holder, key, field in slots(sample)]
        keys = [str(one) for one, field in places if type(one) in (int, str) and _KEY.search(field)]
        self._ids = {key: self._names.like(key) for key in keys if key.isdigit() and not self._is_named(key)}
        self._is_month_first = any(re.match(r"\d\d?[/-](1[3-9]|[23]\d)[/-]", str(one)[:6]) for one, _ in places)

    def value(self, value: Any, field: str = "") -> Any:
        match value:
            case dict():
                return {
                    self._key(key): self.value(one, field if key == AS_JSON else str(key)) for key, one in value.items()
                }
            case list():
                return [self.value(item, field) for item in value]
            case bool() | None:
                return value
            case int() | str() if str(value) in self._ids and (_KEY.search(field) or len(str(value)) > 2):
                return type(value)(self._ids[str(value)])
            case int() | float() | Decimal():
                return written_like(value, self._number(meaning(value))) if isinstance(meaning(value), float) else None
            case str() if NUMBER.fullmatch(value) and not (value.isdigit() and len(value) > 10):
                return written_like(value, self._number(meaning(value)))
            case str():
                return self.text(value[:_LONGEST_TEXT])
            case date():
                return written_like(value, self._time(meaning(value)))
            case UUID() | time():
                return self.text(str(value))
            case timedelta():
                return self._number(value.total_seconds())
            case bytes():
                return self.text(value.hex()[:8]).encode()
        raise NoTests(f"It is given a {type(value).__name__}, which cannot be made up.")

    def text(self, text: str) -> str:
        return _PIECE.sub(self._piece, text)

    def address(self, url: str) -> str:
        """A number that stands alone in it may be an id, however short."""
        parts = re.split(r"((?<=[?&])[\w.\[\]-]+=|(?<=[/=])\d+(?=[/?&]|$))", url)
        names = {one for one in parts[1::2] if one.endswith("=")}
        return "".join(one if one in names else self._ids.get(one) or self.text(one) for one in parts)

    def markup(self, text: str) -> str:
        return "".join(part if place % 2 else self.text(part) for place, part in enumerate(_TAG.split(text)))

    def _is_named(self, word: str) -> bool:
        """A short number is in most code, and is no sign that the code means this id."""
        return word in self._kept and (len(word) > 2 or bool(re.search(rf"(?i)id\W+{word}\b", self._known)))

    def _key(self, key: Any) -> Any:
        return self.value(key) if key in self._data_keys or not isinstance(key, str) else key

    def _piece(self, piece: re.Match[str]) -> str:
        text = piece[0]
        if piece["markup"] or (not text.isalnum() and text in self._known):
            return text
        if piece["clock"]:
            clock = iter(f"{self._time(piece['clock']):%H%M%S}".ljust(len(text), "0"))
            return re.sub(r"\d", lambda _: next(clock), piece["clock"]) + re.sub(r"\d", "0", piece["zone"] or "")
        if piece["date"]:
            read = read_date(text, self._is_month_first)
            return self._time(meaning(read[0])).strftime(read[1]) if read else WORD.sub(self._word, text)
        return self._word(piece)

    def _word(self, found: re.Match[str]) -> str:
        word = found[0].lower()
        if word in self._kept or (len(word) == 1 and word.isdigit()):
            return found[0]
        if word.isdecimal() and (len(word) < 4 or 1900 <= int(word[:9]) <= 2100):
            return f"{self._number(float(word)):0{len(word)}.0f}"
        if word not in self._words:
            self._words[word] = self._ids.get(word) or self._names.like(word)
        return in_case_of(found[0], self._words[word])

    def _number(self, real: float) -> float:
        if f"{abs(real):g}" in self._kept or real in (-1, 0, 1):
            return real
        if real not in self._numbers:
            drawn = (self._draw(abs(real)) * (1 if real > 0 else -1) for _ in range(20))
            others = [one for one in drawn if one != real]
            self._numbers[real] = next((one for one in others if one not in self._numbers.values()), others[0])
        return self._numbers[real]

    def _draw(self, size: float) -> float:
        """A month, a byte of an address, a year or a Unix time stays a possible one."""
        for unit in _EPOCHS:
            if 1e9 < size / unit < 3e9:
                return self._time(size).timestamp() * unit
        if not size.is_integer():
            return round(self._random.uniform(0.05, 1 if size < 1 else 99), 2)
        low, high = (2, 12) if size <= 12 else (13, 99) if size < 100 else (100, 250)
        return float(self._random.randint(*(2008, 2024) if 1900 <= size <= 2100 else (low, high)))

    def _time(self, real: object) -> datetime:
        """Its day is above 12, so that no reader can take it for the month."""
        if real not in self._times:
            pick = self._random.randint
            drawn = (NOW - timedelta(days=pick(30, 400))).replace(
                day=pick(13, 28), hour=pick(1, 22), minute=pick(0, 59)
            )
            is_same_day = isinstance(real, datetime) and real.date() == drawn.date()
            self._times[real] = drawn - timedelta(days=365 * is_same_day)
        return self._times[real]
