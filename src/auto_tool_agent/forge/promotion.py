"""Moves a live tool, with its tests and the tools that it needs, into the user's archive."""

from collections.abc import Sequence
from dataclasses import dataclass

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.forge.checks import Checked
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.forge.lint import polish
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.folder import ToolFolder
from auto_tool_agent.library.version import Version, importers_of, with_dependencies


@dataclass(frozen=True)
class Promotion:
    results: list[Checked]
    still_live: dict[str, list[str]]
    """The tools that stay in the sandbox as well, each with those that import it."""
    findings: list[str]
    """What ruff could not mend."""


def promote(forge: Forge, catalog: Catalog, name: str, *, force: bool) -> Promotion:
    """Every archived file is whole before a live one goes, so a crash leaves a tool in one place or in both."""
    sandbox, shelf = forge.sandbox, catalog.archive.own
    tool = catalog.live(name)
    group = with_dependencies([tool], lambda names: sandbox.current(names).values())
    if spoilt := sandbox.faults().keys() & {version.name for version in group}:
        raise AgentError(f"sandbox/{min(spoilt)}.py holds an edit that was turned down. Mend it, or roll it back.")
    polished, findings = polish(group)
    results = forge.check(polished, tidy=False)
    if faults := [f"{result.version.name}: {fault}" for result in results for fault in result.faults]:
        raise AgentError("\n".join([f"{name} was not promoted. Mend this first:", *faults]))
    if not (force or results[0].tests.passed or tool.record.calls > tool.record.failures):
        raise AgentError(f"{name} has neither a passed test nor a successful call. Test it, run it, or add --force.")
    versions = [result.version for result in results]
    displaced = [version.name for version in versions if _would_overwrite(shelf, version)]
    if displaced and not force:
        raise AgentError(f"{shelf.path} has a different {displaced[0]}. To overwrite it, add --force.")
    for version in [*catalog.archive.readable(displaced), *versions]:
        sandbox.versions.keep(version)
    for version in reversed(versions):
        shelf.write(version)
    still_live = _still_needed(group, list(catalog.all_live().values()))
    for version in group:
        if version.name not in still_live:
            sandbox.remove(version.name)
    return Promotion(results, still_live, findings)


def _would_overwrite(shelf: ToolFolder, version: Version) -> bool:
    """File by file, so that a promotion which a crash cut short can be made again."""
    files = zip(shelf.paths(version.name), (version.source, version.tests), strict=True)
    return any(path.exists() and path.read_bytes() != text.encode() for path, text in files)


def _still_needed(group: Sequence[Version], live: Sequence[Version]) -> dict[str, list[str]]:
    moving = {version.name: version for version in group}
    others = [version for version in live if version.name not in moving]
    staying = with_dependencies(others, lambda names: [moving[name] for name in names & moving.keys()])
    return {version.name: importers_of(version.name, staying) for version in staying if version.name in moving}
