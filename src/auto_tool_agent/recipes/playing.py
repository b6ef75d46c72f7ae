"""Runs a recipe on today's data."""

from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Notice, StepFinished, Warned
from auto_tool_agent.core.report import Report
from auto_tool_agent.forge.wholeness import shortfalls_behind
from auto_tool_agent.guest.outline import lost_parts
from auto_tool_agent.jail.jail import Outcome
from auto_tool_agent.library.recipes import Key, Recipe
from auto_tool_agent.output.spec import output_spec
from auto_tool_agent.recipes.shapes import file_profiles, is_url, reply_profiles
from auto_tool_agent.runtime.runtime import Runtime


class RecipeFailed(Exception):
    """Its code no longer fits the data, which a model may mend."""


def find_recipe(key: Key, runtime: Runtime) -> Recipe | None:
    options = runtime.options
    recipe = None if options.fresh else runtime.sandbox.recipes.find(key)
    if recipe and options.model and not f"/{recipe.model}".endswith(f"/{options.model}"):
        runtime.emit(Notice(f"The recipe was written by {recipe.model}, not {options.model}, so it is not used."))
        recipe = None
    if recipe is None and options.replay_only:
        raise AgentError("There is no recipe for this request in this setting. Ask once without --replay-only.")
    return recipe


def replay(recipe: Recipe, runtime: Runtime, report: Report) -> Answer:
    runtime.table.fix(runtime.sandbox.versions.with_hashes(recipe.pins.values()))
    report.replayed = True
    try:
        answer = _play(recipe, runtime)
    except RecipeFailed:
        report.replayed = runtime.options.replay_only
        raise
    for shortfall in shortfalls_behind(dict(enumerate(recipe.cells, 1)), runtime):
        runtime.emit(Warned(shortfall.text, incomplete=True))
    report.saved_seconds, report.saved_tokens = max(round(recipe.seconds - runtime.seconds, 3), 0), recipe.tokens
    runtime.sandbox.recipes.count_replay(recipe)
    return answer


def _play(recipe: Recipe, runtime: Runtime) -> Answer:
    files = file_profiles(runtime, [source for source in recipe.shapes if not is_url(source)])
    for name, profile in files.items():
        if profile["kind"] == "missing":
            raise AgentError(
                f"The replay needs {name}, which is missing or cannot be read. Put it back, or use --fresh."
            )
    _check_shapes(recipe, files)
    for number, cell in enumerate(recipe.cells, 1):
        runtime.confirm(cell)
        outcome = runtime.run(cell)
        runtime.emit(StepFinished(number, "", cell, outcome.output + (outcome.error or ""), failed=False))
        if outcome.error:
            raise _failure(outcome, runtime)
    if outcome.answer is None:
        raise RecipeFailed("Its last cell gave no answer.")
    _check_shapes(recipe, reply_profiles(runtime))
    spec = output_spec(runtime.request, runtime.options)
    if unmet := spec.unmet(outcome.answer):
        raise RecipeFailed(unmet)
    return spec.applied(outcome.answer)


def _check_shapes(recipe: Recipe, profiles: dict[str, Any]) -> None:
    for source, profile in profiles.items():
        if lost := lost_parts(recipe.shapes.get(source, []), profile["outline"]):
            raise RecipeFailed(f"{source} no longer has: {', '.join(part.lstrip('.') for part in lost[:10])}")


def _failure(outcome: Outcome, runtime: Runtime) -> Exception:
    """Only a fault of the code is worth a model's time."""
    outside = [call for call in runtime.broker.call_log.calls if call.is_beyond_code]
    last_line = (outcome.error or "").rpartition("\nIn ")[2]
    of_the_world = any(f"{kind}:" in last_line for kind in ("FileNotFoundError", "PermissionError", "ConnectionError"))
    if not (outside or outcome.stopped or of_the_world):
        return RecipeFailed(outcome.error)
    cause = f"\n{outside[-1].target} failed: {outside[-1].message or outside[-1].error}" if outside else ""
    return AgentError(
        f"The replay failed, and not for a fault in its code. The recipe is kept.\n{outcome.error}{cause}"
    )
