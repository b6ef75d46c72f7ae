"""Decides whether a run's work is kept as a recipe. A stale or wrong replay is worse than none."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.report import Report
from auto_tool_agent.forge.statements import cells_behind
from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.library.recipes import Key, Recipe
from auto_tool_agent.library.version import Version
from auto_tool_agent.output.spec import OutputSpec
from auto_tool_agent.recipes.literals import (
    copied_values,
    dates_in,
    ids_in,
    is_mostly_written,
    is_typed,
    literals_of,
    looks_like_an_id,
    parts_of,
)
from auto_tool_agent.recipes.playing import file_profiles, is_url, reply_profiles
from auto_tool_agent.recipes.roles import Role
from auto_tool_agent.runtime.interpreter import Interpreter
from auto_tool_agent.runtime.workspace import LOOKS_AT_PATHS

if TYPE_CHECKING:
    from auto_tool_agent.output.schema import Schema
    from auto_tool_agent.recipes.setting import Setting

# Code that ranks, tallies or selects prints a result, where other code prints the data as it is.
_WORKS_OUT = re.compile(
    r"\b(max|min|sum|Counter|most_common|nlargest|nsmallest|idxmax|idxmin|value_counts|groupby|sort_values|sort)\("
    r"|\bkey=|\+=|\bif\b|(?i:\b(where|group by|order by)\b)"
)
_QUOTED_CODE = re.compile(r"^In \S+( cell)?: .*", re.M)
_TALLIES = re.compile(r"\b(Counter|value_counts)\(")
_TAKES_A_FEW = re.compile(r"\[:?\d+\]|\.head\(")
_LISTS_KINDS = re.compile(r"\bset\(|\bunique\(|\{[^{}:]+ for |(?i:\bdistinct\b)")
_A_TOTAL = re.compile(r"\b(sub)?(totals?|totale|totaal|sum|summe|gesamt\w*)\b", re.I)
_WELL_KNOWN_NUMBERS = {
    *(10, 12, 24, 60, 100, 365, 1000, 1024, 3600, 86400),  # factors of units
    *(21, 22, 23, 80, 443, 1433, 3306, 3389, 5432, 6379, 65535),  # ports
    *(200, 300, 400, 401, 403, 404, 429, 500, 502, 503),  # HTTP's statuses
}


@dataclass(frozen=True)
class ExecutedCell:
    written: str
    """As the model wrote it, with its tools and tests."""
    code: str
    """As it ran."""
    shown: str
    """The data that the model then saw."""
    succeeded: bool
    stopped_the_jail: bool = False
    answered: bool = False
    number: int = 0
    """Its cell's number in the call log."""
    wrote_files: bool = False
    """It is no cell, but the files that a reply held in tags."""


@dataclass(frozen=True)
class Solution:
    intent: Intent
    answer: Answer
    executed: Sequence[ExecutedCell]
    is_prose: bool
    shown_first: str
    """The data that the model saw before its first cell."""
    called_a_model: bool = False
    """Whether a cell has had a model work for it."""
    sources: Sequence[Source] = ()
    """Those of the briefing."""

    @cached_property
    def cells(self) -> list[str]:
        """Every cell that succeeded since the jail last started, less answers that were sent back and then not used."""
        executed = [cell for cell in since_last_start(self.executed) if cell.succeeded and cell.code]
        behind = cells_behind([cell.code for cell in executed])
        return [cell.code for place, cell in enumerate(executed) if place in behind or not cell.answered]

    @property
    def cell_numbers(self) -> set[int]:
        """Those of `cells`, in the call log."""
        return {cell.number for cell in self.executed if cell.code in self.cells}

    def ids_copied_into(self, tests: str) -> set[str]:
        """From the data that the model was shown. One that it wrote before it saw it was made up."""
        seen = ids_in(self.shown_first)
        made_up = ids_in(self.intent.request)
        for cell in self.executed:
            made_up |= ids_in(cell.written) - seen
            seen |= ids_in(cell.shown)
        return ids_in(tests) & seen - made_up


