"""Which tools import which. An import in a tool's tests counts too."""

from collections.abc import Callable, Iterable

from auto_tool_agent.library.version import Version, tools_imported_by


def needs_of(version: Version) -> set[str]:
    return tools_imported_by(f"{version.source}\n{version.tests}") - {version.name}


def with_needs(versions: Iterable[Version], find: Callable[[set[str]], Iterable[Version]]) -> list[Version]:
    """The versions, and then all that they need at any depth, as far as `find` has them."""
    gathered: dict[str, Version] = {}
    while found := {version.name: version for version in versions}:
        gathered |= dict(sorted(found.items()))
        versions = find({name for version in found.values() for name in needs_of(version)} - gathered.keys())
    return list(gathered.values())


def importers_of(name: str, among: Iterable[Version]) -> list[str]:
    return sorted(version.name for version in among if name in needs_of(version))
