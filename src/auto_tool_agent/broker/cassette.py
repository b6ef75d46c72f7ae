"""Records the broker's replies on disk, so that they can be profiled and played back to another jail."""

import contextlib
import io
import itertools
import json
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from auto_tool_agent.broker.call_log import CallLog
from auto_tool_agent.guest import wire

MOST_BYTES = 512 * 2**20
_EXCERPT_CALLS, _EXCERPT_BYTES = 60, 4 * 2**20

_Extent = tuple[int, int]


@dataclass(eq=False)
class Entry:
    function: str
    arguments: dict[str, Any]
    cell: int
    reply: _Extent
    bodies: list[list[_Extent]] = field(default_factory=list)


class Cassette:
    def __init__(self, call_log: CallLog) -> None:
        self._call_log = call_log
        self.entries: list[Entry] = []
        self._samples: list[Entry] = []
        self.is_whole = True
        """False once it has run out of room."""
        self._file = tempfile.SpooledTemporaryFile(2**20)  # noqa: SIM115
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        return sum(size for entry in self.entries for _, size in itertools.chain([entry.reply], *entry.bodies))

    def recording(self, function: str, serve: Callable[..., Any]) -> Callable[..., Any]:
        def record(**arguments: Any) -> Any:
            try:
                reply = {"value": serve(**arguments)}
            except wire.CallFailed as failure:
                reply = {"error": [failure.kind, str(failure)]}
            streams: list[IO[bytes]] = []
            line = wire.encode(reply, lambda stream: _index_after_adding(streams, stream))
            entry = Entry(function, arguments, self._call_log.cell, self._write(line), [[] for _ in streams])
            self.entries.append(entry)
            taps: list[Any] = [
                _Tap(stream, self._write, kept) for stream, kept in zip(streams, entry.bodies, strict=True)
            ]
            reply = wire.decode(line, taps.__getitem__) if taps else reply
            return _value_of(reply)

        return record

    @contextlib.contextmanager
    def sampling(self) -> Iterator[None]:
        """What is recorded meanwhile is kept apart. A jail may remember such a reply, and a fresh one ask again."""
        first = len(self.entries)
        yield
        self._samples += self.entries[first:]
        del self.entries[first:]

    def reply_of(self, entry: Entry, most_bytes: int = MOST_BYTES) -> wire.Message:
        """It holds `value` or `error`. A body holds as much as the jail read, up to `most_bytes`."""
        return wire.decode(self._read(entry.reply), lambda n: self._body(entry.bodies[n], most_bytes))

    def replies_to(self, function: str) -> Iterator[tuple[dict[str, Any], Any]]:
        """The arguments and the value of each call that had one."""
        for entry in self.entries:
            if entry.function == function and entry.reply[1] and "value" in (reply := self.reply_of(entry)):
                yield entry.arguments, reply["value"]

    def excerpt(self, cell: int) -> list[dict[str, Any]]:
        """A cell's first replies to each operation, as lines for `wire.decode` and the bodies that they name."""
        found, counts, size = [], Counter[str](), 0
        for entry in self.entries:
            kind = repr([entry.function, *map(entry.arguments.get, ("operation", "region", "profile", "name"))])
            has_room = counts[kind] < (_EXCERPT_CALLS if size < _EXCERPT_BYTES else 1)
            if entry.cell == cell and has_room and 0 < entry.reply[1] < _EXCERPT_BYTES:
                asked = wire.encode({"function": entry.function, "arguments": entry.arguments}, lambda _: -1)
                bodies = [self._body(body, _EXCERPT_BYTES).read() for body in entry.bodies]
                found.append({"call": asked.decode(), "reply": self._read(entry.reply).decode(), "bodies": bodies})
                counts[kind] += 1
                size += entry.reply[1] + sum(map(len, bodies))
        return found

    def holds(self, text: str) -> bool:
        """Whether a reply, or the region that it came from, may hold this text, in any letter case."""
        wanted = text.lower().encode()

        def parts(entry: Entry) -> Iterator[bytes]:
            yield self._read(entry.reply)
            yield str(entry.arguments.get("region")).encode()
            yield from (b"".join(map(self._read, body)) for body in entry.bodies)

        is_as_stored = self.is_whole and text.isascii()
        return not is_as_stored or any(wanted in part.lower() for entry in self.entries for part in parts(entry))

    def player(self, function: str) -> Callable[..., Any]:
        """Gives each call the reply to its twin. With none, as when it holds the time, one to the same operation."""
        entries = [entry for entry in self.entries if entry.function == function]
        twins: dict[str, list[Entry]] = {}
        for entry in entries:
            twins.setdefault(_exactly(entry.arguments), []).append(entry)
        sampled = {_exactly(entry.arguments): [entry] for entry in self._samples if entry.function == function}
        twins, played = sampled | twins, set[Entry]()

        def play(**arguments: Any) -> Any:
            if not (alike := twins.get(_exactly(arguments))):
                alike = [e for e in entries if _roughly(e.arguments) == _roughly(arguments)]
                alike = [e for e in alike if _texts(e.arguments) == _texts(arguments)] or alike
            if not alike:
                raise wire.CallFailed("refused", "The run made no such call.")
            entry = next((entry for entry in alike if entry not in played), alike[-1])
            played.add(entry)
            return _value_of(self.reply_of(entry))

        return play

    def _body(self, extents: list[_Extent], most_bytes: int) -> IO[bytes]:
        body = io.BytesIO()
        for start, size in extents:
            body.write(self._read((start, min(size, most_bytes - body.tell()))))
        body.seek(0)
        return body

    def _write(self, data: bytes) -> _Extent:
        with self._lock:
            with contextlib.suppress(OSError):
                if self.is_whole and (start := self._file.seek(0, io.SEEK_END)) + len(data) <= MOST_BYTES:
                    return start, self._file.write(data)
            self.is_whole = False
            return 0, 0

    def _read(self, extent: _Extent) -> bytes:
        with self._lock:
            self._file.seek(extent[0])
            return self._file.read(extent[1])


@dataclass(frozen=True)
class _Tap:
    stream: IO[bytes]
    write: Callable[[bytes], _Extent]
    kept: list[_Extent]

    def read(self, *size: int) -> bytes:
        data = self.stream.read(*size)
        self.kept.append(self.write(data))
        return data

    def close(self) -> None:
        self.stream.close()


def _index_after_adding(streams: list[IO[bytes]], stream: IO[bytes]) -> int:
    streams.append(stream)
    return len(streams) - 1


def _value_of(reply: wire.Message) -> Any:
    if "error" in reply:
        raise wire.CallFailed(*reply["error"])
    return reply["value"]


def _exactly(arguments: dict[str, Any]) -> str:
    return json.dumps(arguments | {"tool": ""}, sort_keys=True, default=lambda v: "" if hasattr(v, "read") else repr(v))


def _texts(arguments: dict[str, Any]) -> dict[str, str]:
    """They tell one query from another, where the times of both have moved on."""
    params = arguments.get("params")
    return {name: one for name, one in params.items() if isinstance(one, str)} if isinstance(params, dict) else {}


def _roughly(arguments: dict[str, Any]) -> list[str]:
    return [
        str(arguments.get(name)).partition("?")[0]
        for name in ("service", "operation", "region", "method", "url", "name", "query")
    ]
