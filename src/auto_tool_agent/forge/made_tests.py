"""The host's half of made tests: it has a jail make them anew, or measure a version on their data."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from auto_tool_agent.jail.jail import Jail
from auto_tool_agent.library.packages import PackageError, Packages
from auto_tool_agent.library.sandbox import ToolTable
from auto_tool_agent.library.version import MadeTests, Version

_STOPPED = "The jail stopped while they were being made."


@dataclass(frozen=True)
class PinChange:
    """A made test whose result is no longer the pinned one."""

    test: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.test}: {self.before} is now {self.after}"


@dataclass(frozen=True)
class Remade:
    made: MadeTests
    changes: tuple[PinChange, ...]


@dataclass(frozen=True)
class Measured:
    """One call of a tool on made-up data."""

    digest: str = ""
    """Of its result. Two versions that agree have the same."""
    calls: int = 0
    """To AWS, the web and databases, and openings of files."""
    seconds: float = 0
    error: str = ""


@dataclass(frozen=True)
class TestMaker:
    """The versions need not be saved, and nothing here saves."""

    table: ToolTable
    jail: Jail
    packages: Packages

    def changes(self, version: Version, made: MadeTests) -> tuple[PinChange, ...] | None:
        """Runs it against the made tests of any version of any tool. None if they could not be run."""
        found = self._ask("compare", version, earlier=made.text)
        return _changes(found) if "changes" in found else None

    def remake(self, version: Version, made: MadeTests, drafts: Mapping[str, Version] = {}) -> Remade:
        """Makes tests for a changed version from the made-up data of another's."""
        return _remade(self._ask("make", version, drafts, earlier=made.text))

    def measure(self, version: Version, made: MadeTests, rows: int) -> Measured:
        """Calls it on the tests' data, grown by about so many rows. The same `made` and `rows` give the same data."""
        found = self._ask("measure", version, earlier=made.text, rows=rows)
        return Measured(**found) if "digest" in found else Measured(error=found.get("reason", _STOPPED))

    def _ask(
        self, job: str, version: Version, drafts: Mapping[str, Version] = {}, apart: bool = True, **more: Any
    ) -> dict[str, Any]:
        tools = self.table.sources_for(version.name, {**drafts, version.name: version})
        with contextlib.suppress(PackageError):
            packages = self.packages.folders_for(tools.values())
            command = {"job": job, "name": version.name, "tools": tools, "packages": packages, **more}
            return self.jail.made_tests(command, apart=apart)
        return {"reason": "A package that it needs is not installed."}


def _changes(found: Mapping[str, Any]) -> tuple[PinChange, ...]:
    return tuple(PinChange(*map(str, change)) for change in found.get("changes", ()))


def _remade(found: Mapping[str, Any]) -> Remade:
    if "text" in found:
        return Remade(MadeTests(str(found["text"]), int(found["passed"])), _changes(found))
    return Remade(MadeTests(reason=str(found.get("reason", _STOPPED))), _changes(found))
