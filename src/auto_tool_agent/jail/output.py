"""Keeps the head and the tail of what a jail prints, in bounded memory."""

import threading
from io import BufferedReader

from auto_tool_agent.guest.wire import CHUNK_BYTES, END_OF_OUTPUT

HEAD_BYTES, TAIL_BYTES = 2000, 1000


class Output:
    def __init__(self, pipe: BufferedReader) -> None:
        self._head, self._tail, self._size = b"", b"", 0
        self._lock = threading.Lock()
        self._ended = threading.Event()
        threading.Thread(target=self._read, args=[pipe], daemon=True).start()

    def take(self) -> str:
        """What was printed since the last time. Call it once the command has ended, or the jail has."""
        self._ended.wait(timeout=2)
        with self._lock:
            self._ended.clear()
            left_out = self._size - len(self._head) - len(self._tail)
            gap = f"\n... {left_out:,} bytes left out ...\n".encode() if left_out else b""
            text = self._head + gap + self._tail
            self._head, self._tail, self._size = b"", b"", 0
        return text.decode(errors="replace")

    def _read(self, pipe: BufferedReader) -> None:
        with pipe:
            # The mark is one short write, and a read takes all that the pipe holds, so it is never split.
            while chunk := pipe.read1(CHUNK_BYTES):
                self._keep(chunk.replace(END_OF_OUTPUT, b""))
                if END_OF_OUTPUT in chunk:
                    self._ended.set()
        self._ended.set()

    def _keep(self, chunk: bytes) -> None:
        with self._lock:
            room = HEAD_BYTES - len(self._head)
            self._head += chunk[:room]
            self._tail = (self._tail + chunk[room:])[-TAIL_BYTES:]
            self._size += len(chunk)
