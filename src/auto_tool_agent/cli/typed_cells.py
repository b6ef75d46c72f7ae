"""Gathers the lines of stdin into cells, one statement each."""

import codeop
import contextlib
import re
import sys
import warnings
from collections.abc import Iterator

_LEAVES = re.compile(r"(exit|quit)(\(\))?\s*")
_GOES_ON = re.compile(r"\s|#|$|(else|elif|except|finally)\b")


def typed_cells(is_typed: bool, ending: type[KeyboardInterrupt]) -> Iterator[str]:
    """A block ends at the next line that is not indented, or at a terminal at an empty one."""
    if is_typed:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401 - gives input() its editing and history
    lines: list[str] = []
    while True:
        try:
            line = input(("... " if lines else ">>> ") if is_typed else "")
        except EOFError:
            break
        except KeyboardInterrupt as interrupt:
            if isinstance(interrupt, ending) or not is_typed:
                raise
            lines = []
            print("\nKeyboardInterrupt", file=sys.stderr)
            continue
        if lines and not _GOES_ON.match(line) and _is_whole(lines, "exec"):
            yield "\n".join(lines)
            lines = []
        if not lines and _LEAVES.fullmatch(line):
            return
        lines += [line] if lines or line.strip() else []
        is_code = bool(line.strip()) and not line.lstrip().startswith("#")
        # Comments wait for the statement below them, since they may declare its packages.
        if lines and (is_code or (is_typed and not line)) and _is_whole(lines, "single"):
            yield "\n".join(lines)
            lines = []
    if lines:
        yield "\n".join(lines)


def _is_whole(lines: list[str], mode: str) -> bool:
    """Whether no further line is needed. None would mend a syntax error, which the jail then reports."""
    if all(line.lstrip()[:1] in ("", "#") for line in lines):
        return mode == "single"
    try:
        with warnings.catch_warnings(action="ignore"):
            return codeop.compile_command("\n".join(lines), symbol=mode) is not None
    except (SyntaxError, ValueError, OverflowError):
        return True
