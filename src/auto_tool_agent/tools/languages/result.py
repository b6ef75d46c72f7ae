"""What `run_code` gives."""

from typing import Any

from auto_tool_agent.tools.languages.process import TIMED_OUT
from auto_tool_agent.tools.languages.sources import Files

_ERRORS_SHOWN, _OUTPUT_CHARACTERS = 3, 400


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
        said = "\n".join(errors) or (self["stderr"].strip() or self["stdout"].strip())[-_OUTPUT_CHARACTERS:]
        if self["phase"] == "compile":
            raise ProgramFailed(f"It did not compile.\n{said}")
        advice = "\nEvery loop must end, also when stdin has no more input." * (self["exit_code"] == TIMED_OUT)
        raise ProgramFailed(f"It ended with exit code {self['exit_code']}.\n{said}{advice}")

    def _quoted(self, file: str, line: int, message: str) -> str:
        text = "".join(self.files[file].split("\n")[line - 1 : line]).strip()
        return f"{file}:{line}: {message}" + (f", in: {text[:120]}" if text else "")
