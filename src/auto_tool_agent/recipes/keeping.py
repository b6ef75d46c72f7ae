"""Decides whether a run's work is kept as a recipe. A stale or wrong replay is worse than none."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.report import Report
from auto_tool_agent.intent.paths import LOOKS_AT_PATHS
from auto_tool_agent.library.recipes import Key, Recipe
from auto_tool_agent.library.version import Version
from auto_tool_agent.output.spec import output_spec
from auto_tool_agent.recipes.literals import copied_values, dates_in, is_mostly_written, is_typed, literals_of, parts_of
from auto_tool_agent.recipes.shapes import file_profiles, is_url, reply_profiles
from auto_tool_agent.recipes.solution import Solution
from auto_tool_agent.runtime.runtime import Runtime


def keep_recipe(key: Key, solution: Solution, runtime: Runtime, report: Report) -> str:
    """Gives "kept", or why none was. Either way, the request's old recipe goes."""
    seconds, sandbox = runtime.seconds, runtime.sandbox
    tools = runtime.table.versions_for("\n".join(solution.cells))
    try:
        profiles = file_profiles(runtime) | reply_profiles(runtime)
        if objection := next(_objections(solution, tools, profiles, runtime, report), None):
            sandbox.recipes.replace(key, None)
            return objection
        code = "\n".join([*solution.cells, *(tool.source for tool in tools)])
        is_local = runtime.used_folder or not all(map(is_url, profiles)) or LOOKS_AT_PATHS.search(code)
        folder = key.folder if is_local or not runtime.broker.call_log.calls else ""
        pins = {tool.name: tool.hash for tool in tools}
        shapes = {source: one["outline"]["always"] for source, one in profiles.items() if _can_go(source, one, runtime)}
        tokens = report.input_tokens + report.output_tokens
        recipe = Recipe(
            key.id(folder), runtime.request, folder, report.model or "", solution.cells, pins, shapes, seconds, tokens
        )
        with sandbox.database.transaction():
            for tool in tools:
                sandbox.versions.keep(tool)
            sandbox.recipes.replace(key, recipe)
    except AgentError as error:
        with contextlib.suppress(AgentError):
            sandbox.recipes.replace(key, None)
        return f"it could not be saved ({error})"
    return "kept"


def _can_go(source: str, profile: dict[str, Any], runtime: Runtime) -> bool:
    """Not a file that the jail never could read, nor one that only matched a pattern such as *.csv."""
    named = is_url(source) or source.rpartition("/")[2] in runtime.request
    return named and profile["kind"] != "missing"


def _objections(
    solution: Solution, tools: list[Version], profiles: dict[str, Any], runtime: Runtime, report: Report
) -> Iterator[str]:
    """The cheap ones come first, and only the first is ever asked for."""
    if report.status == "incomplete":
        yield "the answer is incomplete"
    if runtime.called_a_model:
        yield "a cell called a model"
    if runtime.has_changed_something():
        yield "the run changed something outside its own folders"
    if any(turn.wrote_files for turn in solution.turns):
        yield "the model composed a file"
    code = [*solution.cells, *(tool.source for tool in tools if tool.model)]
    literals = {literal for text in code for literal in literals_of(text)}
    if solution.is_prose or is_typed(solution.cells) or is_mostly_written(solution.answer, literals):
        yield "the model composed the answer"
    for date in (date for text in code for date in dates_in(text, runtime.request)):
        yield f"its code holds the date {date}"
    written = [*solution.cells, *(tool.source for tool in tools if tool.name in runtime.forge.written)]
    for value in _copied_values(solution, written, profiles, runtime):
        yield f'its code holds the data value "{value}"'
    if len(solution.turns) > 1 and not runtime.broker.cassette.is_whole:
        yield "its replies were too large to check it against"
    if len(solution.turns) > 1 and not _gives_the_same_answer(solution, runtime):
        yield "its cells give another answer when they run again"


def _copied_values(solution: Solution, code: list[str], profiles: dict[str, Any], runtime: Runtime) -> Iterator[str]:
    """A literal that the model wrote before it saw the value cannot have been copied."""
    columns = {name for one in profiles.values() for part in one["outline"]["present"] for name in part.split(".")}
    shown, own, guessed = solution.shown_first, {*columns}, set()
    for turn in solution.turns:
        with contextlib.suppress(SyntaxError, ValueError):
            copied = copied_values(turn.written, shown, runtime.request, own)
            guessed |= {literal for literal in literals_of(turn.written) if not any(c in str(literal) for c in copied)}
            # A compiler quotes a program's own lines, and the mended program holds them again.
            own |= guessed | {part for text in guessed if "\n" in str(text) for part in parts_of(str(text))}
        shown += f"\n{turn.shown}" if turn is not solution.turns[-1] else ""
    suspects = [value for text in code for value in copied_values(text, shown, runtime.request, own)]
    return (value for value in suspects if not runtime.broker.is_aws_word(value))


def _gives_the_same_answer(solution: Solution, runtime: Runtime) -> bool:
    again = runtime.rehearse(solution.cells)
    if again is None:
        return False
    pairs = itertools.zip_longest(
        solution.answer.items(), output_spec(runtime.request, runtime.options).applied(again).items(), fillvalue=...
    )
    return all(first == second for first, second in pairs)
