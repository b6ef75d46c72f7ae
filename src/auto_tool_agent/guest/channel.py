"""The jail's end of the pipes to the host: commands come in, and calls go out, from any number of threads."""

import io
import itertools
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import IO, Any

from auto_tool_agent.guest import wire

Call = Callable[..., Any]


class Channel:
    def __init__(self) -> None:
        """Takes over stdin and stdout. Written code then reads an empty input, and prints to stderr."""
        self._incoming = os.fdopen(os.dup(0), "rb")
        self._outgoing = os.fdopen(os.dup(1), "wb")
        self._output = os.dup(2)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._owner = os.getpid()
        self._numbers = itertools.count()
        self._sending = threading.Lock()
        self._commands: SimpleQueue[wire.Message] = SimpleQueue()
        self._waiting: dict[int, SimpleQueue[wire.Message]] = {}
        self.is_in_a_cell = False
        """An interrupt is dropped at any other time, since it would end the process."""
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._receive, daemon=True).start()

    def commands(self) -> Iterator[wire.Message]:
        while True:
            yield self._commands.get()

    def finish(self, result: wire.Message) -> None:
        """Ends the present command."""
        if os.getpid() != self._owner:
            os._exit(0)  # a child that the cell forked has run off its end
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
        os.write(self._output, wire.END_OF_OUTPUT)
        self._send({"result": result})

    def call(self, function: str, /, **arguments: Any) -> Any:
        """Calls a function of the host, and waits for its value."""
        if os.getpid() != self._owner:
            raise wire.CallFailed("refused", "Child processes have no network. Use threads.")
        number = next(self._numbers)
        replies = self._waiting[number] = SimpleQueue[wire.Message]()
        self._send({"call": number, "function": function, "arguments": arguments})
        reply = replies.get()
        if "error" in reply:
            raise wire.CallFailed(*reply["error"])
        return reply["value"]

    def upload(self, pieces: Iterable[bytes]) -> int:
        """Streams bytes to a spool on the host, and gives its number."""
        number, chunk = next(self._numbers), bytearray()
        for piece in pieces:
            chunk += piece
            while len(chunk) >= wire.CHUNK_BYTES:
                self._send({"upload": number, "data": chunk[: wire.CHUNK_BYTES]})
                del chunk[: wire.CHUNK_BYTES]
        self._send({"upload": number, "data": chunk})
        return number

    def _send(self, message: wire.Message) -> None:
        line = wire.encode(message, lambda stream: self.upload(_chunks(stream)))
        with self._sending:
            self._outgoing.write(line)
            self._outgoing.flush()

    def _receive(self) -> None:
        for line in self._incoming:
            message = wire.decode(line, lambda number: io.BufferedReader(_Download(self.call, number)))
            if "interrupt" not in message:
                (self._waiting.pop(message["reply"]) if "reply" in message else self._commands).put(message)
            else:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        os._exit(0)

    def _interrupt(self, *_: object) -> None:
        if self.is_in_a_cell:
            self.is_in_a_cell = False
            raise KeyboardInterrupt


def _chunks(stream: IO[Any]) -> Iterator[bytes]:
    while chunk := stream.read(wire.CHUNK_BYTES):
        yield chunk.encode() if isinstance(chunk, str) else chunk


class _Download(io.RawIOBase):
    """A body that stays on the host until it is read."""

    def __init__(self, call: Call, number: int) -> None:
        self._call, self._number = call, number
        self._unread = memoryview(b"")
        self._position = 0
        self._ended = False

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        if not self._unread and not self._ended:
            try:
                self._unread = memoryview(self._call("read", stream=self._number))
            except wire.CallFailed as failure:
                raise ConnectionError(str(failure)) from None
            self._ended = not self._unread
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        self._position += size
        return size
