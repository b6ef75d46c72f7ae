"""The built-in tools that run a command or a saved file, and give its output as one text."""

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from auto_tool_agent.tools.languages.build import toolchain
from auto_tool_agent.tools.languages.places import announce, describe, existing_file, running_folder
from auto_tool_agent.tools.languages.process import Clock, Finished, run_process, with_note


def run_os_command(str_command: str, timeout: float | None = None) -> str:
    """Run a shell command, and give its output. A failure shows its exit status."""
    return _output([shutil.which("bash") or "/bin/sh", "-c", str_command], Clock.start().allows(timeout))


def run_php_file(filename: str | Path, timeout: float | None = None) -> str:
    """Run a PHP script, and give its output."""
    command = [str(toolchain("php")[1]), "-d", "display_errors=stderr", "-d", "log_errors=0"]
    return _output([*command, str(existing_file(filename))], Clock.start().allows(timeout))


def compile_and_run_pascal_code(pasfilename: str | Path, timeout: float | None = None) -> str:
    """Compile and run a Pascal program, and give its output. Compiler options may follow the name."""
    clock, compiler = Clock.start(), str(toolchain("pascal")[1])
    name, dash, rest = str(pasfilename).partition(" -")
    source, options = existing_file(name.strip().strip("\"'")), shlex.split(dash + rest)
    with tempfile.TemporaryDirectory() as out:
        command = [compiler, "-l-", "-v0e", *options, f"-FE{out}", f"-FU{out}", "-oprogram", str(source)]
        compiled = run_process(command, running_folder(), clock.allows(), merge=True)
        if compiled.exit_code:
            return _failure(compiled, "It did not compile.")
        return _output([f"{out}/program"], clock.allows(timeout))


def _output(command: Sequence[str], seconds: float) -> str:
    folder = running_folder()
    done = run_process(command, folder, seconds, merge=True)
    if done.exit_code:
        return _failure(done, describe(folder))
    announce(folder)
    return done.stdout


def _failure(done: Finished, note: str) -> str:
    return with_note(done.stdout, " ".join(filter(None, [done.stderr, f"Exit status {done.exit_code}.", note])))
