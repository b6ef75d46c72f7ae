"""Writes saved questions to folders. It checks all of them before it writes any, and touches only their own files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.interop.sharing.layout import FORMAT, MANIFEST, Manifest, SharedRecipe, read_manifest
from auto_tool_agent.interop.sharing.privacy import Privacy, Vocabulary
from auto_tool_agent.interop.sharing.rights import rights_of
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version, version_in, with_dependencies
from auto_tool_agent.recipes.literals import ids_in
from auto_tool_agent.recipes.parameters import Parameters
from auto_tool_agent.recipes.variant import as_json

_PRIVATE_SCOPE = ("profile", "org_role", "skip_account")


@dataclass(frozen=True)
class Export:
    folder: Path
    changes: dict[str, str | None]
    """By path in the folder, each file's new text, or None for one that is a part of the recipe no more."""
    notes: list[str]

    def write(self) -> None:
        """The manifest comes last, so that until then it lists the files that are to go."""
        try:
            for name, text in sorted(self.changes.items(), key=lambda change: change[0] == MANIFEST):
                if text is None:
                    (self.folder / name).unlink()
                else:
                    (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(self.folder / name, [text])
        except OSError as error:
            raise AgentError(f"Cannot write to {self.folder}: {error.strerror}. Choose another --to.") from error


def plan_export(recipe: Recipe, sandbox: Sandbox, to: Path, variables: Mapping[str, str], data_dir: Path) -> Export:
    if recipe.is_halted:
        raise UsageError(f"{recipe.name} is halted, and would not run. Ask it with: --fresh --save-as {recipe.name}")
    privacy = Privacy(recipe, variables, data_dir)
    pinned = sandbox.versions.with_hashes(recipe.pins.values())
    own_tools = with_dependencies(pinned, lambda names: sandbox.current(names).values())  # their tests may need more
    tools = [version_in(one.name, *map(privacy.relative, (one.source, one.test_file))) for one in own_tools]
    portable = replace(
        recipe,
        request=privacy.relative(recipe.request),
        cells=[privacy.relative(cell) for cell in recipe.cells],
        shapes={privacy.relative(source): parts for source, parts in recipe.shapes.items()},
    )
    shared = _shared(portable, tools)
    _refuse_what_is_private(shared, privacy)
    _refuse_copied_data(recipe, tools)
    notes = [f"It runs a tool as it was before a change. {recipe.misfit}"] if recipe.misfit else []
    if (portable.request, portable.cells) != (recipe.request, recipe.cells):
        notes.append(f"Its paths in {recipe.folder} are now relative to the folder in which it is run.")
    if left_out := [f"--{name.replace('_', '-')}" for name in _PRIVATE_SCOPE if name in recipe.defaults]:
        notes.append(f"Whoever runs it gives their own {', '.join(left_out)}: yours is left out.")
    return Export(to / recipe.name, dict(_changes(shared, to / recipe.name)), notes)


def _shared(recipe: Recipe, tools: Sequence[Version]) -> SharedRecipe:
    known, scope = Vocabulary([recipe.request, *recipe.cells, *(tool.source for tool in tools)]), recipe.defaults
    parameters = Parameters(recipe, [tool for tool in tools if tool.name in recipe.pins]).settable
    manifest = {
        "format": FORMAT,
        "name": recipe.name,
        "request": recipe.request,
        "cells": [f"cell_{number}.py" for number in range(1, len(recipe.cells) + 1)],
        "tools": sorted(tool.name for tool in tools),
        "reads_working_folder": bool(recipe.folder),
        "has_schema": "schema" in scope,
        "parameters": {one.name: {"type": one.annotation, "value": in_toml(one.value)} for one in parameters},
        "scope": {name: list(scope[name]) for name in ("region", "skip_region") if name in scope},
        "rights": rights_of(recipe, tools),
        "shapes": {
            source: [part for part in parts if known.has(part)]
            for source, parts in sorted(recipe.shapes.items())
            if known.has_source(source)
        },
        "types": {
            source: named
            for source, columns in sorted(recipe.types.items())
            if known.has_source(source)
            if (named := {name: kinds for name, kinds in columns.items() if known.has(name)})
        },
    }
    try:
        return SharedRecipe(Manifest.model_validate(manifest), recipe.cells, list(tools), scope.get("schema"))
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{recipe.name} cannot be exported. In its {fault['loc'][0]}: {fault['msg']}.") from None


def in_toml(value: object) -> object:
    """A parameter's value. TOML has no null, so None is left out, and what may hold one is given as its code."""
    plain = as_json(value)
    is_simple = not isinstance(plain, list | dict) or all(isinstance(one, str | int | float) for one in plain)
    return plain if is_simple and not isinstance(plain, dict) else repr(plain)


def _refuse_what_is_private(shared: SharedRecipe, privacy: Privacy) -> None:
    name = shared.manifest.name
    again = f"and save it again with --fresh --save-as {name}."
    for file, text in [("the request", shared.manifest.request), *shared.files().items()]:
        tool = Path(file).stem.removeprefix("test_") if file.startswith("tools/") else ""
        edit = f" Or take it out with: auto_tool_agent tools edit {tool}" if tool else ""
        for what in privacy.credentials_in(text, file.startswith("tools/test_")):
            raise UsageError(
                f"Nothing was exported: in {name}, {file} holds {what}. "
                f"Put that in a variable, ask with --allow-secret VARIABLE@HOST, {again}{edit}"
            )
        for path in privacy.paths_in(text):
            raise UsageError(
                f"Nothing was exported: in {name}, {file} holds {path}, a path of this machine. "
                f"Ask from a folder that holds it, name it by a relative path, {again}{edit}"
            )


def _refuse_copied_data(recipe: Recipe, tools: Sequence[Version]) -> None:
    for tool in tools:
        if copied := sorted((ids_in(tool.tests) - ids_in(tool.source)) & {*recipe.setting.get("ids_in_tests", ())}):
            raise UsageError(
                f"Nothing was exported: in {recipe.name}, the tests of {tool.name} hold {', '.join(copied[:5])}, which "
                "the model copied from your data. "
                f"Make up other values with: auto_tool_agent tools edit {tool.name} --tests"
            )


def _changes(shared: SharedRecipe, folder: Path) -> Iterator[tuple[str, str | None]]:
    """An earlier export's manifest says which files are the recipe's. No other is replaced or deleted."""
    files, remedy = shared.files(), "Move it away, or choose another --to."
    try:
        earlier = read_manifest(folder) if os.path.lexists(folder / MANIFEST) else None
    except ValueError as error:
        raise UsageError(f"{folder} holds what this release did not export. {error} {remedy}") from None
    if earlier and earlier.request.split() != shared.manifest.request.split():
        raise UsageError(f'{folder} holds the recipe of another request, "{earlier.request:.200}". {remedy}')
    own = earlier.files if earlier else []
    for place in (folder, folder / "tools"):
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            raise UsageError(f"{place} is a link or a file, where a folder is needed. {remedy}")
    for name in sorted({*files, *own, *shared.manifest.files}):
        path, text = folder / name, files.get(name)
        is_plain = path.is_file() and not path.is_symlink()
        if not os.path.lexists(path):
            yield from [(name, text)] if text else []
        elif not (is_plain and text and path.read_bytes() == text.encode(errors="backslashreplace")):
            if not (is_plain and name in own):
                raise UsageError(f"{path} is in the way, and no earlier export wrote it. {remedy}")
            yield name, text
