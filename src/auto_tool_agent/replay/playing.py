"""Runs a recipe on today's data."""

from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Notice, StepFinished, Warned
from auto_tool_agent.core.report import Report
from auto_tool_agent.forge.wholeness import shortfalls_behind
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.guest.outline import lost_parts
from auto_tool_agent.jail.running import Outcome
from auto_tool_agent.library.recipes import Key, Recipe
from auto_tool_agent.output.wishes import wishes_for
from auto_tool_agent.replay.shapes import file_profiles, is_url, reply_profiles


class RecipeFailed(Exception):
    """Its code no longer fits the data, which a model may mend."""


def find_recipe(key: Key, workshop: Workshop) -> Recipe | None:
    settings = workshop.settings
    recipe = None if settings.fresh else workshop.sandbox.recipes.find(key)
    if recipe and settings.model and not f"/{recipe.model}".endswith(f"/{settings.model}"):
        workshop.emit(Notice(f"The recipe was written by {recipe.model}, not {settings.model}, so it is not used."))
        recipe = None
    if recipe is None and settings.replay_only:
        raise AgentError("There is no recipe for this request in this setting. Ask once without --replay-only.")
    return recipe


def replay(recipe: Recipe, workshop: Workshop, report: Report) -> Answer:
    workshop.table.fix(workshop.sandbox.versions.with_hashes(recipe.pins.values()))
    report.replayed = True
    try:
        answer = _play(recipe, workshop)
    except RecipeFailed:
        report.replayed = workshop.settings.replay_only
        raise
    for shortfall in shortfalls_behind(dict(enumerate(recipe.cells, 1)), workshop):
        workshop.emit(Warned(shortfall.text, incomplete=True))
    report.saved_seconds, report.saved_tokens = max(round(recipe.seconds - workshop.seconds, 3), 0), recipe.tokens
    workshop.sandbox.recipes.count_replay(recipe)
    return answer


def _play(recipe: Recipe, workshop: Workshop) -> Answer:
    files = file_profiles(workshop, [source for source in recipe.shapes if not is_url(source)])
    for name, profile in files.items():
        if profile["kind"] == "missing":
            raise AgentError(
                f"The replay needs {name}, which is missing or cannot be read. Put it back, or use --fresh."
            )
    _check_shapes(recipe, files)
    for number, cell in enumerate(recipe.cells, 1):
        workshop.confirm(cell)
        outcome = workshop.run(cell)
        workshop.emit(StepFinished(number, "", cell, outcome.output + (outcome.error or ""), failed=False))
        if outcome.error:
            raise _failure(outcome, workshop)
    if outcome.answer is None:
        raise RecipeFailed("Its last cell gave no answer.")
    _check_shapes(recipe, reply_profiles(workshop))
    wishes = wishes_for(workshop.request, workshop.settings)
    if unmet := wishes.unmet(outcome.answer):
        raise RecipeFailed(unmet)
    return wishes.applied(outcome.answer)


def _check_shapes(recipe: Recipe, profiles: dict[str, Any]) -> None:
    for source, profile in profiles.items():
        if lost := lost_parts(recipe.shapes.get(source, []), profile["outline"]):
            raise RecipeFailed(f"{source} no longer has: {', '.join(part.lstrip('.') for part in lost[:10])}")


def _failure(outcome: Outcome, workshop: Workshop) -> Exception:
    """Only a fault of the code is worth a model's time."""
    outside = [call for call in workshop.broker.ledger.calls if call.is_beyond_code]
    last_line = (outcome.error or "").rpartition("\nIn ")[2]
    of_the_world = any(f"{kind}:" in last_line for kind in ("FileNotFoundError", "PermissionError", "ConnectionError"))
    if not (outside or outcome.stopped or of_the_world):
        return RecipeFailed(outcome.error)
    cause = f"\n{outside[-1].target} failed: {outside[-1].message or outside[-1].error}" if outside else ""
    return AgentError(
        f"The replay failed, and not for a fault in its code. The recipe is kept.\n{outcome.error}{cause}"
    )
