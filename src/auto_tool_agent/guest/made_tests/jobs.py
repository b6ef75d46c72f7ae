"""Does what the host asks about made tests, in a child process that cannot reach the host or spoil a variable."""

import inspect
import io
import os
import re
import select
import signal
import sys
from collections.abc import Mapping
from typing import Any

from auto_tool_agent.guest import wire
from auto_tool_agent.guest.made_tests.code import Code
from auto_tool_agent.guest.made_tests.data import Data, NoTests
from auto_tool_agent.guest.made_tests.runner import Raised, Runner, in_brief
from auto_tool_agent.guest.made_tests.search import Search
from auto_tool_agent.guest.made_tests.surroundings import RUNS_A_PROGRAM
from auto_tool_agent.guest.made_tests.writing import WrittenTests, literal, read_literal, write_tests
from auto_tool_agent.guest.tool_loader import RealCall

_SECONDS, _SECONDS_A_CALL, _LARGEST = 20, 1, 100
_RUNS_A_PROGRAM = re.compile(r"\b(run_code|run_os_command|run_php_file|compile_and_run_pascal_code|subprocess)[(.]")
_TOO_SLOW = "It takes too long on made-up data."


def serve(command: wire.Message, call: RealCall | None, scope: Mapping[str, Any]) -> wire.Message:
    """`call` is the tool's last real one in this process."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            with os.fdopen(writing, "wb") as out:
                out.write(wire.encode(_done(command, call, scope), id))
        finally:
            os._exit(0)
    os.close(writing)
    # Well within a cell's time, after which the host would end this process too.
    seconds = min(_SECONDS, float(os.environ["AUTO_TOOL_AGENT_CELL_SECONDS"]) * 0.7)
    with os.fdopen(reading, "rb") as pipe:
        line = pipe.read() if select.select([pipe], [], [], seconds)[0] else None
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return wire.decode(line, lambda _: pipe) if line else {"reason": _TOO_SLOW} if line is None else {}


def _done(command: wire.Message, call: RealCall | None, scope: Mapping[str, Any]) -> wire.Message:
    name, tools, found = command["name"], command["tools"], dict[str, Any]()
    sys.path[:0] = command["packages"]
    sys.modules.setdefault("pytest", None)  # type: ignore[arg-type]  # time_machine would import it, which is slow
    try:
        code = Code(tools.values())
        data = _sample(call, command, scope, code) if call and "request" in command else None
        if command["job"] == "sample":
            return {"data": literal(data)} if data else {}
        data = read_literal(command["data"]) if "data" in command else data
        if earlier := command["earlier"] and WrittenTests(command["earlier"], name, tools):
            if command["job"] == "measure":
                return _measure(earlier, command["rows"])
            found["changes"] = list(earlier.changes())
        if command["job"] == "make" and (data or earlier):
            found |= _make(name, tools, code, data or earlier.data, is_first=bool(data))
    except NoTests as reason:
        found["reason"] = str(reason)
    except Exception as error:  # its message may hold the user's data
        found["reason"] = f"Its data could not be made up ({type(error).__name__})."
    return found


def _sample(call: RealCall, command: wire.Message, scope: Mapping[str, Any], code: Code) -> Data:
    from auto_tool_agent.guest.made_tests.sampling import made_up

    if _RUNS_A_PROGRAM.search(code.text):
        raise NoTests(RUNS_A_PROGRAM)
    arguments = inspect.signature(call.function).bind(*call.arguments, **call.options).arguments
    replies = [reply for reply in map(_decoded, command["replies"]) if "value" in reply]
    if not (replies or call.paths):  # a large number may then say how much work to do
        arguments = {name: min(one, _LARGEST) if type(one) is int else one for name, one in arguments.items()}
    # A small number in the cell is a setting, such as how many rows to give.
    settings = [
        str(one) for one in arguments.values() if type(one) is int and one <= _LARGEST and str(one) in call.cell
    ]
    return made_up(arguments, call.paths, replies, scope, code, " ".join([command["request"], *settings]))


def _decoded(recorded: wire.Message) -> wire.Message:
    asked = wire.decode(recorded["call"], lambda _: io.BytesIO())
    return asked | wire.decode(recorded["reply"], lambda number: io.BytesIO(recorded["bodies"][number]))


def _make(name: str, tools: Mapping[str, str], code: Code, data: Data, is_first: bool) -> wire.Message:
    runner = Runner(name, in_order=code.keeps_order, sources=tools)
    search = Search(runner, data, code)
    # The first call may have been slow only for its imports.
    if search.last.seconds > _SECONDS_A_CALL and runner.trial(data).seconds > _SECONDS_A_CALL:
        raise NoTests(_TOO_SLOW)
    search.mend()
    if isinstance(failed := search.last.result, Raised):
        said = " ".join(f"{failed.kind}: {failed.message}".split())[:200]
        raise NoTests(RUNS_A_PROGRAM if failed.message == RUNS_A_PROGRAM else f"It fails on made-up data, with {said}")
    if is_first:
        search.prune()
    if is_first or len(repr(data)) < 20_000:  # else each edit would lengthen the file
        search.extend()
    text = write_tests(runner, search.data, search.last, code)
    if not (passed := WrittenTests(text, name, tools).passed()):
        raise NoTests("Its result differs from call to call on the same data.")
    return {"text": text, "passed": passed}


def _measure(tests: WrittenTests, rows: int) -> wire.Message:
    """The data must not depend on the code, since it serves to compare versions."""
    search = Search(tests.runner, tests.data, Code([]))
    search.grow(rows)
    trials = [tests.runner.trial(search.data) for _ in range(3)]
    if isinstance(result := trials[0].result, Raised):
        return {"reason": f"{result.kind}: {result.message}"}
    return {"digest": in_brief(result), "calls": trials[0].world.calls, "seconds": min(one.seconds for one in trials)}
