"""What a person does to a tool, by a command or on the page: import, edit, roll back, switch on or take out."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Emit, Warned
from auto_tool_agent.forge.checks import Checked
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version, importers_of, tools_imported_by, with_dependencies


def judge(forge: Forge, versions: Sequence[Version], *, may_replace: bool) -> list[Checked]:
    """The forge's checks, and then whether each tool's name is free and the tools that it imports will be there."""
    sandbox = forge.sandbox
    results = forge.check(versions, tidy=False) if versions else []
    if not may_replace:
        taken = "The sandbox has a different tool of this name. To replace it, add --force."
        results = [_with_fault(one, taken) if _is_taken(sandbox, one.version) else one for one in results]
    return _with_needs_met(results, set(sandbox.names()) - {version.name for version in versions})


def admit(sandbox: Sandbox, version: Version) -> None:
    """Only a tool that takes another version's place makes recipes stale."""
    live = sandbox.current([version.name]).get(version.name)
    sandbox.save(version, "replaced" if live and live.hash != version.hash else None)


def _is_taken(sandbox: Sandbox, version: Version) -> bool:
    live = sandbox.current([version.name]).get(version.name)
    return version.name in sandbox.faults() or (live is not None and live.hash != version.hash)


def _with_needs_met(results: list[Checked], others: set[str]) -> list[Checked]:
    present = others | {result.version.name for result in results if not result.faults}
    for index, result in enumerate(results):
        if not result.faults and (lacking := tools_imported_by(result.version.source) - present):
            failed = _with_fault(result, f"It needs the tool {min(lacking)}, which is missing or was turned down.")
            return _with_needs_met([*results[:index], failed, *results[index + 1 :]], others)
    return results


def _with_fault(result: Checked, fault: str) -> Checked:
    return Checked(replace(result.version, verdict="failed"), (*result.lint_faults, fault), result.tests)


class StaleEdit(AgentError):
    """The tool is no longer what it was when the edit was begun."""


@dataclass(frozen=True)
class Change:
    result: Checked
    number: int
    """In the tool's history, which keeps it even if it was turned down."""


def basis_of(sandbox: Sandbox, name: str) -> str:
    """A text that changes with the live version and with the content of its files."""
    hashes = [version.hash for version in sandbox.current([name]).values()]
    with contextlib.suppress(OSError, SyntaxError, UnicodeDecodeError):
        hashes.append(sandbox.folder.read(name).hash)
    return "-".join(hashes)


def make_live(forge: Forge, version: Version, because: str, basis: str | None = None) -> Change:
    """Unless it has a fault. `basis` is `basis_of` the tool as the edit was begun."""
    name, sandbox = version.name, forge.sandbox

    def refuse_if_stale() -> None:
        if basis is not None and basis != basis_of(sandbox, name):
            raise StaleEdit(f"{name} was changed after this edit was begun, so the edit was not taken.")

    [result] = judge(forge, [version], may_replace=True)
    if not result.faults:
        sandbox.save(result.version, because, refuse_if_stale)
    elif not sandbox.versions.with_hashes([result.version.hash]):
        sandbox.versions.keep(result.version)
    return Change(result, [kept.hash for kept in sandbox.versions.of(name)].index(result.version.hash) + 1)


def enable(forge: Forge, catalog: Catalog, name: str, *, force: bool) -> list[Checked]:
    """With the archived tools that it needs, which come first. If any has a fault, none is enabled."""
    live = set(forge.sandbox.names())  # a needed tool that is live already is used as it is
    group = with_dependencies([catalog.archived(name)], lambda names: catalog.archive.readable(names - live))
    results = judge(forge, group, may_replace=force)[::-1]
    if not any(result.faults for result in results):
        for result in results:
            admit(forge.sandbox, result.version)
    return results


def take_out(catalog: Catalog, name: str, because: str | None, emit: Emit) -> Version:
    """Warns of the tools that will miss it, and gives the version that was live."""
    version = catalog.live(name)
    catalog.sandbox.remove(name, because)
    if importers := importers_of(name, catalog.all_live().values()):
        emit(Warned(f"{name} is imported by {', '.join(importers)}, which will fail without it."))
    return version
