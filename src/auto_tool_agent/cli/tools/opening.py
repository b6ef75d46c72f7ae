"""What the actions share: opening the library with people's edits taken in, and printing a verdict."""

import argparse
import contextlib
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from auto_tool_agent.cli.running import load_environment, options_from
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.options import find_data_dir
from auto_tool_agent.forge.checks import Checked
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.library.archive import Archive
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.output.escaping import terminal_safe, text_cell
from auto_tool_agent.runner.live_tools import in_forge

Result = TypeVar("Result")


@contextlib.contextmanager
def open_catalog(args: argparse.Namespace) -> Iterator[Catalog]:
    """Starts a jail only if there are files to check."""
    data_dir = find_data_dir(args.data_dir)
    with Terminal() as show, contextlib.closing(Sandbox(data_dir, show)) as sandbox:
        if sandbox.edits():
            with_forge(args, lambda _forge, _catalog: None)
        yield Catalog(sandbox, Archive(data_dir))


def with_forge(args: argparse.Namespace, work: Callable[[Forge, Catalog], Result]) -> Result:
    options = options_from(args)
    with Terminal() as show:
        return in_forge(options, load_environment(options), show, work)


def say(text: str) -> None:
    print(terminal_safe(text).encode(errors="backslashreplace").decode())  # a file's name may not be UTF-8


def say_columns(rows: Sequence[Sequence[object]]) -> None:
    cells = [[text_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def say_faults(name: str, verdict: str, faults: Sequence[str]) -> None:
    say("\n".join([f"{text_cell(name)}: {verdict}", *(textwrap.indent(fault, "  ") for fault in faults)]))


def say_verdict(result: Checked, if_good: str, if_bad: str = "turned down") -> None:
    counts = {"passed": result.tests.passed, "skipped": result.tests.skipped}
    tests = ", ".join(f"{count} {word}" for word, count in counts.items() if count) or "none"
    say_faults(result.version.name, if_bad if result.faults else f"{if_good}; tests: {tests}", result.faults)
