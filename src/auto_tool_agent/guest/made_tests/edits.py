"""The values worth trying in a row: on the edge of each condition, on either side of it, and the opposite."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import chain, zip_longest
from typing import Any

from auto_tool_agent.guest.made_tests.code import Code
from auto_tool_agent.guest.made_tests.data import NOW, WORD, leaves
from auto_tool_agent.guest.made_tests.families import Family
from auto_tool_agent.guest.made_tests.values import DATE, in_case_of, is_made_up, meaning, written_like

_PIECE = re.compile(rf"{DATE.pattern}([T ]\d\d:\d\d:\d\d)?|\d+\.\d+|{WORD.pattern}")
_OPPOSITES = {"true": "false", "false": "true", "yes": "no", "no": "yes"}
_DAY = timedelta(days=1)
_MOST_PARTNERS = 4


class Edits:
    def __init__(self, family: Family, code: Code, operands: Iterable[tuple[Any, Any]]) -> None:
        """`operands` are the pairs of values that the tool compared."""
        self._family, self._code = family, code
        self._partners: dict[Any, list[Any]] = {}
        for left, right in operands:
            for one, other in ((left, right), (right, left)):
                if (key := _key_of(one)) is not None and other is not None:
                    self._partners.setdefault(key, []).append(other)

    def each(self) -> list[tuple[int, Any]]:
        """Slots' numbers with values, by turns for each field that the code names."""
        by_field: dict[object, list[tuple[int, Any]]] = {}
        for number, (holder, key, field) in enumerate(self._family.slots):
            value, kind = holder[key], (field or number, isinstance(key, int))
            if kind not in by_field and (self._code.mentions(field) or not field):
                others = chain(
                    self._from_partners(value), self._from_constants(value, field), self._opposites(value, key, field)
                )
                if distinct := {repr(one): one for one in others if repr(one) != repr(value)}:
                    by_field[kind] = [(number, one) for one in distinct.values()]
        return [edit for edit in chain(*zip_longest(*by_field.values())) if edit]

    def onto_the_edges(self) -> dict[int, Any]:
        """Makes each field that decides equal to its first constant."""
        places = enumerate(self._family.slots)
        found = {
            number: next(self._from_constants(holder[key], field), None) for number, (holder, key, field) in places
        }
        return {number: value for number, value in found.items() if value is not None}

    def _from_partners(self, value: Any) -> Iterator[Any]:
        """What this very value was compared with, which may be an argument, a cut-off or another row's field."""
        others = []
        for other in self._partners.get(_key_of(value), [])[: 2 * _MOST_PARTNERS]:
            is_several = isinstance(other, list | tuple | set | dict)
            others += sorted(other, key=str)[:_MOST_PARTNERS] if is_several else [other]
        for other in list({repr(one): one for one in others}.values())[:_MOST_PARTNERS]:
            yield from _around(value, other)
        for piece in _PIECE.finditer(value) if isinstance(meaning(value), str) else ():  # the code may split a line
            if piece[0] != value:
                yield from (
                    value[: piece.start()] + one + value[piece.end() :] for one in self._from_partners(piece[0])
                )

    def _from_constants(self, value: Any, field: str) -> Iterator[Any]:
        meant, constants = meaning(value), self._code.constants_for(field)
        if self._code.has_query and self._code.decides_by(field):  # a query's parameters
            constants += [one for one in leaves(self._family.data[0]) if not isinstance(meaning(one), str)]
        for constant in constants:
            yield from _around(value, constant)
        for number in [*(one for one in constants if type(one) in (int, float)), *self._code.numbers][:_MOST_PARTNERS]:
            ages = [NOW - _DAY * (number + step) for step in (0, 1, -1)] if 0 < number < 1900 else []
            if isinstance(meant, datetime):
                month = [meant.replace(day=15, month=int(number))] if 1 <= number <= 12 else []
                year = [meant.replace(day=15, year=int(number))] if 1900 <= number <= 2100 else []
                yield from (written_like(value, moment) for moment in (*year, *month, *ages))
            elif isinstance(meant, float) and meant > 1e9:  # a Unix time, in seconds or milliseconds
                yield from (written_like(value, one.timestamp() * (1000 if meant > 1e12 else 1)) for one in ages)

    def _opposites(self, value: Any, key: Any, field: str) -> Iterator[Any]:
        decides, meant = self._code.decides_by(field), meaning(value)
        if isinstance(value, bool):
            yield not value
        elif isinstance(value, str) and value.lower() in _OPPOSITES:
            yield in_case_of(value, _OPPOSITES[value.lower()])
        elif isinstance(value, list) and value:
            yield from ([], [*value, value[-1]], value[:1])
        elif isinstance(meant, float) and decides and not is_made_up(str(value)):
            yield from (written_like(value, 0), written_like(value, meant * 1000))
        if decides and isinstance(key, str):
            is_a_column = any(field in leaves(source.get("columns")) for source in self._family.data)
            yield None if is_a_column else ...


def _key_of(value: Any) -> Any:
    meant = meaning(value)
    return meant.lower() if isinstance(meant, str) else meant if isinstance(meant, float | datetime) else None


def _around(value: Any, other: Any) -> Iterator[Any]:
    meant, edge = meaning(value), meaning(other)
    if isinstance(meant, float) and isinstance(edge, float):
        yield from (written_like(value, edge + step) for step in (0, 1, -1, 7 + abs(edge)))
    elif isinstance(meant, datetime) and isinstance(edge, datetime):
        yield from (written_like(value, edge + _DAY * step) for step in (0, 1, -1))
    elif isinstance(meant, str) and isinstance(other, str) and other:
        yield from (str(other), f"{other}-maple", "alder", "yarrow", "Alder", f"maple-{other}")
