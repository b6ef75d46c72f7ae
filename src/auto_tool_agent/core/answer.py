"""An answer's value, spooled to disk so that its size costs no memory."""

import io
import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import IO, Any

decode = json.JSONDecoder(parse_float=Decimal, parse_constant=lambda _: None).decode
_BATCH_BYTES = 1 << 16


@dataclass(frozen=True)
class Answer:
    """JSON lines: one for each item if `listed`, else one for the whole value.

    Values are dicts with text keys, lists, text, int, Decimal (every number with a fraction), bool and None.
    """

    spool: IO[bytes]
    listed: bool
    columns: tuple[str, ...] = ()  # known without any row, so an empty answer keeps its header
    mend: Callable[[Any], Any] | None = None  # changes each item as it is read, which saves a second spool

    @classmethod
    def of(cls, value: object, columns: tuple[str, ...] = ()) -> "Answer":
        from auto_tool_agent.guest.plain import to_lines

        listed, lines = to_lines(value)
        return cls(io.BytesIO(b"".join(lines)), listed, columns)

    def items(self) -> Iterator[Any]:
        """Reads the lines from the start, lazily. Readings may overlap within a thread."""
        self.spool.seek(0)
        while lines := self.spool.readlines(_BATCH_BYTES):
            position = self.spool.tell()
            batch = decode(f"[{b','.join(lines).decode()}]")  # several times faster than a call for each line
            yield from map(self.mend, batch) if self.mend else batch
            self.spool.seek(position)

    def in_pieces(self) -> Iterator[bytes]:
        """Its lines as `items` would give them, in batches."""
        if self.mend:
            from auto_tool_agent.guest.plain import to_lines

            lines = to_lines(self.items())[1]
            return iter(lambda: b"".join(itertools.islice(lines, 1000)), b"")
        self.spool.seek(0)
        return iter(lambda: self.spool.read(_BATCH_BYTES), b"")

    @property
    def size(self) -> int:
        """In bytes."""
        return self.spool.seek(0, io.SEEK_END)

    def head(self, most: int) -> tuple["Answer", int]:
        """Its first items, and how many it has in all."""
        self.spool.seek(0)
        lines = list(itertools.islice(self.spool, most))
        return replace(self, spool=io.BytesIO(b"".join(lines))), len(lines) + sum(1 for _ in self.spool)

    @property
    def value(self) -> Any:
        """The whole value, in memory."""
        return list(self.items()) if self.listed else next(self.items())
