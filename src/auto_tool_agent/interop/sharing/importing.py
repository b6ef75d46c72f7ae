"""Takes shared recipes into the library, through the forge: all of them, or none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.forge.changes import judge
from auto_tool_agent.forge.checks import Checked
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.interop.sharing.exporting import in_toml
from auto_tool_agent.interop.sharing.layout import MANIFEST, SharedRecipe
from auto_tool_agent.interop.sharing.rights import Rights, rights_of
from auto_tool_agent.library.built_ins import built_ins
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.sandbox import Sandbox, ToolTable
from auto_tool_agent.library.version import Version, dependencies_of, with_dependencies
from auto_tool_agent.recipes.parameters import Parameters


@dataclass(frozen=True)
class Imported:
    recipe: Recipe
    checks: list[Checked]
    rights: Rights
    is_new: bool
    """If not, the library had this very recipe, which keeps its answers and its baseline."""
    kept_apart: list[str]
    """Its tools that are not live, since the name of one that they need is taken."""


def import_recipes(shared: Sequence[SharedRecipe], forge: Forge) -> list[Imported]:
    sandbox = forge.sandbox
    checked = [_checked(one, forge) for one in shared]
    with sandbox.database.transaction():
        are_new = [_store(recipe, [one.version for one in checks], sandbox) for recipe, checks in checked]
    imported = []
    for (recipe, checks), is_new in zip(checked, are_new, strict=True):
        tools = [one.version for one in checks]
        kept_apart = _make_live(tools, sandbox) if is_new else []
        imported.append(Imported(recipe, checks, rights_of(recipe, tools), is_new, kept_apart))
    return imported


def _checked(shared: SharedRecipe, forge: Forge) -> tuple[Recipe, list[Checked]]:
    manifest = shared.manifest
    checks = judge(forge, shared.tools, may_replace=True)
    if faults := [f"  {one.version.name}: {fault}" for one in checks for fault in one.faults]:
        raise AgentError(
            "\n".join([f"Nothing was imported, since a tool of {manifest.name} was turned down.", *faults])
        )
    # The forge adds the import of a live tool that is called without one, but a recipe runs only its own.
    if borrowed := {name for one in checks for name in dependencies_of(one.version)} - set(manifest.tools):
        raise AgentError(
            f"Nothing was imported, since {manifest.name} uses {min(borrowed)}, and does not hold that tool."
        )
    # The forge gives a tool with no made tests those of the live one, which here may be another tool altogether.
    bare = {tool.name for tool in shared.tools if not tool.made}
    checks = [
        replace(one, version=replace(one.version, made=None), changes=()) if one.version.name in bare else one
        for one in checks
    ]
    table = ToolTable(forge.sandbox)
    table.fix(one.version for one in checks)
    used = sorted(table.versions_for("\n".join(shared.cells)), key=lambda tool: tool.name)
    options = manifest.model_dump()["scope"] | ({"schema": shared.schema} if shared.schema else {})
    recipe = Recipe(
        id="",
        request=manifest.request,
        folder="." if manifest.reads_working_folder else "",
        model="someone else",
        cells=shared.cells,
        pins={tool.name: tool.hash for tool in used},
        shapes=manifest.shapes,
        seconds=0,
        tokens=0,
        types=manifest.types,
        name=manifest.name,
        setting={"options": options, "rights": manifest.rights},
        is_imported=True,
    )
    _check_parameters(shared, recipe, used)
    return recipe, checks


def _check_parameters(shared: SharedRecipe, recipe: Recipe, tools: Sequence[Version]) -> None:
    """A reviewer reads the manifest, but it is the code that runs."""
    try:
        parameters = Parameters(recipe, tools)
    except RecursionError:
        raise UsageError(f"Nothing was imported, since the code of {recipe.name} is nested too deeply.") from None
    for name, told in shared.manifest.parameters.items():
        if name in parameters and told.value != (value := in_toml(parameters[name].value)):
            raise UsageError(
                f"Nothing was imported: in {recipe.name}, {MANIFEST} gives {name} as {told.value!r:.100}, and the code "
                f"as {value!r:.100}. Make them and the request agree. To run it with another value, use --set."
            )


def _store(recipe: Recipe, tools: Sequence[Version], sandbox: Sandbox) -> bool:
    """False if it is there already."""
    if holder := sandbox.recipes.named(recipe.name):
        if _meaning(holder) == _meaning(recipe):
            return False
        raise UsageError(
            f"Nothing was imported, since the name {recipe.name} is taken by a different recipe, "
            f'"{holder.one_line:.200}".\nTo replace that, first run: auto_tool_agent recipes forget {recipe.name}\n'
            f"To have both, change the name in the new one's {MANIFEST}."
        )
    if (live := sandbox.current([recipe.name]).get(recipe.name)) and live.hash not in recipe.pins.values():
        raise UsageError(
            f"Nothing was imported, since you have a tool {recipe.name}, whose place the recipe would take over MCP. "
            f"Change the name in its {MANIFEST}."
        )
    for tool in tools:
        sandbox.versions.keep(tool)
    sandbox.recipes.add_named(recipe)
    return True


def _meaning(recipe: Recipe) -> list[object]:
    scope = [recipe.defaults.get(name) or None for name in ("region", "skip_region", "schema")]
    return [recipe.request, recipe.cells, recipe.pins, scope]


def _make_live(tools: Sequence[Version], sandbox: Sandbox) -> list[str]:
    """No tool is replaced, since a recipe runs its own versions whether or not they are live. Gives the others."""
    by_name = {tool.name: tool for tool in tools}
    with sandbox.database.transaction():
        live = sandbox.current(by_name)
        taken = {*sandbox.faults(), *built_ins(), *(name for name in live if live[name].hash != by_name[name].hash)}
        apart = [
            tool.name
            for tool in tools
            if any(
                one.name in taken for one in with_dependencies([tool], lambda names: map(by_name.__getitem__, names))
            )
        ]
        for tool in tools:
            if tool.name not in (*apart, *live):
                sandbox.save(tool)
    return apart
