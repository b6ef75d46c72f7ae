"""The child process: gets the model if it is missing, then serves it until its parent has gone.

It reads one JSON line of orders from stdin, and writes JSON lines of `[kind, fields]` to stdout.
"""

import json
import os
import sys
import threading
from dataclasses import asdict
from functools import partial
from typing import IO, Any

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Emit
from auto_tool_agent.models.local import server
from auto_tool_agent.models.local.names import resolve
from auto_tool_agent.models.local.room import require_memory, require_port


def main() -> None:
    # Whatever a library prints goes to the log, and cannot be mistaken for a report.
    report = partial(_report, os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)
    orders = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    try:
        running = _start(lambda event: report(type(event).__name__, **asdict(event)), **orders)
    except AgentError as error:
        report(type(error).__name__, message=str(error))
        return
    address = running.listening_address
    report("Ready", url=f"{address}/v1", context_tokens=server.context_tokens(address, orders["key"]))
    watcher.join()


def _start(emit: Emit, name: str, port: int, key: str | None) -> Any:
    model = resolve(name)
    require_port(port)
    if model.source and not model.path.exists():
        from auto_tool_agent.models.local.cache import install

        install(model.source, model.path, emit)
    require_memory(model.path.stat().st_size)
    return server.start(model, name, port, key)


def _report(pipe: IO[str], kind: str, **fields: object) -> None:
    print(json.dumps([kind, fields]), file=pipe, flush=True)


def _exit_with_parent() -> None:
    """The system closes the parent's end of stdin however the parent dies, even by SIGKILL."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
