"""A row cannot be copied alone: the rows that it joins and the replies about it must follow, under new names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, zip_longest
from typing import Any

from auto_tool_agent.guest.made_tests.data import (
    WORD,
    Data,
    Slot,
    Source,
    address_of,
    mapped,
    slots,
    tables_in,
    words_in,
)
from auto_tool_agent.guest.made_tests.values import Names, in_case_of, is_made_up

_MOST_JOINED = 2


@dataclass(frozen=True)
class Family:
    """A row with all that bears its names."""

    data: Data
    homes: list[list[Any]]
    """The list in which each member belongs. That of a whole source is the data."""
    members: list[Any]
    names: frozenset[str]

    @cached_property
    def slots(self) -> list[Slot]:
        """A member that is a bare value, such as a line of a log, has one too."""
        found: list[Slot] = []
        for place, (home, member) in enumerate(zip(self.homes, self.members, strict=True)):
            if home is self.data:
                found += slots(member.get("content"))
            else:
                found += slots(member) if isinstance(member, dict | list) else [(self.members, place, "")]
        return found

    @cached_property
    def _twins(self) -> dict[int, list[int]]:
        """The slots that hold one fact: a field of the row, and the same field in AWS's replies about that row."""
        row, pairs = self.members[0], zip(self.homes, self.members, strict=True)
        replies = [one.get("content") for home, one in pairs if home is self.data and one["kind"] == "aws"]
        holders = {id(row), *(id(holder) for holder, _, _ in slots(replies))}
        by_field = defaultdict[object, list[int]](list)
        for number, (holder, key, _) in enumerate(self.slots if isinstance(row, dict) else ()):
            if id(holder) in holders and key in row and row[key] == holder[key]:
                by_field[key].append(number)
        return {number: twins for twins in by_field.values() for number in twins}

    def copy(self, names: Names, edits: Mapping[int, Any]) -> "Family":
        """`edits` has a new value for some slots, by their numbers. `...` takes the field out."""
        fresh = {name: names.like(name) for name in sorted(self.names)}
        rename = partial(_renamed, fresh)
        members = mapped(self.members, rename)
        places = Family(self.data, self.homes, members, self.names).slots
        edits = {twin: value for number, value in edits.items() for twin in self._twins.get(number, [number])}
        for number, value in edits.items():
            holder, key, _ = places[number]
            if value is ...:
                del holder[key]
            else:
                holder[key] = mapped(value, rename)
        return Family(self.data, self.homes, members, frozenset(fresh.values()))

    def move_in(self) -> None:
        for home, member in zip(self.homes, self.members, strict=True):
            home.append(member)

    def move_out(self) -> None:
        """Only the last to move in can."""
        for home in self.homes:
            home.pop()


def _renamed(fresh: Mapping[str, str], leaf: Any) -> Any:
    def word(found: re.Match[str]) -> str:
        return in_case_of(found[0], fresh[found[0].lower()]) if found[0].lower() in fresh else found[0]

    if isinstance(leaf, str):
        return WORD.sub(word, leaf)
    return int(fresh[str(leaf)]) if type(leaf) is int and str(leaf) in fresh else leaf


def families_in(data: Data, fixed: set[str]) -> list[Family]:
    """One for each row that is in no other's, by turns from each table. `fixed` words are never a row's own."""
    fixed = fixed | words_in([source for source in data if source["kind"] == "scope"])
    taken, by_table = set[int](), list[list[Family]]()
    for source in data:
        for table in tables_in(source.get("content")):
            by_table.append([])
            for row, names in _with_names(table, fixed | words_in(address_of(source))):
                if id(row) not in taken and id(source) not in taken:
                    by_table[-1].append(family := _family_of(row, table, names, data))
                    taken.update(id(member) for member in family.members if isinstance(member, dict | list))
    if any(source["kind"] == "folder" for source in data):  # each file of a listed folder is a row of it
        files = [source for source in data if source["kind"] == "file"]
        named = _with_names([file["path"] for file in files], fixed)
        by_table.append(
            [Family(data, [data], [one], names) for one, (_, names) in zip(files, named, strict=True) if names]
        )
    return [family for family in chain(*zip_longest(*by_table)) if family]


def _with_names(table: list[Any], fixed: set[str]) -> Iterator[tuple[Any, frozenset[str]]]:
    """A row's names are the made-up words that only it has, outside the columns whose values repeat."""
    counts = Counter(word for row in table for word in words_in(row))
    cells = Counter(
        cell for row in table if isinstance(row, dict) for cell in row.items() if type(cell[1]) in (str, int)
    )
    groups = {column for (column, value), count in cells.items() if count > 1 and value}
    for row in table:
        own = [value for key, value in row.items() if key not in groups] if isinstance(row, dict) else row
        yield row, frozenset(word for word in words_in(own) - fixed if counts[word] == 1 and is_made_up(word))


def _family_of(row: Any, table: list[Any], names: frozenset[str], data: Data) -> Family:
    homes, members = [table], [row]
    for source in data if names else ():
        if names & words_in(address_of(source)) and not _is_about_many(source, names, data):
            homes.append(data)
            members.append(source)
            continue
        for other in tables_in(source.get("content")):
            joined = [one for one in other if other is not table and names & words_in(one)][:_MOST_JOINED]
            homes += [other] * len(joined)
            members += joined
    return Family(data, homes, members, names)


def _is_about_many(source: Source, names: frozenset[str], data: Data) -> bool:
    """A list of one id is a batch too, unless the same call is made for each of the other ids."""
    lists = [one for one in tables_in(source.get("params")) if names & words_in(one)]
    if source["kind"] != "aws" or not lists:
        return source["kind"] != "database" and bool(lists)
    alike = [one for one in data if one["kind"] == "aws" and _but_for_lists(one) == _but_for_lists(source)]
    return len(alike) == 1 or any(len(one) > 1 for one in lists)


def _but_for_lists(call: Source) -> Source:
    params: Source = {key: [] if isinstance(value, list) else value for key, value in call["params"].items()}
    return call | {"params": params, "content": None}
