"""The built-in tools that run a program in any language of the table, a saved file or a shell command."""

import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, TypedDict

from auto_tool_agent.tools.languages.build import (
    Build,
    Files,
    Source,
    copy_to_files,
    files_of,
    starts_a_program,
    toolchain,
)
from auto_tool_agent.tools.languages.process import (
    TIMED_OUT,
    Deadline,
    ProcessResult,
    announce,
    existing_file,
    run_process,
    running_folder,
    where_it_ran,
    with_note,
)

_ERRORS_SHOWN, _OUTPUT_CHARACTERS = 3, 400
_MOST_CHARACTERS, _LINE_CHARACTERS = 100_000, 500


class ProgramFailed(Exception):
    """A program did not compile, or did not end with exit code 0."""


class Result(dict[str, Any]):
    """A dict of stdout, stderr, exit_code, phase, seconds and diagnostics."""

    files: Files

    def check(self) -> "Result":
        """Raises if the program failed. The error quotes the lines at fault, for a reader who lacks the source."""
        if self["exit_code"] == 0:
            return self
        errors = [self._quoted(**one) for one in self["diagnostics"][:_ERRORS_SHOWN]]
        output = "\n".join(errors) or (self["stderr"].strip() or self["stdout"].strip())[-_OUTPUT_CHARACTERS:]
        if self["phase"] == "compile":
            raise ProgramFailed(f"It did not compile.\n{output}")
        remedy = "\nEvery loop must end, also when stdin has no more input." * (self["exit_code"] == TIMED_OUT)
        raise ProgramFailed(f"It ended with exit code {self['exit_code']}.\n{output}{remedy}")

    def _quoted(self, file: str, line: int, message: str) -> str:
        text = "".join(self.files[file].split("\n")[line - 1 : line]).strip()
        return f"{file}:{line}: {message}" + (f", in: {text[:120]}" if text else "")


class Diagnostic(TypedDict):
    file: str
    line: int
    message: str


def run_code(
    language: str, source: Source, stdin: str | bytes = "", args: Sequence[object] = (), timeout: float | None = None
) -> Result:
    """Compile and run a program, and give a dict of stdout, stderr, exit_code, phase, seconds and diagnostics.

    `source` is one text, a dict of file names to texts (which are left in FILES), or the names of saved files.
    `timeout` is for the program, not its compiler. The result's `check()` raises if either failed.
    """
    deadline, started = Deadline.start(), time.monotonic()
    build = _build(language, source)
    if isinstance(source, Mapping):
        copy_to_files(build.files)
    if (compiled := build.compile(deadline.allows())).exit_code:
        return _result(build, compiled, "compile", started)
    folder, started = running_folder(), time.monotonic()
    arguments = shlex.split(args) if isinstance(args, str) else [str(argument) for argument in args or ()]
    result = _result(build, build.run(folder, deadline.allows(timeout), stdin or "", arguments), "run", started)
    if result["exit_code"]:
        result["stderr"] = with_note(result["stderr"], where_it_ran(folder))
    return result


def check_compiles(language: str, source: str) -> None:
    """Raises if the compiler finds fault. That a library has nothing to start it is none."""
    build = _build(language, source)
    result = _result(build, build.compile(Deadline.start().allows()), "compile", time.monotonic())
    if result["exit_code"] != TIMED_OUT and (result["diagnostics"] or starts_a_program(build.language, source)):
        result.check()


def run_os_command(str_command: str, timeout: float | None = None) -> str:
    """Run a shell command, and give its output. A failure shows its exit status."""
    return _output([shutil.which("bash") or "/bin/sh", "-c", str_command], Deadline.start().allows(timeout))


def run_php_file(filename: str | Path, timeout: float | None = None) -> str:
    """Run a PHP script, and give its output."""
    command = [str(toolchain("php")[1]), "-d", "display_errors=stderr", "-d", "log_errors=0"]
    return _output([*command, str(existing_file(filename))], Deadline.start().allows(timeout))


def compile_and_run_pascal_code(pasfilename: str | Path, timeout: float | None = None) -> str:
    """Compile and run a Pascal program, and give its output. Compiler options may follow the name."""
    deadline, compiler = Deadline.start(), str(toolchain("pascal")[1])
    name, dash, rest = str(pasfilename).partition(" -")
    source, options = existing_file(name.strip().strip("\"'")), shlex.split(dash + rest)
    with tempfile.TemporaryDirectory() as out:
        command = [compiler, "-l-", "-v0e", *options, f"-FE{out}", f"-FU{out}", "-oprogram", str(source)]
        compiled = run_process(command, running_folder(), deadline.allows(), merge=True)
        if compiled.exit_code:
            return _failure_text(compiled, "It did not compile.")
        return _output([f"{out}/program"], deadline.allows(timeout))


def diagnostics_in(text: str, patterns: Sequence[str], names: Collection[str]) -> list[Diagnostic]:
    """The errors in the files of these names. Some tools give a name without its folder."""
    text = "\n".join(line[:_LINE_CHARACTERS] for line in text[:_MOST_CHARACTERS].split("\n"))
    own = {PurePosixPath(name).name: name for name in names} | {name: name for name in names}
    found = [
        (name, int(match["line"]), (match["message"] or "").strip())
        for pattern in patterns
        for match in re.finditer(pattern, text, re.M)
        if (name := own.get((match["file"] or "").removeprefix("./"))) and (match["line"] or "").isdecimal()
    ]
    return [Diagnostic(file=file, line=line, message=message) for file, line, message in dict.fromkeys(found)]


def _build(name: str, source: Source) -> Build:
    language, program = toolchain(name)
    return Build.of(language, program, files_of(language, source))


def _result(build: Build, done: ProcessResult, phase: str, started: float) -> Result:
    diagnostics = diagnostics_in(done.stderr, build.language.diagnostics, build.files) if done.exit_code else []
    result = Result(vars(done), phase=phase, seconds=round(time.monotonic() - started, 3), diagnostics=diagnostics)
    result.files = build.files
    return result


def _output(command: Sequence[str], seconds: float) -> str:
    folder = running_folder()
    done = run_process(command, folder, seconds, merge=True)
    if done.exit_code:
        return _failure_text(done, where_it_ran(folder))
    announce(folder)
    return done.stdout


def _failure_text(done: ProcessResult, note: str) -> str:
    return with_note(done.stdout, " ".join(filter(None, [done.stderr, f"Exit status {done.exit_code}.", note])))
