"""The host's end of the pipes to a jail. It serves the jail's calls, and trusts nothing that it reads."""

import contextlib
import itertools
import tempfile
import threading
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from typing import IO, Any

from auto_tool_agent.guest import wire

Functions = Mapping[str, Callable[..., Any]]

CALLS_AT_ONCE = 32
OPEN_BODIES = 200
SPOOLED_BYTES = 4 * 2**30


class Link:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], functions: Functions) -> None:
        self.results: SimpleQueue[wire.Message | str] = SimpleQueue()
        """Each command's result. At the end, a text: why the host stopped listening, or empty if the jail left."""
        self._outgoing = outgoing
        self._functions = {**functions, "read": self._read}
        self._numbers = itertools.count()
        self._sending = threading.Lock()
        self._slots = threading.Semaphore(CALLS_AT_ONCE)
        self._serving: set[threading.Thread] = set()
        self._bodies: dict[int, IO[bytes]] = {}
        self._uploads: dict[int, IO[bytes]] = {}
        self._spooled = 0
        self._receiver = threading.Thread(target=self._receive, args=[incoming], daemon=True)
        self._receiver.start()

    @property
    def is_serving(self) -> bool:
        return bool(self._serving)

    def send(self, message: wire.Message) -> None:
        line = wire.encode(message, self._share)
        with self._sending, contextlib.suppress(OSError, ValueError):  # a jail that has gone says so in `results`
            self._outgoing.write(line)
            self._outgoing.flush()

    def wait_until_closed(self) -> None:
        """Once the jail has been told to end. The pipe closes when its last process has gone."""
        with contextlib.suppress(OSError):
            self._outgoing.close()  # one that was still starting has missed the signal, and ends at this
        if not self.is_serving:
            self._receiver.join(timeout=2)

    def refuse_calls(self) -> None:
        self._functions = {}

    def take_upload(self, number: int) -> IO[bytes]:
        spool = self._uploads.pop(number)
        self._spooled -= spool.tell()
        spool.seek(0)
        return spool

    def _receive(self, incoming: IO[bytes]) -> None:
        reason = ""
        try:
            while line := incoming.readline(wire.MAX_MESSAGE_BYTES):
                self._accept(wire.decode(line, self.take_upload))
        except OSError as error:
            reason = f"Its data could not be spooled: {error}."
        except Exception:
            reason = "It sent the host a broken or oversized message."
        self.results.put(reason)
        incoming.close()

    def _accept(self, message: wire.Message) -> None:
        if "upload" in message:
            self._spool(message["upload"], message["data"])
        elif "call" in message:
            self._slots.acquire()
            arguments = [message["call"], message["function"], message["arguments"]]
            thread = threading.Thread(target=self._serve, args=arguments, daemon=True)
            self._serving.add(thread)
            thread.start()
        else:
            self.results.put(dict(message["result"]))

    def _spool(self, number: int, data: bytes) -> None:
        if number not in self._uploads:
            self._uploads[number] = tempfile.SpooledTemporaryFile(wire.CHUNK_BYTES)  # noqa: SIM115
        self._spooled += self._uploads[number].write(data)
        if self._spooled > SPOOLED_BYTES or len(self._uploads) > OPEN_BODIES:
            raise OSError(f"the limit is {SPOOLED_BYTES // 2**30} GB, in {OPEN_BODIES} bodies")

    def _serve(self, number: int, function: str, arguments: dict[str, Any]) -> None:
        try:
            self.send({"reply": number, "value": self._functions[function](**arguments)})
        except Exception as error:
            self.send({"reply": number, "error": [getattr(error, "kind", "invalid"), str(error)]})
        finally:
            self._serving.discard(threading.current_thread())
            self._slots.release()

    def _share(self, body: IO[bytes]) -> int:
        number = next(self._numbers)
        self._bodies[number] = body
        if len(self._bodies) > OPEN_BODIES:  # each holds a connection, and code often leaves bodies unread
            self._bodies.pop(min(self._bodies.copy())).close()
        return number

    def _read(self, stream: int) -> bytes:
        if stream not in self._bodies:
            raise wire.CallFailed("connection", f"Only {OPEN_BODIES} bodies stay open. Read each as it arrives.")
        chunk = self._bodies[stream].read(wire.CHUNK_BYTES)
        if not chunk:
            self._bodies.pop(stream).close()
        return chunk
