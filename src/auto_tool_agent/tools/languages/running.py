"""`run_code`: compiles and runs a program in any language of the table."""

import shlex
import time
from collections.abc import Mapping, Sequence

from auto_tool_agent.tools.languages.build import Build, toolchain
from auto_tool_agent.tools.languages.diagnostics import diagnostics_in
from auto_tool_agent.tools.languages.places import describe, running_folder
from auto_tool_agent.tools.languages.process import TIMED_OUT, Clock, Finished, with_note
from auto_tool_agent.tools.languages.result import Result
from auto_tool_agent.tools.languages.sources import Source, files_of, leave_for_the_user, starts_a_program


def run_code(
    language: str, source: Source, stdin: str | bytes = "", args: Sequence[object] = (), timeout: float | None = None
) -> Result:
    """Compile and run a program, and give a dict of stdout, stderr, exit_code, phase, seconds and diagnostics.

    `source` is one text, a dict of file names to texts (which are left in FILES), or the names of saved files.
    `timeout` is for the program, not its compiler. The result's `check()` raises if either failed.
    """
    clock, started = Clock.start(), time.monotonic()
    build = _build(language, source)
    if isinstance(source, Mapping):
        leave_for_the_user(build.files)
    if (compiled := build.compile(clock.allows())).exit_code:
        return _result(build, compiled, "compile", started)
    folder, started = running_folder(), time.monotonic()
    arguments = shlex.split(args) if isinstance(args, str) else [str(argument) for argument in args or ()]
    result = _result(build, build.run(folder, clock.allows(timeout), stdin or "", arguments), "run", started)
    if result["exit_code"]:
        result["stderr"] = with_note(result["stderr"], describe(folder))
    return result


def check_compiles(language: str, source: str) -> None:
    """Raises if the compiler finds fault. That a library has nothing to start it is none."""
    build = _build(language, source)
    result = _result(build, build.compile(Clock.start().allows()), "compile", time.monotonic())
    if result["exit_code"] != TIMED_OUT and (result["diagnostics"] or starts_a_program(build.language, source)):
        result.check()


def _build(name: str, source: Source) -> Build:
    language, program = toolchain(name)
    return Build.of(language, program, files_of(language, source))


def _result(build: Build, done: Finished, phase: str, started: float) -> Result:
    diagnostics = diagnostics_in(done.stderr, build.language.diagnostics, build.files) if done.exit_code else []
    result = Result(vars(done), phase=phase, seconds=round(time.monotonic() - started, 3), diagnostics=diagnostics)
    result.files = build.files
    return result
