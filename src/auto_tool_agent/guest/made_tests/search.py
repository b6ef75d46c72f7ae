"""Adds the rows that a tool's conditions call for, and takes out what it does not read.

A new row is a copy of one that is there, with one value changed. It stays if a condition then comes out in a new way.
The search is seeded and counts its trials, so the same call gives the same tests.
"""

import re
from collections import deque
from collections.abc import Mapping
from datetime import datetime, timedelta
from random import Random
from typing import Any

from auto_tool_agent.guest.made_tests.code import Code
from auto_tool_agent.guest.made_tests.data import (
    AS_JSON,
    IDENTIFIER,
    Data,
    Source,
    address_of,
    mapped,
    slots,
    tables_in,
    words_in,
)
from auto_tool_agent.guest.made_tests.edits import Edits
from auto_tool_agent.guest.made_tests.families import Family, families_in
from auto_tool_agent.guest.made_tests.runner import Raised, Runner, Trial
from auto_tool_agent.guest.made_tests.surroundings import place_of
from auto_tool_agent.guest.made_tests.values import Names, is_made_up, meaning, written_like

_TRIALS, _SLOW_TRIALS, _FIRST_FAMILIES, _MOST_ADDED = 60, 24, 8, 16
_IS_SLOW = re.compile(r"boto3|SCOPES|pandas|matplotlib|sql\(|'format': '(workbook|parquet)")


