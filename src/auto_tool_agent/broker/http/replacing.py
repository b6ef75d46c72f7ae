"""Replaces text in a stream of any length, wherever its chunks happen to end."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO

from auto_tool_agent.guest.wire import CHUNK_BYTES


@dataclass(frozen=True, repr=False)
class Replacer:
    pattern: re.Pattern[bytes]
    replacements: tuple[bytes, ...]
    """One for each group of the pattern."""
    longest_match: int

    @classmethod
    def of_patterns(cls, replacements: Mapping[bytes, bytes], longest_match: int) -> "Replacer":
        """The patterns must have no groups of their own. Where two match, the longer pattern wins."""
        patterns = sorted(replacements, key=len, reverse=True)
        either = re.compile(b"|".join(b"(%b)" % pattern for pattern in patterns) or b"(?!)")
        return cls(either, tuple(replacements[pattern] for pattern in patterns), longest_match)

    @classmethod
    def of_words(cls, replacements: Mapping[bytes, bytes]) -> "Replacer":
        patterns = {re.escape(word): replacement for word, replacement in replacements.items()}
        return cls.of_patterns(patterns, max(map(len, replacements), default=0))

    def in_bytes(self, data: bytes) -> bytes:
        return self.pattern.sub(self._replacement, data)

    def in_text(self, text: str, encoding: str = "utf-8") -> str:
        return self.in_bytes(text.encode(encoding, "replace")).decode(encoding, "replace")

    def in_stream(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Holds back the end of each chunk, where a match may have begun."""
        held = b""
        for chunk in chunks:
            held += chunk
            settled, position = len(held) - self.longest_match, 0
            pieces: list[bytes] = []
            for match in self.pattern.finditer(held):
                if match.start() >= settled:
                    break
                pieces += held[position : match.start()], self._replacement(match)
                position = match.end()
            cut = max(position, settled)
            yield b"".join([*pieces, held[position:cut]])
            held = held[cut:]
        yield self.in_bytes(held)

    def _replacement(self, match: re.Match[bytes]) -> bytes:
        return self.replacements[(match.lastindex or 1) - 1]


def chunks_of(body: IO[bytes]) -> Iterator[bytes]:
    body.seek(0)
    return iter(lambda: body.read(CHUNK_BYTES), b"")
