"""A query's rows: a list, or where that would fill the memory, a sequence that keeps them in scratch."""

import os
import pickle
import tempfile
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, islice, repeat
from typing import Any, overload

from auto_tool_agent.tools.tables.table import Row

_MEMORY_OUTSIDE_A_JAIL_MB = 4096
_BATCH = 1000
_BYTES_FOR_A_ROW, _BYTES_FOR_A_VALUE = 150, 80


@dataclass(frozen=True)
class Batch:
    """Some rows, by column: to convert, send or store a whole column takes no step of Python for each cell."""

    names: Sequence[str]
    columns: Sequence[Sequence[Any]]
    length: int
    readers: Mapping[int, Callable[[Any], Any]] = field(default_factory=dict)
    """By place, for the columns that are still as they were sent, since a text is stored far faster than a Decimal."""

    def column(self, place: int) -> Sequence[Any]:
        cells, read = self.columns[place], self.readers.get(place)
        return [None if cell is None else read(cell) for cell in cells] if read else cells

    def rows(self, kind: Callable[[Any], Any] = dict) -> list[Any]:
        values = zip(*map(self.column, range(len(self.names))), strict=True) if self.names else [()] * self.length
        return list(map(kind, map(zip, repeat(self.names), values)))


def memory_mb() -> int:
    return int(os.environ.get("AUTO_TOOL_AGENT_MEMORY_MB", _MEMORY_OUTSIDE_A_JAIL_MB))


def batches_of(rows: Iterable[Row]) -> Iterator[Batch]:
    for names, alike in groupby(rows, tuple):
        while some := list(islice(alike, _BATCH)):
            yield Batch(names, list(zip(*map(dict.values, some), strict=True)), len(some))


def rows_in(batches: Iterable[Batch]) -> Iterator[Row]:
    return chain.from_iterable(map(Batch.rows, batches))


def collect(batches: Iterable[Batch]) -> Sequence[Row]:
    """Takes all the rows at once, so that an error is raised by the query and never cuts a later loop short."""
    rest, held, room = iter(batches), list[Batch](), memory_mb() * 2**20 // 6
    for batch in rest:
        held.append(batch)
        room -= len(pickle.dumps(batch)) + batch.length * (_BYTES_FOR_A_ROW + _BYTES_FOR_A_VALUE * len(batch.names))
        if room < 0:
            return SpooledRows(chain(held, rest))
    return list(rows_in(held))


class SpooledRows(Sequence[Row]):
    """Reads like a list. A row that is changed stays in memory from then on, so that the change lasts."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: list[int] = []
        self._starts: list[int] = []
        self._length = 0
        self._changed: dict[int, Row] = {}
        self._last: tuple[int, list[Row]] = (-1, [])
        for batch in batches:
            self._offsets.append(self._file.tell())
            self._starts.append(self._length)
            self._length += batch.length
            pickle.dump(batch, self._file)

    def __del__(self) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(map(self._batch, range(len(self._offsets))))

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return [self[one] for one in range(self._length)[index]]
        index = range(self._length)[index]
        number = bisect_right(self._starts, index) - 1
        return self._batch(number)[index - self._starts[number]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(dict.__eq__, self, other))

    def __add__(self, other: Iterable[Row]) -> Sequence[Row]:
        return collect(batches_of(chain(self, other)))

    def __repr__(self) -> str:
        return f"{self._length:,} rows, of which the first are {self[:3]}"

    def _batch(self, number: int) -> list[Row]:
        if self._last[0] != number:
            self._file.seek(self._offsets[number])
            rows, start, changed = pickle.load(self._file).rows(_SpooledRow), self._starts[number], self._changed
            for index, row in enumerate(rows, start):
                row.index, row.changed = index, changed
            self._last = number, list(map(changed.get, range(start, start + len(rows)), rows)) if changed else rows
        return self._last[1]


def _keeping(method: str) -> Any:
    def kept(row: "_SpooledRow", *arguments: Any, **named: Any) -> Any:
        row.changed[row.index] = row
        return getattr(dict, method)(row, *arguments, **named)

    return kept


class _SpooledRow(dict[str, Any]):
    __slots__ = ("changed", "index")
    changed: dict[int, Row]
    index: int

    __setitem__, __delitem__, __ior__ = map(_keeping, ("__setitem__", "__delitem__", "__ior__"))
    update, setdefault, pop, popitem = map(_keeping, ("update", "setdefault", "pop", "popitem"))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