class Search:
    def __init__(self, runner: Runner, data: Data, code: Code) -> None:
        self._runner, self._code, self._random = runner, code, Random(1)
        self._names = Names(words_in(data) | code.words)
        self.data: Data = mapped(data)
        self.last = self._trial()
        """Of the data as it is now."""

    def mend(self) -> None:
        """The few rows may lack one that passes the tool's conditions, or making one up may have spoilt it."""
        for family in families_in(self.data, self._code.words)[:_FIRST_FAMILIES]:
            if isinstance(self.last.result, Raised):
                copy = self._add(family, Edits(family, self._code, ()).onto_the_edges())
                if not self._stands(self._trial()):
                    copy.move_out()
        for table in [table for source in self.data for table in tables_in(source.get("content"))]:
            for place in reversed(range(len(table))):
                if isinstance(self.last.result, Raised):
                    row = table.pop(place)
                    if not self._stands(self._trial()):
                        table.insert(place, row)

    def prune(self) -> None:
        """Leaves out the sources and fields that make no difference, so that a person can read the rest."""
        world = self.last.world
        calls = {one["call"] for one in self.data if id(one) in world.used and "call" in one}

        def is_read(source: Source) -> bool:
            if "path" in source:
                place = place_of(source["path"])
                return place in world.opened or (source["kind"] == "file" and place.rpartition("/")[0] in world.opened)
            is_needed = source["kind"] == "arguments" or (source["kind"] == "scope" and bool(calls))
            return is_needed or id(source) in world.used or source.get("call") in calls

        whole = list(filter(is_read, self.data))
        asked = {word for one in whole for word in words_in(address_of(one)) if is_made_up(word)}
        self.data = [one | {"content": self._lean(one["content"], asked)} if _has_fields(one) else one for one in whole]
        trial = self._trial() if self.data != whole else self.last
        if _is_part(trial.result, self.last.result) and trial.watcher.outcomes == self.last.watcher.outcomes:
            self.last = trial
        else:
            self.data = whole

    def extend(self) -> None:
        families = families_in(self.data, self._code.words)
        if self._code.has_query:
            self._add_for_queries(families)
        if self.last.watcher.outcomes or (self._code.conditions and not self._code.has_query):
            families = [*self._follow_conditions(families), *families]
        # A tie, and other numbers. The last row counts if any does, so that a loop which ends early is caught.
        for number, family in enumerate([] if self._code.has_query else [*families[:1], *reversed(families[:3])]):
            copy = self._add(family, {}, is_a_tie=number == 0)
            if not self._stands(self._trial()):
                copy.move_out()

    def grow(self, rows: int) -> None:
        """With copies that have other numbers, whatever the tool makes of them."""
        families = families_in(self.data, self._code.words)
        for number in range(rows if families else 0):
            self._add(families[number % len(families)], {})

    def _trial(self) -> Trial:
        return self._runner.trial(self.data, is_watched=True)

    def _stands(self, trial: Trial) -> bool:
        if not isinstance(trial.result, Raised):
            self.last = trial
        return self.last is trial

    def _lean(self, value: Any, asked: set[str], is_row: bool = False) -> Any:
        """A row keeps what the code names, what other calls ask by, and a name to be known by."""
        if isinstance(value, list):
            return [self._lean(item, asked, is_row=True) for item in value]
        if not isinstance(value, dict) or _is_read_whole(value):
            return value
        names = [key for key, item in value.items() if IDENTIFIER.search(str(key)) and isinstance(item, str | int)]
        needed = {"BucketRegion", *names[:is_row], *(key for key in names if words_in(value[key]) & asked)}
        kept = {}
        for key, item in value.items():
            if any(self._code.mentions(field) for *_, field in slots({key: item})):
                kept[key] = self._lean(item, asked) or item
            elif key in needed or (not is_row and any(tables_in(item))):
                kept[key] = self._lean(item, asked)
        return kept

    def _add(self, family: Family, edits: Mapping[int, Any], is_a_tie: bool = False) -> Family:
        """The numbers and dates that decide nothing are drawn anew."""
        free = (
            {}
            if is_a_tie
            else {
                n: holder[key]
                for n, (holder, key, field) in enumerate(family.slots)
                if not self._code.decides_by(field)
            }
        )
        drawn = {number: other for number, value in free.items() if (other := self._drawn(value)) is not None}
        copy = family.copy(self._names, {**drawn, **edits})
        copy.move_in()
        return copy

    def _drawn(self, value: Any) -> Any:
        meant, pick = meaning(value), self._random
        if isinstance(meant, datetime):
            return written_like(value, (meant - timedelta(days=pick.randint(0, 90))).replace(day=pick.randint(13, 28)))
        if not (isinstance(meant, float) and 0 < meant < 1e9) or is_made_up(str(value)) or meant in self._code.numbers:
            return None
        low, high = (2008, 2024) if 1900 <= meant <= 2100 else (1, 12) if meant <= 12 else (13, 250)
        return written_like(value, round(pick.uniform(low, high), 2))

    def _follow_conditions(self, families: list[Family]) -> list[Family]:
        """Gives the new families, those that change the result first."""
        trials = _SLOW_TRIALS if _IS_SLOW.search(self._code.text + repr(self.data)) else _TRIALS
        queue = deque[tuple[Family, dict[int, Any]]]((family, {}) for family in families[:_FIRST_FAMILIES])
        seen, tried, added = set[object](), set[object](), list[tuple[bool, Family]]()
        while queue and trials and len(added) < _MOST_ADDED:
            (family, edits), before, trials = queue.popleft(), self.last, trials - 1
            copy, trial = self._add(family, edits), self._trial()
            risen, counts = trial.watcher.outcomes - before.watcher.outcomes, trial.result != before.result
            found = {(outcome, counts, min(times, 2)) for outcome, times in risen.items()} | {(None, counts, 0)}
            if found <= seen or not self._stands(trial):
                copy.move_out()
                continue
            seen |= found
            added.append((counts, copy))
            path = frozenset(site for site, _ in risen), counts
            offered = Edits(copy, self._code, trial.watcher.operands).each()
            fresh = {(path, copy.slots[number][2], repr(value)): {number: value} for number, value in offered}
            following = [(copy, edit) for key, edit in fresh.items() if key not in tried]
            tried.update(fresh)
            # A change shows best on a row that gets through.
            queue = deque([*following, *queue] if counts else [*queue, *following])
        return [family for counts, family in sorted(added, key=lambda one: not one[0])]

    def _add_for_queries(self, families: list[Family]) -> None:
        """A query's conditions cannot be watched, and each trial is slow. So these rows are added all at once."""
        added = [self._add(family, Edits(family, self._code, ()).onto_the_edges()) for family in families[:2]]
        for base in added[:1]:
            added += [self._add(base, dict([edit])) for edit in Edits(base, self._code, ()).each()[:_MOST_ADDED]]
        added += [self._add(family, {}) for family in families[:4]]
        while added and not self._stands(self._trial()):
            for _ in range(len(added) // 2 + 1):
                added.pop().move_out()


def _has_fields(source: Source) -> bool:
    """That can be left out. A table keeps its columns, and a web reply the fields that tell of its pages."""
    is_json = source.get("format", "json") in ("json", "json lines")
    return "content" in source and is_json and source["kind"] in ("aws", "file")


def _is_read_whole(value: dict[Any, Any]) -> bool:
    """By the readers of tags and policies, with no field named in the tool's code."""
    return AS_JSON in value or "Statement" in value or {str(key).lower() for key in value} == {"key", "value"}


def _is_part(part: Any, whole: Any) -> bool:
    """Whether it is the same but for fields that are gone, as when a tool returns its rows as they came."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _is_part(value, whole[key]) for key, value in part.items())
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_is_part, part, whole))
    return bool(part == whole)
