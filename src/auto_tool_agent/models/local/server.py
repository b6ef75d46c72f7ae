"""The child process: gets the model if it is missing, then runs llama.cpp's HTTP server until its parent has gone.

It reads its configuration from stdin, as one line of JSON, and writes JSON lines of `[kind, fields]` to stdout.
"""

import json
import os
import socket
import sys
import threading
import urllib.request
from dataclasses import asdict
from functools import partial
from importlib.resources import files
from typing import IO, Any

import psutil
import xllamacpp

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Emit
from auto_tool_agent.models.local.names import LocalModel, require_memory, resolve


class LoadError(AgentError):
    """llama.cpp gave up, and wrote why only to its log."""


def main() -> None:
    # Whatever a library prints goes to the log, and cannot be mistaken for a report.
    report = partial(_report, os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)
    config = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    try:
        running = _start(lambda event: report(type(event).__name__, **asdict(event)), **config)
    except AgentError as error:
        report(type(error).__name__, message=str(error))
        return
    address = running.listening_address
    report("Ready", url=f"{address}/v1", context_tokens=_context_tokens(address, config["key"]))
    watcher.join()


def _start(emit: Emit, name: str, port: int, key: str | None) -> Any:
    model = resolve(name)
    _require_port(port)
    if model.source and not model.path.exists():
        from auto_tool_agent.models.local.download import install

        install(model.source, model.path, emit)
    require_memory(model.path.stat().st_size)
    return _serve(model, name, port, key)


def _require_port(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UsageError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from error


def _serve(model: LocalModel, name: str, port: int, key: str | None) -> Any:
    """Loads the model, and serves it from other threads for as long as the result is kept."""
    params = xllamacpp.CommonParams()
    params.model.path = str(model.path)
    params.model_alias = {name}
    params.n_ctx = model.context_tokens
    if model.template:
        params.chat_template = (files(__package__) / "templates" / model.template).read_text(encoding="utf-8")

    params.hostnames = ["127.0.0.1"]
    params.port = port
    params.api_keys = [key] if key else []
    params.cors_origins = "localhost"
    params.ui = params.endpoint_slots = False
    params.verbosity = 1  # Errors only.

    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    # The weights are repacked for this CPU as they load, so mapping the file would hold them in memory twice.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    # Code repeats its prompt. When three tokens recur, the three that followed them before are checked in one pass.
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n = 3
    params.speculative.ngram_simple.size_m = 3
    # Room for the prompts of earlier conversations; the default is 8 GB.
    params.cache_ram_mib = 512
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise LoadError(
            f"llama.cpp cannot load {model.path}. If the file is damaged, delete it and get it again. Its log says:"
        ) from error


def _threads() -> int:
    """One for each physical core that this process may use: more only wait for each other."""
    physical = psutil.cpu_count(logical=False) or 1
    return min(physical, len(os.sched_getaffinity(0))) if sys.platform == "linux" else physical


def _context_tokens(address: str, key: str | None) -> int:
    """What a request may really hold: less than was asked for, if the model was trained on less."""
    request = urllib.request.Request(f"{address}/props", headers={"Authorization": f"Bearer {key}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return int(json.load(reply)["default_generation_settings"]["n_ctx"])


def _report(pipe: IO[str], kind: str, **fields: object) -> None:
    print(json.dumps([kind, fields]), file=pipe, flush=True)


def _exit_with_parent() -> None:
    """The system closes the parent's end of stdin however the parent dies, even by SIGKILL."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
