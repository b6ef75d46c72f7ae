"""The host's half of made tests: a jail makes them, runs a version against them, or times it on their data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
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

    def in_words(self, name: str) -> str:
        lines = [f"{name}: made tests: {self.made.summary}", *(f"  Found: {one}" for one in self.made.findings)]
        return "\n".join([*lines, *(f"  Changed: {change}" for change in self.changes)])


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
class Order:
    """All that a jail needs to make one version's tests. It holds nothing that closes with the run."""

    version: Version
    command: Mapping[str, Any]

    def with_its_data(self, jail: Jail) -> "Order":
        """Has the cells' process make the data up now, so that another process can do the rest."""
        sample = jail.made_tests({**self.command, "job": "sample"}, apart=False)
        return replace(self, command={**self.command, "replies": [], **sample})

    def fill(self, jail: Jail, *, apart: bool) -> Remade | None:
        """None if the jail stopped, or no longer knows the call."""
        found = self.ask(jail, "make", apart=apart)
        if "text" in found:
            return Remade(MadeTests(str(found["text"]), int(found["passed"])), _changes(found))
        return Remade(MadeTests(reason=str(found["reason"])), _changes(found)) if "reason" in found else None

    def ask(self, jail: Jail, job: str, *, apart: bool = True, **more: Any) -> Mapping[str, Any]:
        if "reason" in self.command:
            return {"reason": self.command["reason"]}
        return jail.made_tests({**self.command, "job": job, **more}, apart=apart)


@dataclass(frozen=True)
class TestMaker:
    """The versions need not be saved, and nothing here saves."""

    table: ToolTable
    jail: Jail
    packages: Packages

    def changes(self, version: Version, made: MadeTests) -> tuple[PinChange, ...] | None:
        """Runs it against the made tests of any version of any tool. None if they could not be run."""
        found = self.order(version, made).ask(self.jail, "compare")
        return _changes(found) if "changes" in found else None

    def remake(self, version: Version, made: MadeTests, drafts: Mapping[str, Version] = {}) -> Remade:
        """Makes tests for a changed version from the made-up data of another's."""
        return self.order(version, made, drafts).fill(self.jail, apart=True) or Remade(MadeTests(reason=_STOPPED), ())

    def measure(self, version: Version, made: MadeTests, rows: int) -> Measured:
        """Calls it on the tests' data, grown by about so many rows. The same `made` and `rows` give the same data."""
        found = self.order(version, made).ask(self.jail, "measure", rows=rows)
        return Measured(**found) if "digest" in found else Measured(error=found.get("reason", _STOPPED))

    def order(
        self, version: Version, earlier: MadeTests | None, drafts: Mapping[str, Version] = {}, **real_call: Any
    ) -> Order:
        """`real_call` is the request and the broker's replies, if the data is to come from the tool's last call."""
        tools = self.table.sources_for(version.name, {**drafts, version.name: version})
        try:
            packages = self.packages.folders_for(tools.values())
        except PackageError:
            return Order(version, {"reason": "A package that it needs is not installed."})
        command = {"name": version.name, "tools": tools, "packages": packages, "earlier": earlier and earlier.text}
        return Order(version, command | real_call)


def _changes(found: Mapping[str, Any]) -> tuple[PinChange, ...]:
    return tuple(PinChange(*map(str, change)) for change in found.get("changes", ()))
