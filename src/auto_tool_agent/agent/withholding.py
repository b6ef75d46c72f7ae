"""What the model is told of a cell under `--no-samples`. It is decided on the host, so no way of printing evades it."""

import re
from dataclasses import replace

from auto_tool_agent.core.report import ColumnTypes
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.jail.jail import CellResult

RULE = "You are shown no values of the data, so printing is of no use. Write code that answers by itself."
WITHHELD = "withheld by --no-samples"
_COLUMNS_CHARACTERS = 1000
_LOOKS_UP_TOOLS = re.compile(r"""\s*(print\()?(search_tools|tool_source)\((\w+=)?("[^"\n]*"|'[^'\n]*')\)\)?\s*""")
_FAILURE = re.compile(r"(?P<frames>(In (the cell|[\w<>]+): .*\n)*)(?P<kind>[A-Z]\w+)(: (?P<message>.*))?(\n|$)")
_ABOUT_THE_CODE = {"NameError", "UnboundLocalError", "ImportError", "ModuleNotFoundError", "SyntaxError"}
"""Errors whose messages quote only code. That of any other may quote a value."""


def without_values(outcome: CellResult, cell: str, tables: ColumnTypes) -> CellResult:
    """The names and types of the columns that were read make up for what is withheld."""
    if _LOOKS_UP_TOOLS.fullmatch(cell):
        return outcome
    lines = [f"What the cell printed is {WITHHELD}."] if outcome.output.strip() else []
    for columns in tables.values() if not outcome.answer else ():
        typed = ", ".join(f"{name!r}: {' and '.join(types) or 'empty'}" for name, types in columns.items())
        lines.append(f"A table that was read has the columns {clip(typed, _COLUMNS_CHARACTERS)}")
    is_from_the_cell = outcome.error and not (outcome.stopped or outcome.gave_up)
    error = error_without_values(outcome.error or "") if is_from_the_cell else outcome.error
    return replace(outcome, output="\n".join(lines), error=error)


def error_without_values(error: str) -> str:
    """The lines of code that failed, and the kind of error."""
    if not (found := _FAILURE.match(error)):
        return f"The error is {WITHHELD}."
    message = found["message"] if found["kind"] in _ABOUT_THE_CODE else f"its message is {WITHHELD}."
    return f"{found['frames']}{found['kind']}: {message}"
