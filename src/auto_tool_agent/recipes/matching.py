"""Answers a request from the recipe of one that differs only in its values.

No model confirms such a replay, so each rule here turns away a way in which the old code could be wrong for the new
value. `agent/precedents.py` allows other wordings too, and has a small model confirm the call.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, Interrupted, UsageError
from auto_tool_agent.forge.sites import is_a_year
from auto_tool_agent.intent.gist import changed_values
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.values import Value, pieces_of
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.output.spec import OutputSpec, output_spec
from auto_tool_agent.recipes.arguments import fault_of
from auto_tool_agent.recipes.parameters import Parameter, Parameters
from auto_tool_agent.recipes.playing import RecipeFailed, is_by, replay
from auto_tool_agent.recipes.setting import Setting
from auto_tool_agent.recipes.variant import Variant, variant_of
from auto_tool_agent.runtime.interpreter import Interpreter

if TYPE_CHECKING:
    from auto_tool_agent.output.schema import Schema

Change = tuple[Value, Value]

_RECIPES_TRIED = 10
_A_QUANTIFIER = re.compile(r"(?i)(non?|not|un|anti|all|any|every\w*|other|others|none|multi|cross)($|[-_/ ])")
_THOUSANDS_OR_NOT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_DAY_OR_MONTH_FIRST = re.compile(r"\d\d?[./-]\d\d?([./-]\d{2,4})?")
_KIND_OF_ID = re.compile(r"arn:[^:]*:[^:]*|[a-z]+(?=-[0-9a-f]{8})")


class Doubt(Exception):
    """Why the recipe may be wrong for the new values."""


@dataclass(frozen=True)
class Match:
    recipe: Recipe
    variant: Variant
    changes: Sequence[Change]


def match_for(intent: Intent, setting: Setting) -> Match | None:
    """Raises a Doubt if there are recipes for these words, and none of them is certain."""
    recipes, doubts = setting.sandbox.recipes, []
    alike = (one for one, request in recipes.requests().items() if changed_values(request, intent.request))
    usable = (
        recipe
        for recipe in map(recipes.with_id, alike)
        if recipe
        and not (recipe.misfit or recipe.offered)
        and is_by(recipe, setting.options)
        and setting.admits(recipe)
    )
    for recipe in itertools.islice(usable, _RECIPES_TRIED):
        try:
            return _match(recipe, intent, setting)
        except Doubt as doubt:
            doubts.append(Doubt(f'The recipe for "{recipe.one_line}" is not used, since {doubt}.'))
    if doubts:
        raise doubts[0]
    return None


def values_for(
    changes: Sequence[Change], parameters: Parameters, can_stand_for: Callable[[Value, Value], bool]
) -> dict[str, Any]:
    """The new value of each parameter whose piece of the request has changed. Raises a Doubt."""
    values = {}
    for old, new in changes:
        found = [one for one in parameters.values() if one.piece == old]
        if len(found) != 1 or found[0].obstacle or found[0].lifted:
            reasons = [one.obstacle for one in found] + [parameters.fixed.get(old.text, "")]
            reason = next(filter(None, reasons), "it is written into the tool, or has two roles there")
            raise Doubt(f"{old.text} cannot be changed: {reason}")
        [parameter] = found
        value = str(new.value) if isinstance(parameter.value, str) else new.value
        if not (can_stand_for(new, old) and _is_a_like_number(new, old, parameter)) or fault_of(value, parameter):
            raise Doubt(f"{new.text} may not be the same kind of value as {old.text}")
        values[parameter.name] = value
    for name, value in values.items():
        if leftover := parameters.leftover(parameters[name], value, values.keys()):
            raise Doubt(leftover)
    return values


def replay_match(match: Match, intent: Intent, spec: "OutputSpec | Schema", interpreter: Interpreter) -> Answer:
    """It may read and do nothing else, whatever the run's rights. Raises a Doubt for any failure."""
    broker, variant = interpreter.broker, match.variant
    workspace, options = interpreter.workspace, broker.options
    if workspace.writable or not workspace.is_confined or options.dry_run or options.confirm:
        raise Doubt(f'The recipe for "{match.recipe.one_line}" is not used, since this run is set up to make changes.')

    def check(answer: Answer, files: dict[str, Any]) -> None:
        if any(call.error == "refused" for call in broker.call_log.calls):
            raise RecipeFailed("Its code would change something, or needs a right.")
        for path, profile in files.items():
            if path not in match.recipe.shapes and {*profile["outline"]["always"]} != {*variant.recipe.shapes[path]}:
                raise RecipeFailed(f"{path} has another shape.")
        # A model that is shown the data may see that it spells a name otherwise, or holds it in another column.
        names = [old for old, _ in match.changes if old.kind in ("name", "path") and not Intent(old.text).regions]
        if names and _finds_nothing(answer):
            raise RecipeFailed("It finds nothing, which may mean that the data spells a name otherwise.")

    try:
        with broker.grants.without_questions(), broker.writes.forbidden():
            return replay(match.recipe, intent, spec, interpreter, variant, check)
    except (Interrupted, UsageError):
        raise
    except (RecipeFailed, AgentError) as error:
        interpreter.start_over()
        lines = str(error).strip().splitlines()
        reason = next((line for line in reversed(lines) if "The recipe is kept" not in line), "")
        raise Doubt(f'The recipe for "{match.recipe.one_line}" does not fit the new values. {reason}') from None


