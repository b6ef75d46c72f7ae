"""Plug-ins: the executables in the data folder's `plugins/`, each described by the JSON file of its name."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

from auto_tool_agent.core.events import Emit, Warned
from auto_tool_agent.core.host_function import PLUGIN, HostFunction
from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.host_tools.signatures import function_from_schema, is_reserved, json_or_text, python_name
from auto_tool_agent.jail.view import is_within

MOST_BYTES = 16 * 2**20

_INHERITED = ("HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER")
_TICK_SECONDS, _STDERR_BYTES = 0.02, 600


class Plugins:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock, self._is_closed = threading.Lock(), False

    def load(self, taken: Collection[str], emit: Emit) -> list[HostFunction]:
        functions = []
        for path in sorted((self._options.data_dir / "plugins").glob("*.json")):
            try:
                functions.append(self._function(path, taken))
                taken = [*taken, functions[-1].name]
            except (OSError, ValueError) as error:
                emit(Warned(f"plugins/{path.name} was not loaded. {error}"))
            except (TypeError, AttributeError):
                emit(Warned(f'plugins/{path.name} was not loaded. Make its "parameters" a valid JSON Schema.'))
        return functions

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for process in list(self._running):
            _kill_group(process)

    def _function(self, path: Path, taken: Collection[str]) -> HostFunction:
        program, name = path.with_suffix(""), python_name(path.stem)
        summary, schema = _read_description(path)
        if name in taken or is_reserved(name):
            raise ValueError(f"The name {name} is taken. Rename both of its files.")
        if not program.is_file() or not os.access(program, os.X_OK):
            raise ValueError(f"Put an executable named {program.name} beside it (chmod +x).")
        writable = [tree.resolve() for tree in (*self._options.allow_write, self._options.files_dir) if tree]
        if is_within(program.resolve(), writable):
            raise ValueError(f"It links to {program.resolve()}, which written code could change. Copy it here.")

        def send(arguments: dict[str, Any]) -> Any:
            _validate(name, arguments, schema)
            return json_or_text(self._run(program, json.dumps(arguments)).removesuffix("\n"))

        return function_from_schema(name, summary, schema, send, changes=True, needs_grant=True, origin=PLUGIN)

    def _run(self, program: Path, argument: str) -> str:
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            with self._lock:
                if self._is_closed:
                    raise CallFailed("refused", "The run has ended.")
                process = subprocess.Popen(
                    [program, argument],
                    cwd=self._options.working_dir,
                    env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,
                )
                self._running.add(process)
            try:
                _wait(process, program.name, self._options.timeout, [out, err])
            finally:
                _kill_group(process)
                self._running.discard(process)
            if process.returncode:
                err.seek(max(_size(err) - _STDERR_BYTES, 0))
                reason = err.read().decode(errors="replace").strip()
                raise CallFailed("invalid", f"{program.name} ended with status {process.returncode}. {reason}".strip())
            out.seek(0)
            return out.read().decode(errors="replace")


def _read_description(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        found = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"It is not JSON: {error}") from None
    found = found.get("function", found) if isinstance(found, dict) else None
    if not isinstance(found, dict) or not isinstance(found.get("description"), str):
        raise ValueError('Make it an object with a "description" and "parameters".')
    if found.get("name", path.stem) != path.stem:
        raise ValueError(f'Its "name" must be "{path.stem}", as its file is named.')
    return found["description"], found.get("parameters", {"properties": {}})


def _validate(name: str, arguments: dict[str, Any], schema: dict[str, Any]) -> None:
    import jsonschema

    try:
        jsonschema.validate(arguments, schema)
    except jsonschema.ValidationError as error:
        raise CallFailed("parameters", f"{name} cannot take {error.json_path.lstrip('$.')}: {error.message}") from None
    except jsonschema.SchemaError as error:
        raise CallFailed("refused", f"The user must mend the description of {name}: {error.message}") from None


def _wait(process: "subprocess.Popen[bytes]", name: str, seconds: float, outputs: list[IO[bytes]]) -> None:
    ends = time.monotonic() + seconds
    while process.returncode is None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_TICK_SECONDS)
        if sum(map(_size, outputs)) > MOST_BYTES:
            raise CallFailed("invalid", f"{name} printed more than {MOST_BYTES // 2**20} MB. Ask it for less.")
        if process.returncode is None and time.monotonic() > ends:
            raise CallFailed("timeout", f"{name} ran for more than {seconds:g} seconds (--timeout), and was stopped.")


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _kill_group(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
