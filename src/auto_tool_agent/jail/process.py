"""One jail's process: starting it, holding it to its limits, and ending it with all that it started."""

import contextlib
import os
import signal
import site
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from queue import Empty

import auto_tool_agent
from auto_tool_agent.guest.wire import Message
from auto_tool_agent.jail.link import Functions, Link
from auto_tool_agent.jail.output import Output

_TICK_SECONDS = 0.05


@dataclass(frozen=True)
class Plan:
    """What a jail is given. With no folders of its own, it works in an empty one."""

    seconds: float
    memory_mb: int
    working_dir: Path | None = None
    files_dir: Path | None = None


class JailStopped(Exception):
    """The process has gone, or was ended at a limit. The message says why."""


class Process:
    def __init__(self, purpose: str, plan: Plan, functions: Functions) -> None:
        self._plan = plan
        self._scratch = tempfile.TemporaryDirectory(prefix="auto_tool_agent-", ignore_cleanup_errors=True)
        scratch = Path(self._scratch.name).resolve()
        for name in ("tmp", "work"):
            (scratch / name).mkdir()
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "auto_tool_agent.guest", purpose],
            cwd=plan.working_dir or scratch / "work",
            env=_clean_environment(scratch / "tmp", plan.files_dir or scratch / "work"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._child.stdin and self._child.stdout
        self.link = Link(self._child.stdout, self._child.stdin, functions)
        self.output = Output(self._child.stderr)  # type: ignore[arg-type]
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, command: Message, deadline: float) -> Message:
        """Runs one command. Its clock stops while the host serves a call; the run's deadline never does."""
        self.link.send(command)
        used, last = 0.0, time.monotonic()
        while used < self._plan.seconds and last < deadline:
            with contextlib.suppress(Empty):
                result = self.link.results.get(timeout=_TICK_SECONDS)
                if isinstance(result, str):
                    raise JailStopped(result or self._cause_of_death())
                return result
            now = time.monotonic()
            used, last = used + (0 if self.link.is_serving else now - last), now
        if last >= deadline:
            raise JailStopped("The run's time ran out.")
        raise JailStopped(f"It ran for more than {self._plan.seconds:g} seconds (--timeout).")

    def close(self) -> None:
        self._closed.set()
        self._kill()
        self._child.wait()
        with contextlib.suppress(OSError):
            self._child.stdin.close()  # type: ignore[union-attr]
        self._scratch.cleanup()

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)

    def _cause_of_death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout=2)
        status = self._child.returncode or 0
        return f"Its process died: {signal.strsignal(-status) if status < 0 else f'exit status {status}'}."

    def _watch(self) -> None:
        """Counts memory in use, not address space, of which some runtimes reserve far more than they touch."""
        while not self._closed.wait(2 * _TICK_SECONDS):
            if _resident_bytes(self._child.pid) > self._plan.memory_mb * 2**20:
                self.link.results.put(f"It used more than {self._plan.memory_mb} MB of memory (--memory).")
                self._kill()
                return


def _resident_bytes(pid: int) -> int:
    import psutil

    total = 0
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
    return total


def _clean_environment(scratch: Path, files_dir: Path) -> dict[str, str]:
    package_root = str(Path(auto_tool_agent.__file__).parents[1])
    return {
        **{name: os.environ[name] for name in ("TZ", "SYSTEMROOT") if name in os.environ},
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        "PYTHONPATH": "" if package_root in site.getsitepackages() else package_root,
        "PYTHONUTF8": "1",
        "PYTHONIOENCODING": "utf-8:backslashreplace",
        "LANG": "C.UTF-8",
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "AUTO_TOOL_AGENT_FILES": str(files_dir),
        "AWS_EC2_METADATA_DISABLED": "true",
        "OPENBLAS_NUM_THREADS": "1",
    }