def _match(recipe: Recipe, intent: Intent, setting: Setting) -> Match:
    changes = changed_values(recipe.request, intent.request)
    parameters = Parameters(recipe, setting.sandbox.versions.with_hashes(recipe.pins.values()))
    values = values_for(changes, parameters, _is_surely_alike)
    for doubt in _doubts(changes, parameters, intent, setting):
        raise Doubt(doubt)
    return Match(recipe, variant_of(parameters, values, setting.options.working_dir), changes)


def _doubts(changes: Sequence[Change], parameters: Parameters, intent: Intent, setting: Setting) -> Iterator[str]:
    """Those that a model's word would settle."""
    recipe, earlier = parameters.recipe, Intent(parameters.recipe.request)
    columns = {name: types for table in recipe.types.values() for name, types in table.items()}
    columns = {part.rpartition(".")[2]: [] for parts in recipe.shapes.values() for part in parts} | columns
    if output_spec(earlier) != output_spec(intent):
        yield "the answer is to have another form"
    if earlier.regions != intent.regions and (setting.options.region or len(earlier.regions) != len(intent.regions)):
        yield "the regions that the request names would not be its scope"
    if _ranges(recipe.request) != _ranges(intent.request):
        yield "the ends of a range have changed places"
    for old, new in changes:
        parameter = next(one for one in parameters.values() if one.piece == old)
        if old.kind == "number" and (numbers := parameters.unexplained_numbers()):
            yield f"its code also holds {numbers[0]}, which may follow from {old.text}"
        if old.kind == "number" and parameter.is_default and not parameter.uses & {"bound", "compared", "count"}:
            yield f"{parameter.name} may be {old.text} only by chance"
        if old.kind == "path" and not recipe.shapes.get(parameters.source_of(parameter) or ""):
            yield f"the shape of {old.text} is not known"
        if columns.get(old.text) != columns.get(new.text):
            yield f"{old.text} and {new.text} are not columns of one type"
        if old.kind in ("name", "path") and (held := parameters.words_of(old, new)):
            yield f"its code also holds {held[0]!r:.60}, which may follow from {old.text}"


def _is_a_like_number(new: Value, old: Value, parameter: Parameter) -> bool:
    """A bound may be any number. In any other role, a fraction, a zero or a year may mean something else."""
    if not (isinstance(new.value, int | float) and isinstance(old.value, int | float)):
        return isinstance(new.value, int | float) == isinstance(old.value, int | float)
    if parameter.annotation == "float":
        return new.value > 0 or parameter.uses == {"bound"}
    return isinstance(new.value, int) and new.value > 0 and is_a_year(new.value) == is_a_year(old.value)


def _is_surely_alike(new: Value, old: Value) -> bool:
    if new.kind == "number":  # code for one or none is often not code for many: "top 1" may be a row, and not a list
        return old.value not in (0, 1) and not _THOUSANDS_OR_NOT.fullmatch(new.text)
    if new.kind == "path":
        return _ending(new.text) == _ending(old.text) and "*" not in new.text + old.text
    if new.kind == "name":
        is_a_quantifier = _A_QUANTIFIER.match(new.text) or _A_QUANTIFIER.match(old.text)
        return not (is_a_quantifier or _DAY_OR_MONTH_FIRST.fullmatch(new.text)) and _form(new.text) == _form(old.text)
    return new.kind == "date"


def _ending(path: str) -> list[str]:
    return [part for part in path.lower().rpartition("/")[2].split(".")[1:] if part.isalpha()][-2:]


def _form(name: str) -> tuple[object, ...]:
    """Equal for two names that code would treat alike: the same kind of id, the same unit, the same wildcards."""
    kind = _KIND_OF_ID.match(name)
    figures = re.sub(r"\d+", "0", name) if re.match(r"\d[\d.,:/-]*[^\W\d]{0,3}$", name) else ""
    return kind and kind[0], figures, set(re.findall(r"[*?%@,|<>=]", name)), bool(Intent(name).regions)


def _ranges(request: str) -> list[bool]:
    """For each two numbers or dates with at most a word between them, whether they rise."""
    pieces = pieces_of(request)
    pairs = [*itertools.pairwise(pieces), *zip(pieces, pieces[2:], strict=False)]
    ends: list[tuple[Any, Any]] = [(low.value, high.value) for low, high in pairs if low.kind == high.kind]
    return [low <= high for low, high in ends if isinstance(low, int | float | date)]


def _finds_nothing(answer: Answer) -> bool:
    """No rows, or one row or value that is empty or holds a zero."""
    items = list(itertools.islice(answer.items(), 2)) if answer.listed else [answer.value]
    return not items or (len(items) == 1 and _is_nothing(items[0]))


def _is_nothing(value: Any) -> bool:
    if isinstance(value, dict):
        return not value or any(map(_is_nothing, value.values()))
    if isinstance(value, str):
        return not value or bool(re.search(r"(?i)(?<![\w.,-])(0([.,]0+)?|no|none)(?![\w-]|[.,]\d)", value))
    return not value if isinstance(value, int | float | Decimal | list | None) else False
