"""A recipe with other values in the places of its parameters. Each goes in as a literal, or is bound to a query."""

import ast
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from auto_tool_agent.forge.lifting import Edit, literal_for
from auto_tool_agent.forge.sites import date_in
from auto_tool_agent.intent.regions import regions_named
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.version import Version
from auto_tool_agent.recipes.parameters import Parameter, Parameters

_Changed = Sequence[tuple[Parameter, Any]]


@dataclass(frozen=True)
class Variant:
    """It is not stored."""

    recipe: Recipe
    tools: list[Version]
    values: dict[str, Any]
    """Those that differ from the recipe's own, in JSON's types."""
    kept_words: str
    """The request without the values that were changed."""
    sources: tuple[str, ...]
    """The new values that take the place of a path or an address."""


def variant_of(parameters: Parameters, values: Mapping[str, Any], folder: Path) -> Variant:
    """The values must have been checked. Relative paths start in `folder`."""
    changed = [(parameters[name], value) for name, value in values.items() if value != parameters[name].value]
    cells = [cell.edited(_edits(parameters, number, changed)) for number, cell in enumerate(parameters.cells)]
    recipe = _held_to_new_files(parameters, changed, str(folder))
    tools = parameters.tools | {one.lifted.name: one.lifted for one, _ in changed if one.lifted}
    sources = [as_json(new) for one, new in changed if "Path" in one.annotation or "://" in str(one.value)]
    return Variant(
        replace(recipe, request=_reworded(recipe.request, changed), cells=cells),
        list(tools.values()),
        {one.name: as_json(new) for one, new in changed},
        _reworded(recipe.request, [(one, "") for one, _ in changed]),
        tuple(str(one) for given in sources for one in (given if isinstance(given, list) else [given])),
    )


def as_json(value: Any) -> Any:
    if isinstance(value, list | tuple | set | frozenset):
        return [as_json(item) for item in (sorted(value, key=str) if isinstance(value, set | frozenset) else value)]
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    return value if isinstance(value, str | int | float | None) else str(value)


def _held_to_new_files(parameters: Parameters, changed: _Changed, folder: str) -> Recipe:
    """Each new file must have the shape and the types of the one whose place it takes. Two may have been swapped."""
    recipe = parameters.recipe
    moved = [(source, one.value, str(new)) for one, new in changed if (source := parameters.source_of(one))]
    shapes = {source: parts for source, parts in recipe.shapes.items() if source not in [one[0] for one in moved]}
    types, gone = {}, set()
    for source, old, new in moved:
        if "*" not in new and "://" not in new:  # else no one file has the shape
            shapes[new] = list(dict.fromkeys([*shapes.get(new, ()), *recipe.shapes[source]]))
        name = _table_name(old, recipe.folder)
        for table in (table for table in recipe.types if table == name or table.startswith(f"{name} [")):
            types[_table_name(new, folder) + table.removeprefix(name)] = recipe.types[table]
            gone.add(table)
    return replace(
        recipe, shapes=shapes, types={name: one for name, one in recipe.types.items() if name not in gone} | types
    )


def _table_name(path: str, folder: str) -> str:
    """As the jail names a table that it has read."""
    if "://" in path:
        return path
    return os.path.normpath(Path(folder, os.path.expanduser(path))).removeprefix(f"{folder}/")  # noqa: PTH111


def _edits(parameters: Parameters, number: int, changed: _Changed) -> Iterator[Edit]:
    cell = parameters.cells[number]
    keywords: dict[ast.Call, list[str]] = defaultdict(list)
    bound: dict[tuple[int, int], str] = {}
    query = None
    for place, value in ((place, value) for one, value in changed for place in one.places if place.cell == number):
        code = _code_for(value)
        if place.keyword and isinstance(place.node, ast.Call):
            keywords[place.node].append(f"{place.keyword}={code}")
        elif place.site and place.site.in_query:
            query, bound[place.site.in_query] = place.node, code
        elif date_in(place.node) and type(value) is date:
            yield *cell.span(place.node), literal_for(value, like=place.node)
        else:
            form = place.site.form if place.site else "{}"
            yield *cell.span(place.node), form.format(f"({code})" if code.startswith("-") else code)
    yield from (cell.further_arguments(call, ", ".join(added)) for call, added in keywords.items())
    if query and (call := parameters.code.query_call):
        text = str(ast.literal_eval(query))
        for start, end in sorted(bound, reverse=True):
            text = f"{text[:start]}?{text[end:]}"
        yield *cell.span(query), literal_for(text)
        values = ", ".join(bound[span] for span in sorted(bound))
        yield cell.further_arguments(call, f"{'params=' * bool(call.keywords)}[{values}]")


def _code_for(value: Any) -> str:
    """It needs no name that the cell may lack."""
    match value:
        case str():
            return literal_for(value)
        case date() | time():
            return f'__import__("datetime").{type(value).__name__}.fromisoformat("{value.isoformat()}")'
        case Path() | Decimal():
            module, kind = ("pathlib", "Path") if isinstance(value, Path) else ("decimal", "Decimal")
            return f'__import__("{module}").{kind}({_code_for(str(value))})'
        case list():
            return f"[{', '.join(map(_code_for, value))}]"
        case tuple() | set() | frozenset():
            return f"{type(value).__name__}({_code_for(list(value))})"
        case dict():
            return "{" + ", ".join(f"{_code_for(key)}: {_code_for(item)}" for key, item in value.items()) + "}"
    return repr(value)


def _reworded(request: str, changed: _Changed) -> str:
    """A text that only looks like a region is left out, since it would change the scope."""
    spoken = {one.piece: value for one, value in changed if one.piece}
    for piece in sorted(spoken, key=lambda piece: -piece.start):
        said = request[piece.start : piece.end].replace(piece.text, str(spoken[piece]), 1)
        reworded = request[: piece.start] + said + request[piece.end :]
        if regions_named(piece.text) or regions_named(reworded) == regions_named(request):
            request = reworded
    return request
