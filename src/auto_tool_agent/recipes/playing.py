"""Runs a recipe on today's data, if that still has the shape which the recipe was made for."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

from auto_tool_agent.broker.call_log import Call
from auto_tool_agent.broker.cassette import Cassette
from auto_tool_agent.broker.flow import Flow
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, GaveUp
from auto_tool_agent.core.events import StepFinished, Warned
from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.outline import lost_parts
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.jail.jail import CellResult, Jail
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.output.spec import OutputSpec
from auto_tool_agent.recipes.drift import drifted, learnt
from auto_tool_agent.runtime.interpreter import Interpreter
from auto_tool_agent.runtime.workspace import Workspace

if TYPE_CHECKING:
    from auto_tool_agent.output.schema import Schema
    from auto_tool_agent.recipes.variant import Variant

_FILES, _KINDS_OF_REPLY, _REPLIES_OF_A_KIND = 20, 20, 10


class RecipeFailed(Exception):
    """Its code no longer fits the data, which a model may mend."""


def is_by(recipe: Recipe, options: Options) -> bool:
    """Whoever names a model wants that model's code."""
    return not options.model or f"/{recipe.model}".endswith(f"/{options.model}")


def replay(
    recipe: Recipe,
    intent: Intent,
    spec: "OutputSpec | Schema",
    interpreter: Interpreter,
    variant: "Variant | None" = None,
    check: Callable[[Answer, dict[str, Any]], None] = lambda _answer, _files: None,
) -> Answer:
    """A variant is run in the recipe's place, and teaches it nothing. `check` may raise, given the files' profiles."""
    sandbox = interpreter.forge.sandbox
    if recipe.is_halted:
        raise RecipeFailed(recipe.misfit)
    if recipe.misfit:
        changed = "changed" if recipe.name else "mended"
        interpreter.emit(
            Warned(f"This recipe runs a tool as it was before it was {changed}. {way_out(recipe, recipe.misfit)}")
        )
    interpreter.forge.table.fix(variant.tools if variant else sandbox.versions.with_hashes(recipe.pins.values()))
    recipe = variant.recipe if variant else recipe
    files = _check_files(recipe, interpreter.jail)
    answer = _run_cells(recipe, interpreter)
    if interpreter.broker.writes.unknown:
        return answer
    replies = reply_profiles(interpreter.broker.cassette, interpreter.jail)
    _check_shapes(recipe, replies)
    if unmet := spec.unmet(answer):
        raise RecipeFailed(unmet)
    check(answer, files)
    for shortfall in interpreter.shortfalls(dict(enumerate(recipe.cells, 1)), intent):
        interpreter.emit(Warned(shortfall.text, incomplete=True))
    if variant and not interpreter.broker.writes.is_dry:
        sandbox.recipes.count_replay(recipe, recipe.types, recipe.shapes)
    elif not interpreter.broker.writes.is_dry:
        seen = {source: one["outline"]["always"] for source, one in (files | replies).items()}
        shapes = recipe.shapes if any(recipe.shapes.values()) else recipe.shapes | seen
        sandbox.recipes.count_replay(recipe, learnt(recipe.types, interpreter.column_types), shapes)
    return spec.applied(answer)


def way_out(recipe: Recipe, misfit: str) -> str:
    fresh = f"--fresh --save-as {recipe.name}" if recipe.name else "--fresh"
    return f"{misfit} Ask it with {fresh}, or run: auto_tool_agent recipes update {recipe.name or recipe.id}"


def _check_files(recipe: Recipe, jail: Jail) -> dict[str, Any]:
    files = {source: jail.profile(name=source) for source in recipe.shapes if not is_url(source)}
    for name, profile in files.items():
        if profile["kind"] == "missing":
            raise AgentError(
                f"The replay needs {name}, which is missing or cannot be read. Put it back, or use --fresh."
            )
    _check_shapes(recipe, files)
    return files


