"""One jail's process: giving it commands, holding it to its limits, and ending it with all that it started."""

import contextlib
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from io import BufferedReader
from pathlib import Path
from queue import Empty
from typing import TYPE_CHECKING

from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.guest.wire import CHUNK_BYTES, END_OF_OUTPUT, Message
from auto_tool_agent.jail.backends import BACKENDS
from auto_tool_agent.jail.launch import Folders, JailConfig, launch
from auto_tool_agent.jail.link import Functions, Link

if TYPE_CHECKING:
    import psutil

_BUSY_TICK_SECONDS, _IDLE_TICK_SECONDS, _GRACE_SECONDS, _START_SECONDS = 0.05, 0.5, 2, 60
HEAD_BYTES, TAIL_BYTES = 2000, 1000
MAX_PROCESSES, MAX_THREADS = 64, 512


class JailStopped(Exception):
    """The process has gone, or was ended at a limit. The message says why."""


class Process:
    def __init__(
        self, purpose: str, plan: JailConfig, folders: Folders | None, functions: Functions, deadline: float
    ) -> None:
        self._plan, self._backend, self.deadline = plan, BACKENDS[plan.backend], deadline
        self._scratch = tempfile.TemporaryDirectory(prefix="auto_tool_agent-", ignore_cleanup_errors=True)
        self._closed = threading.Event()
        # bubblewrap dies with the thread that started it, and the caller's may be a short one.
        scratch = Path(self._scratch.name).resolve()
        self._child = in_background(launch, purpose, plan, folders, scratch, stay_until=self._closed).result()
        assert self._child.stdin and self._child.stdout
        self.link = Link(self._child.stdout, self._child.stdin, functions)
        self.output = Output(self._child.stderr)  # type: ignore[arg-type]
        self._is_ready = False
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, command: Message, is_cancelled: Callable[[], bool] = lambda: False) -> Message:
        """Runs one command. Its clock stops while the host serves a call; the run's deadline never does."""
        self.wait_until_ready()
        self.link.send(command)
        used, last, cancelled_at = 0.0, time.monotonic(), 0.0
        while used < self._plan.seconds:
            with contextlib.suppress(Empty):
                result = self.link.results.get(timeout=_BUSY_TICK_SECONDS)
                if isinstance(result, str):
                    raise JailStopped(result or self._exit_reason())
                return result
            if exceeded := self._exceeded_limit():
                raise JailStopped(exceeded)
            now = time.monotonic()
            if not cancelled_at and is_cancelled():  # a cell that heeds it keeps the variables
                cancelled_at = now
                in_background(self.link.send, {"interrupt": True})
            if cancelled_at and now - cancelled_at > _GRACE_SECONDS:
                raise JailStopped("The run was interrupted.")
            used, last = used + (0 if self.link.is_serving else now - last), now
        raise JailStopped(f"It ran for more than {self._plan.seconds:g} seconds (--timeout).")

    def wait_until_ready(self) -> None:
        """A jail that cannot confine itself dies before it has run anything."""
        if self._is_ready:
            return
        greeting: Message | str = ""
        with contextlib.suppress(Empty):
            greeting = self.link.results.get(timeout=_START_SECONDS)
        said = self.output.take().strip()
        if isinstance(greeting, str):
            if greeting:
                raise JailStopped(greeting)
            raise UsageError(f"The {self._plan.backend} jail did not start. See: auto_tool_agent doctor\n{said}")
        self._is_ready = True

    def close(self) -> None:
        self._backend.stop(self._child)
        self._child.wait()
        self._closed.set()
        self.link.wait_until_closed()
        self._scratch.cleanup()

    def _exit_reason(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout=2)
        status = self._child.returncode or 0
        number = status - 128 if status > 0 else -status
        return f"Its process died: {signal.strsignal(number) if 0 < number < 32 else f'exit status {status}'}."

    def _exceeded_limit(self) -> str | None:
        if time.monotonic() >= self.deadline:
            return "The run's time ran out."
        return _tree_over_limit(self._child.pid, self._plan.memory_mb)

    def _watch(self) -> None:
        """What a cell leaves running is held to the limits between cells too."""
        while not self._closed.wait(_IDLE_TICK_SECONDS):
            if exceeded := self._exceeded_limit():
                self.link.results.put(exceeded)
                self._backend.stop(self._child)
                return


def _tree_over_limit(pid: int, memory_mb: int) -> str | None:
    """Counts memory in use, not address space, of which some runtimes reserve far more than they touch."""
    import psutil  # not before the jail has started, which it would delay

    try:
        tree = psutil.Process(pid).children(recursive=True) or [psutil.Process(pid)]
    except psutil.Error:
        return None
    if len(tree) > MAX_PROCESSES:
        return f"It had more than {MAX_PROCESSES} processes at once."
    resident, threads = {}, 0
    for process in tree:
        with contextlib.suppress(psutil.Error):
            resident[process] = process.memory_info().rss
            threads += process.num_threads()
    if threads > MAX_THREADS:
        return f"It had more than {MAX_THREADS} threads at once."
    limit = memory_mb * 2**20
    if sum(resident.values()) > limit and sum(_proportional_memory(*item) for item in resident.items()) > limit:
        return f"It used more than {memory_mb} MB of memory (--memory)."
    return None


def _proportional_memory(process: "psutil.Process", resident: int) -> int:
    """Slower to read, but it counts only once the pages that forked processes share."""
    import psutil

    try:
        return getattr(process.memory_full_info(), "pss", resident)
    except psutil.Error:
        return resident


class Output:
    """The start and the end of what the jail prints."""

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
