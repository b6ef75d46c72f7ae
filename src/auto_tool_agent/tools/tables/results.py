"""A query's rows: a list, or where that would fill the memory, a sequence that keeps them in scratch."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, overload

from auto_tool_agent.tools.tables.engine import memory_mb
from auto_tool_agent.tools.tables.table import Row

_BATCH = 1000
_BYTES_FOR_A_ROW, _BYTES_FOR_A_VALUE = 150, 80


def collect(rows: Iterable[Row]) -> Sequence[Row]:
    """Takes all the rows at once, so that an error is raised by the query and never cuts a later loop short."""
    rest, held, room = iter(rows), list[Row](), memory_mb() * 2**20 // 6
    while batch := list(islice(rest, _BATCH)):
        held += batch
        room -= len(pickle.dumps(batch)) + len(batch) * (_BYTES_FOR_A_ROW + _BYTES_FOR_A_VALUE * len(batch[0]))
        if room < 0:
            return SpooledRows(chain(held, rest))
    return held


class SpooledRows(Sequence[Row]):
    """Reads like a list. A row that is changed stays in memory from then on, so that the change lasts."""

    def __init__(self, rows: Iterator[Row]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: list[int] = []
        self._length = 0
        self._changed: dict[int, Row] = {}
        self._last: tuple[int, list[Row]] = (-1, [])
        while batch := list(islice(rows, _BATCH)):
            self._offsets.append(self._file.tell())
            self._length += len(batch)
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
        number, place = divmod(range(self._length)[index], _BATCH)
        return self._batch(number)[place]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(dict.__eq__, self, other))

    def __add__(self, other: Iterable[Row]) -> Sequence[Row]:
        return collect(chain(self, other))

    def __repr__(self) -> str:
        return f"{self._length:,} rows, of which the first are {self[:3]}"

    def _batch(self, number: int) -> list[Row]:
        if self._last[0] != number:
            self._file.seek(self._offsets[number])
            rows: list[Row] = []
            for index, values in enumerate(pickle.load(self._file), start=number * _BATCH):
                row = _SpooledRow(values)
                row.index, row.changed = index, self._changed
                rows.append(self._changed.get(index, row))
            self._last = number, rows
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