def since_last_start(executed: Sequence[ExecutedCell]) -> Sequence[ExecutedCell]:
    return executed[max((place + 1 for place, cell in enumerate(executed) if cell.stopped_the_jail), default=0) :]


def keep_recipe(
    key: Key,
    solution: Solution,
    spec: "OutputSpec | Schema",
    interpreter: Interpreter,
    report: Report,
    seconds: float,
    setting: "Setting",
) -> str:
    """Gives "kept", or why none was. Either way, the request's old recipe goes."""
    sandbox, jail, request = interpreter.forge.sandbox, interpreter.jail, solution.intent.request
    tools = interpreter.forge.table.versions_for("\n".join(solution.cells))
    try:
        profiles = file_profiles(solution.intent, interpreter.workspace, jail)
        profiles |= reply_profiles(interpreter.broker.cassette, jail)
        objections = _objections(solution, tools, profiles, spec, interpreter)
        if objection := "the answer is incomplete" if report.status == "incomplete" else next(objections, None):
            sandbox.recipes.replace(key, None)
            return objection
        code = "\n".join([*solution.cells, *(tool.source for tool in tools)])
        reads_here = interpreter.used_folder or not all(map(is_url, profiles)) or LOOKS_AT_PATHS.search(code)
        folder = key.folder if reads_here or not interpreter.broker.call_log.calls else ""
        pins = {tool.name: tool.hash for tool in tools}
        shapes = {source: one["outline"]["always"] for source, one in profiles.items() if _can_go(source, one, request)}
        model, tokens = report.model or "", report.input_tokens + report.output_tokens
        recipe = Recipe(key.id(folder), request, folder, model, solution.cells, pins, shapes, seconds, tokens)
        for_export = {
            "rights": interpreter.broker.rights_used(solution.cell_numbers),
            "ids_in_tests": sorted(solution.ids_copied_into("\n".join(tool.tests for tool in tools))),
        }
        recipe = replace(recipe, types=interpreter.column_types, setting=setting.record(request, code) | for_export)
        with sandbox.database.transaction():
            for tool in tools:
                sandbox.versions.keep(tool)
            sandbox.recipes.replace(key, recipe)
    except AgentError as error:
        with contextlib.suppress(AgentError):
            sandbox.recipes.replace(key, None)
        return f"it could not be saved ({error})"
    return "kept"


def _can_go(source: str, profile: dict[str, Any], request: str) -> bool:
    """Not a file that the jail never could read, nor one that only matched a pattern such as *.csv."""
    named = is_url(source) or source.rpartition("/")[2] in request
    return named and profile["kind"] != "missing"


def _objections(
    solution: Solution,
    tools: list[Version],
    profiles: dict[str, Any],
    spec: "OutputSpec | Schema",
    interpreter: Interpreter,
) -> Iterator[str]:
    """The cheap ones come first, and only the first is ever asked for."""
    if solution.called_a_model:
        yield "a cell called a model"
    if interpreter.has_changed_something():
        yield "the run changed something outside its own folders"
    if any(cell.wrote_files for cell in solution.executed):
        yield "the model composed a file"
    code = [*solution.cells, *(tool.source for tool in tools if tool.model)]
    literals = {literal for text in code for literal in literals_of(text)}
    if solution.is_prose or is_typed(solution.cells) or is_mostly_written(solution.answer, literals):
        yield "the model composed the answer"
    for date in (date for text in code for date in dates_in(text, solution.intent)):
        yield f"its code holds the date {date}"
    written = [tool for tool in tools if tool.name in interpreter.forge.written]
    inherited = {literal for tool in written for literal in _inherited_literals(tool, solution, interpreter)}
    code = [*solution.cells, *(tool.source for tool in written)]
    for value, roles in _copied_values(solution, code, profiles, inherited).items():
        if not _is_a_term(value, roles, solution) and not interpreter.broker.is_word_of_an_api(value):
            yield f'its code holds the data value "{value}"'
    if len(solution.executed) > 1 and not interpreter.broker.cassette.is_whole:
        yield "its replies were too large to check it against"
    if len(solution.executed) > 1:
        again = interpreter.rehearse(solution.cells)
        if again is None or not _are_equal(solution.answer, spec.applied(again)):
            yield "its cells give another answer when they run again"


