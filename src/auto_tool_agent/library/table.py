"""A run's own table of name to version, so that another run's rewrite never changes a tool under it."""

import re
from collections.abc import Iterable, Mapping

from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version, tools_imported_by


class ToolTable:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self.pinned: dict[str, Version] = {}

    def resolve(self, names: Iterable[str]) -> dict[str, Version]:
        """Those of the names that are tools, each pinned from now on."""
        wanted = set(names)
        self.pinned |= self._sandbox.current(wanted - self.pinned.keys())
        return {name: self.pinned[name] for name in wanted & self.pinned.keys()}

    def sources_for(self, code: str, drafts: Mapping[str, Version] = {}) -> dict[str, str]:
        """The source of each tool that the code mentions, and of the tools that those import."""
        sources: dict[str, str] = {}
        names = set(re.findall(r"\w+", code))
        while names:
            found = self.resolve(names) | {name: drafts[name] for name in names & drafts.keys()}
            sources |= {name: version.source for name, version in found.items()}
            names = {name for version in found.values() for name in tools_imported_by(version.source)} - sources.keys()
        return sources
