"""How the actions print. Names, docstrings and errors come from written code, so none reaches a terminal raw."""

import textwrap
from collections.abc import Sequence

from auto_tool_agent.forge.checks import Checked
from auto_tool_agent.output.cells import harmless, text_cell


def say(text: str) -> None:
    print(harmless(text).encode(errors="backslashreplace").decode())  # a file's name may not be UTF-8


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