def _inherited_literals(tool: Version, solution: Solution, interpreter: Interpreter) -> set[object]:
    """A model that mends a tool is shown its source, whose constants are no data."""
    versions = interpreter.forge.sandbox.versions.of(tool.name)
    earlier = [one for one in versions if one.request != solution.intent.request and one.function]
    return literals_of(earlier[-1].source) if earlier else set()


def _copied_values(
    solution: Solution, code: list[str], profiles: dict[str, Any], inherited: set[object]
) -> dict[str, set[Role]]:
    """A literal that the model wrote before it saw the value cannot have been copied."""
    columns = {name for one in profiles.values() for part in one["outline"]["present"] for name in part.split(".")}
    request, shown, guessed = solution.intent.request, solution.shown_first, set()
    own = {*columns, *inherited, *solution.intent.regions}
    for cell in solution.executed:
        with contextlib.suppress(SyntaxError, ValueError):
            copied = copied_values(cell.written, shown, request, own)
            guessed |= {literal for literal in literals_of(cell.written) if not any(c in str(literal) for c in copied)}
            # A compiler quotes a program's own lines, and the mended program holds them again.
            own |= guessed | {part for text in guessed if "\n" in str(text) for part in parts_of(str(text))}
        shown += f"\n{cell.shown}" if cell is not solution.executed[-1] else ""
    return copied_values("\n".join(code), shown, request, own)


def _is_a_term(value: str, roles: set[Role], solution: Solution) -> bool:
    """Whether it is how the data spells a part of the question, as "open" is for "unresolved".

    If not, the model may have done a step by eye, such as finding the oldest, and a replay would not do it again.
    """
    if not roles <= {"condition", "exclusion", "label", "setting"}:
        return False
    if roles == {"exclusion"} and _A_TOTAL.search(value):
        return True
    whole = rf"(?<![\w.-]){re.escape(value)}(?![\w-])"
    looks = [cell for cell in solution.executed[:-1] if re.search(whole, _QUOTED_CODE.sub("", cell.shown))]
    sampled = [source for source in solution.sources if source.is_of_rows and value in source.text]
    is_a_name = any(value in source.names for source in sampled)
    if roles == {"exclusion"} and sampled and not is_a_name and not solution.intent.ranks:
        looks = [cell for cell in looks if not _TALLIES.search(cell.written)]  # a tally is also how kinds are listed
    if any(_may_be_a_result(cell, solution.intent) for cell in looks):
        return False
    if value.isdigit():
        is_bare = any(re.search(rf"(?<!: ){whole}", cell.shown) for cell in looks)  # as a count is
        return int(value) in _WELL_KNOWN_NUMBERS and not is_bare
    if looks_like_an_id(value):
        return False
    if is_a_name:
        return roles == {"exclusion"} and not looks
    seen = [solution.shown_first, *(cell.shown for cell in looks)]
    is_shared = any(len(re.findall(whole, text)) > 1 for text in seen)
    return bool(sampled) or is_shared or any(_LISTS_KINDS.search(cell.code) for cell in looks)


def _may_be_a_result(cell: ExecutedCell, intent: Intent) -> bool:
    return bool(_WORKS_OUT.search(cell.written)) or (intent.ranks and not _TAKES_A_FEW.search(cell.written))


def _are_equal(first: Answer, second: Answer) -> bool:
    return all(one == other for one, other in itertools.zip_longest(first.items(), second.items(), fillvalue=...))
