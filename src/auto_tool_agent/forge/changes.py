"""What a person does to a tool, by a command or on the page: edit it, roll it back, switch it on or take it out."""

import contextlib
from dataclasses import dataclass

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Emit, Warned
from auto_tool_agent.forge.admission import admit, judge
from auto_tool_agent.forge.checks import Checked
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.needs import importers_of, with_needs
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version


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
        hashes.append(sandbox.copies.read(name).hash)
    return "-".join(hashes)


def make_live(workshop: Workshop, version: Version, because: str, basis: str | None = None) -> Change:
    """Unless it has a fault. `basis` is `basis_of` the tool as the edit was begun."""
    name, sandbox = version.name, workshop.sandbox

    def refuse_if_stale() -> None:
        if basis is not None and basis != basis_of(sandbox, name):
            raise StaleEdit(f"{name} was changed after this edit was begun, so the edit was not taken.")

    [result] = judge(workshop, [version], may_replace=True)
    if not result.faults:
        sandbox.save(result.version, because, refuse_if_stale)
    elif not sandbox.versions.with_hashes([result.version.hash]):
        sandbox.versions.keep(result.version)
    return Change(result, [kept.hash for kept in sandbox.versions.of(name)].index(result.version.hash) + 1)


def enable(workshop: Workshop, catalog: Catalog, name: str, *, force: bool) -> list[Checked]:
    """With the archived tools that it needs, which come first. If any has a fault, none is enabled."""
    live = set(workshop.sandbox.names())  # a needed tool that is live already is used as it is
    group = with_needs([catalog.archived(name)], lambda names: catalog.archive.readable(names - live))
    results = judge(workshop, group, may_replace=force)[::-1]
    if not any(result.faults for result in results):
        for result in results:
            admit(workshop.sandbox, result.version)
    return results


def take_out(catalog: Catalog, name: str, because: str | None, emit: Emit) -> Version:
    """Warns of the tools that will miss it, and gives the version that was live."""
    version = catalog.live(name)
    catalog.sandbox.remove(name, because)
    if importers := importers_of(name, catalog.all_live().values()):
        emit(Warned(f"{name} is imported by {', '.join(importers)}, which will fail without it."))
    return version
