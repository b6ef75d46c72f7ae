"""Checks the values that a person or a program gives for a recipe's parameters."""

import ast
import math
import os
import re
from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.forge.sites import is_a_year
from auto_tool_agent.intent.regions import regions_named
from auto_tool_agent.library.parameters import from_json, from_words
from auto_tool_agent.recipes.parameters import Parameter, Parameters
from auto_tool_agent.recipes.variant import as_json

_LONGEST = 2000
_IN_WORDS = {
    **{"int": "a whole number", "float": "a number", "str": "a text", "bool": "true or false"},
    **{"date": "a date such as 2025-03-01", "Path": "a path"},
}


def checked_values(given: Mapping[str, Any], parameters: Parameters) -> dict[str, Any]:
    """A text is read as the parameter's type, as on a command line. Any other value must have that type."""
    values, recipe = {}, parameters.recipe
    for name, raw in given.items():
        if reason := parameters.fixed.get(name):
            remedy = "Ask the request with the other value instead."
            raise UsageError(f"{name} cannot be set, since {reason}. {remedy}")
        if name not in parameters:
            names = [one.name for one in parameters.settable]
            known = f"It has {', '.join(names)}." if names else "It has none."
            raise UsageError(
                f'{recipe.name} has no parameter "{name:.100}".{did_you_mean(name, names)} {known} '
                f"See: auto_tool_agent recipes show {recipe.name}"
            )
        values[name] = _typed(raw, parameters[name])
        if fault := fault_of(values[name], parameters[name]):
            raise UsageError(f"{name} cannot be {as_json(values[name])!r:.100}: {fault}.")
    for name, value in values.items():
        if leftover := parameters.leftover(parameters[name], value, values.keys()):
            raise UsageError(f"{name} cannot be {value!r:.100}, since {leftover}. Ask the request with it instead.")
    return values


def fault_of(value: Any, parameter: Parameter) -> str:
    """Why a value of the right type would still make the code do something else than it did. Empty if it would not."""
    if value == parameter.value:
        return ""
    if parameter.piece and (place := _kind_of_place(parameter.value)) and _kind_of_place(value) != place:
        return f"it takes one {place}, such as {parameter.value}"
    if is_a_year(parameter.value) and "year" in parameter.name and not re.fullmatch(r"[1-9]\d{3}", str(value)):
        return "it takes a year, such as 2025"
    for item in _items(value):
        if isinstance(item, float | Decimal) and not math.isfinite(item):
            return "it takes a finite number"
        if isinstance(item, int | float) and "count" in parameter.uses and (item < 1 or item % 1):
            return "it counts rows, so it takes a whole number above zero"
        if isinstance(item, str | Path) and (fault := _fault_of_text(str(item), parameter)):
            return fault
    return ""


def _fault_of_text(text: str, parameter: Parameter) -> str:
    if len(text) > _LONGEST or not text.isprintable():
        return f"it takes one line of at most {_LONGEST:,} characters"
    if not text and parameter.value:
        return "it must not be empty"
    if "run" in parameter.uses:
        return "the code would run it"
    for case, cased in (("lower", text.lower()), ("upper", text.upper())):
        if case in parameter.uses and "folded" not in parameter.uses and text != cased:
            return f"the code compares it with texts in {case} case, so write {cased}"
    if "pasted" in parameter.uses:
        signs = {*"-.", *"/" * (parameter.annotation == "Path"), *re.findall(r"[ /:@]", str(parameter.value))}
        if re.search(rf"[^\w{re.escape(''.join(signs))}]|--", text):
            allowed = " ".join(sorted(signs - {" "}))
            return f"the code pastes it into a longer text, so it may hold only letters, digits and _ {allowed}"
    if "quoted" in parameter.uses and re.search(r"""['"`\\$]""", text):
        return "the code pastes it between quotes, so it may hold no quote, backslash or $"
    return ""


def _typed(raw: Any, parameter: Parameter) -> Any:
    """In the form of the value whose place it takes: a date stays a text if the code was given one."""
    annotation, old = ast.parse(parameter.annotation, mode="eval").body, parameter.value
    given = as_json(raw)
    try:
        value = from_words([given], annotation) if isinstance(given, str) else from_json(given, annotation)
    except ValueError:
        wanted = _IN_WORDS.get(parameter.annotation, f"a value of the type {parameter.annotation}")
        raise UsageError(
            f"{parameter.name} takes {wanted}, such as {as_json(old)!r:.60}, not {given!r:.100}."
        ) from None
    if isinstance(old, str) and isinstance(value, Path):
        return os.path.expanduser(given)  # noqa: PTH111 - Path would spoil an address, and drop a last slash
    if isinstance(old, str) and isinstance(value, date | Decimal):
        return str(value)
    if type(old) is int and isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value


def _items(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from _items(list(value.items()))
    elif isinstance(value, list | tuple | set | frozenset):
        yield from (item for part in value for item in _items(part))
    else:
        yield value


def _kind_of_place(value: object) -> str:
    if not (isinstance(value, str) and re.fullmatch(r"[a-z\d-]+", value) and (regions := regions_named(value))):
        return ""
    return "region" if regions == (value,) else "availability zone" if regions == (value[:-1],) else ""
