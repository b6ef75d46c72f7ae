"""The embedded model: llama.cpp in a child process, behind an OpenAI-compatible endpoint on loopback.

This is the host's side, which starts the child, hears from it and ends it. Only the child (`server` and what it
imports) needs the `local` extra.
"""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, NoReturn

from auto_tool_agent.core.errors import AgentError, UsageError, require_extra
from auto_tool_agent.core.events import Emit, Notice, Progress
from auto_tool_agent.models.local.names import SafetensorsRepo, gigabytes, resolve

_LOG_LINES_SHOWN = 6


@dataclass(frozen=True)
class Endpoint:
    url: str
    """An OpenAI-compatible base on loopback, ending in /v1."""
    key: str = field(repr=False)
    context_tokens: int


def pending_download(name: str) -> str | None:
    """What using this model would download, as a phrase for a question; None if it is ready."""
    model = resolve(name)
    _require_extra()
    if model.source is None or model.path.exists():
        return None
    if isinstance(model.source, SafetensorsRepo):
        return f"{model.source.repo} ({gigabytes(model.source.size)})"
    return f"{model.source.repo}/{model.source.file}"


@contextmanager
def serving(name: str, emit: Emit, port: int = 0, *, hub_token: str | None = None) -> Iterator[Endpoint]:
    """Serves the model, under a random key, until the block ends. It is downloaded first if it is missing."""
    key = secrets.token_urlsafe()
    with _child(name, port, key, hub_token) as child:
        yield child.endpoint(emit, key)


def serve_forever(
    name: str, emit: Emit, port: int, announce: Callable[[Endpoint], None], *, hub_token: str | None = None
) -> NoReturn:
    """Serves the model, with no key needed, until this process is interrupted or the server fails."""
    with _child(name, port, None, hub_token) as child:
        announce(child.endpoint(emit, "none"))
        raise AgentError(f"The embedded model's server stopped. {child.exit_reason()}")


@dataclass(frozen=True)
class _Child:
    process: subprocess.Popen[str]
    log: IO[bytes]

    def endpoint(self, emit: Emit, key: str) -> Endpoint:
        """Passes the child's events on until it is ready."""
        assert self.process.stdout
        for line in self.process.stdout:
            match json.loads(line):
                case "Notice", fields:
                    emit(Notice(**fields))
                case "Progress", fields:
                    emit(Progress(**fields))
                case "Ready", fields:
                    return Endpoint(key=key, **fields)
                case "LoadError", {"message": message}:
                    raise UsageError(f"{message}\n{self._log_tail()}")
                case "UsageError", {"message": message}:
                    raise UsageError(message)
                case _, {"message": message}:
                    raise AgentError(message)
        raise AgentError(f"The embedded model did not start. {self.exit_reason()}")

    def exit_reason(self) -> str:
        """Waits for the child to end, and says why it did."""
        status = self.process.wait()
        if status == -signal.SIGKILL:
            return "It was killed, perhaps for lack of memory. Close other programs, or try --model local/small."
        return f"It ended with status {status}:\n{self._log_tail()}"

    def _log_tail(self) -> str:
        self.process.wait()
        self.log.seek(0)
        return b"".join(deque(self.log, _LOG_LINES_SHOWN)).decode(errors="replace").rstrip()


@contextmanager
def _child(name: str, port: int, key: str | None, hub_token: str | None) -> Iterator[_Child]:
    resolve(name)
    _require_extra()
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            # -P: the working folder may be a stranger's, so nothing is imported from it.
            [sys.executable, "-P", "-m", f"{__name__}.server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=_environment(hub_token),
            text=True,
            # Ctrl-C reaches only this process, which may be a chat that goes on afterwards.
            start_new_session=True,
        ) as process,
    ):
        try:
            # Not on the command line, where every user could read the key.
            print(json.dumps({"name": name, "port": port, "key": key}), file=process.stdin, flush=True)
            yield _Child(process, log)
        finally:
            process.kill()
            process.wait()


def _environment(hub_token: str | None) -> dict[str, str]:
    # By default OpenMP's threads spin 300 times longer while they wait for each other,
    # and one other busy program then slows the model to a crawl.
    variables = {"GOMP_SPINCOUNT": "1000", **os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"}
    return variables | {"HF_TOKEN": hub_token} if hub_token else variables


def _require_extra() -> None:
    require_extra("local", "The embedded model", "For a hosted model, set OPENAI_API_KEY or another provider's key.")