def _run_cells(recipe: Recipe, interpreter: Interpreter) -> Answer:
    for number, cell in enumerate(recipe.cells, 1):
        interpreter.confirm(cell)
        outcome = interpreter.run(cell)
        interpreter.emit(StepFinished(number, "", cell, outcome.output + (outcome.error or ""), failed=False))
        if last := interpreter.last_answer_of_a_dry_run(outcome.answer):
            return last
        if outcome.error or number == len(recipe.cells):
            _check_types(recipe, interpreter)  # first, since a changed type is often why the code raised
        if outcome.error:
            raise _failure(outcome, interpreter.broker.call_log.calls)
    if outcome.answer is None:
        raise RecipeFailed("Its last cell gave no answer.")
    return outcome.answer


def _check_shapes(recipe: Recipe, profiles: dict[str, Any]) -> None:
    for source, profile in profiles.items():
        if lost := lost_parts(recipe.shapes.get(source, []), profile["outline"]):
            raise RecipeFailed(f"{source} no longer has: {', '.join(part.lstrip('.') for part in lost[:10])}")


def _check_types(recipe: Recipe, interpreter: Interpreter) -> None:
    if recipe.types and recipe.types != interpreter.column_types:
        code = [*recipe.cells, *interpreter.forge.table.sources_for("\n".join(recipe.cells)).values()]
        if changes := list(drifted(recipe.types, interpreter.column_types, Flow(code, ()))):
            raise RecipeFailed("\n".join(changes[:10]))


def _failure(outcome: CellResult, calls: Sequence[Call]) -> Exception:
    """Only a fault of the code is worth a model's time."""
    if outcome.gave_up:
        return GaveUp(f"{outcome.error}\nThe recipe is kept. To ask the model again, use --fresh.")
    outside = [call for call in calls if call.is_beyond_code]
    last_line = (outcome.error or "").rpartition("\nIn ")[2]
    of_the_world = any(f"{kind}:" in last_line for kind in ("FileNotFoundError", "PermissionError", "ConnectionError"))
    if not (outside or outcome.stopped or of_the_world):
        return RecipeFailed(outcome.error)
    cause = f"\n{outside[-1].target} failed: {outside[-1].message or outside[-1].error}" if outside else ""
    return AgentError(
        f"The replay failed, and not for a fault in its code. The recipe is kept.\n{outcome.error}{cause}"
    )


def file_profiles(intent: Intent, workspace: Workspace, jail: Jail) -> dict[str, Any]:
    """By absolute path, but for those in the copy for `--repo`, which is elsewhere in each run."""
    folder = workspace.folders.working
    names = [str(path) for path in intent.paths(folder)[:_FILES]]
    names = [name.removeprefix(f"{folder}/") for name in names] if workspace.is_a_copy else names
    return {name: jail.profile(name=name) for name in names}


def reply_profiles(cassette: Cassette, jail: Jail) -> dict[str, Any]:
    """By URL, less its query and its numbers, so that the pages and the items of one API count as one kind."""
    kinds: dict[str, list[Any]] = defaultdict(list)
    for arguments, reply in cassette.replies_to("http"):
        scheme, _, host, path = [*arguments["url"].partition("?")[0].split("/", 3), ""][:4]
        kind = f"{scheme}//{host}/{re.sub('[0-9]+', '#', path)}"
        was_read = reply["status"] == 200 and reply["body"].getbuffer().nbytes
        if was_read and (kind in kinds or len(kinds) < _KINDS_OF_REPLY) and len(kinds[kind]) < _REPLIES_OF_A_KIND:
            kinds[kind].append(reply)
    return {kind: jail.profile(replies=replies) for kind, replies in kinds.items()}


def record_keys(intent: Intent, interpreter: Interpreter) -> list[Collection[str]]:
    """The keys of each kind of record in the run's sources."""
    broker, jail = interpreter.broker, interpreter.jail
    profiles = file_profiles(intent, interpreter.workspace, jail) | reply_profiles(broker.cassette, jail)
    records: dict[tuple[str, str], set[str]] = defaultdict(set)
    for source, profile in profiles.items():
        for holder, _, key in (part.rpartition(".") for part in profile["outline"]["present"]):
            records[source, holder].add(key)
        for name, table in profile.get("tables", {}).items():
            records[source, name].update(table["columns"])
    return [*records.values(), *broker.record_keys()]


def is_url(source: str) -> bool:
    return source.startswith(("http://", "https://"))
