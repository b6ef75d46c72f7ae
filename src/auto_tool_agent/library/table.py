"""A run's own table of name to version, so that another run's rewrite never changes a tool under it."""

import re
from collections.abc import Iterable, Mapping

from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version, tools_imported_by


class ToolTable:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self.pinned: dict[str, Version] = {}
        self._is_fixed = False

    def fix(self, versions: Iterable[Version] | None) -> None:
        """Makes these the only tools, as for a replay. None opens the table to the sandbox again."""
        self.pinned, self._is_fixed = {version.name: version for version in versions or []}, versions is not None

    def resolve(self, names: Iterable[str]) -> dict[str, Version]:
        """Those of the names that are tools, each pinned from now on."""
        wanted = set(names)
        if not self._is_fixed:
            self.pinned |= self._sandbox.current(wanted - self.pinned.keys())
        return {name: self.pinned[name] for name in wanted & self.pinned.keys()}

    def versions_for(self, code: str, drafts: Mapping[str, Version] = {}) -> list[Version]:
        """Each tool that the code mentions, and the tools that those import."""
        needed: dict[str, Version] = {}
        names = set(re.findall(r"\w+", code))
        while names:
            found = self.resolve(names) | {name: drafts[name] for name in names & drafts.keys()}
            needed |= found
            names = {name for version in found.values() for name in tools_imported_by(version.source)} - needed.keys()
        return list(needed.values())

    def sources_for(self, code: str, drafts: Mapping[str, Version] = {}) -> dict[str, str]:
        return {version.name: version.source for version in self.versions_for(code, drafts)}


class SubagentToolTable(ToolTable):
    """The tools that a subagent has written come before its parent's."""

    def __init__(self, sandbox: Sandbox, parent: ToolTable) -> None:
        super().__init__(sandbox)
        self._parent = parent

    def resolve(self, names: Iterable[str]) -> dict[str, Version]:
        wanted = set(names)
        own = {name: self.pinned[name] for name in wanted & self.pinned.keys()}
        return self._parent.resolve(wanted - own.keys()) | own
