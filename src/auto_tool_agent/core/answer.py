"""An answer's value, spooled to disk so that its size costs no memory."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import IO, Any

_decode = json.JSONDecoder(parse_float=Decimal, parse_constant=lambda _: None).decode


@dataclass(frozen=True)
class Answer:
    """JSON lines: one for each item if `listed`, else one for the whole value.

    Values are dicts with text keys, lists, text, int, Decimal (every number with a fraction), bool and None.
    """

    spool: IO[bytes]
    listed: bool

    @classmethod
    def of(cls, value: object) -> "Answer":
        from auto_tool_agent.guest.plain import to_lines

        listed, lines = to_lines(value)
        return cls(io.BytesIO(b"".join(lines)), listed)

    def items(self) -> Iterator[Any]:
        """Reads the lines from the start, lazily. One reading at a time."""
        self.spool.seek(0)
        return (_decode(line.decode()) for line in self.spool)

    @property
    def value(self) -> Any:
        """The whole value, in memory."""
        return list(self.items()) if self.listed else next(self.items())
