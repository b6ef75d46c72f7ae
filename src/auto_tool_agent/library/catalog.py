"""Every tool that a person may name (live, turned down, removed or archived), and how a list shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.library.archive import Archive
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version

_SHORTEST_HASH = 4
_NOTE_CHARACTERS = 160


@dataclass(frozen=True)
class Catalog:
    sandbox: Sandbox
    archive: Archive

    def all_live(self) -> dict[str, Version]:
        return dict(sorted(self.sandbox.current(self.sandbox.names()).items()))

    def live(self, name: str) -> Version:
        if version := self.sandbox.current([name]).get(name):
            return version
        raise self.absence(name)

    def archived(self, name: str) -> Version:
        if name in self.archive.names():
            return self.archive.read(name)
        if self.sandbox.current([name]):
            raise UsageError(f"{name} is not in the archive. To move it there: auto_tool_agent tools promote {name}")
        raise self.absence(name)

    def live_or_archived(self, name: str) -> Version:
        return self.sandbox.current([name]).get(name) or self.archived(name)

    def latest(self, name: str) -> Version:
        """What the tool's file holds, even if the forge turned it down."""
        if name not in self.sandbox.faults():
            return self.live(name)
        try:
            return self.sandbox.folder.read(name)
        except (OSError, SyntaxError, UnicodeDecodeError) as error:
            raise UsageError(f"Cannot read sandbox/{name}.py as UTF-8 text: {error}. Mend or remove it.") from error

    def history(self, name: str) -> list[Version]:
        """Oldest first."""
        if versions := self.sandbox.versions.of(name):
            return versions
        raise self.absence(name)

    def version(self, name: str, which: str) -> Version:
        """`which` is a number in the tool's history, or the start of a hash."""
        history = self.history(name)
        numbered = [version for number, version in enumerate(history, 1) if str(number) == which]
        found = numbered or [one for one in history if len(which) >= _SHORTEST_HASH and one.hash.startswith(which)]
        if len(found) != 1:
            raise UsageError(f'"{which}" names no single version of {name}. See: auto_tool_agent tools history {name}')
        return found[0]

    def previous_good(self, name: str) -> Version:
        """The newest good version before the live one, or the live one itself if its file has been spoilt."""
        history = self.history(name)
        if live := self.sandbox.current([name]).get(name):
            if name in self.sandbox.faults():
                return live
            history = history[: [version.hash for version in history].index(live.hash)]
        if good := [version for version in history if version.verdict != "failed" and not version.record.is_broken]:
            return good[-1]
        raise UsageError(f"{name} has no earlier good version. See: auto_tool_agent tools history {name}")

    def absence(self, name: str) -> UsageError:
        """Why the name is not a live tool, and what to do."""
        if fault := self.sandbox.faults().get(name):
            return UsageError(f"sandbox/{name}.py was not loaded. {fault}\nMend it: auto_tool_agent tools edit {name}")
        if name in self.archive.names():
            return UsageError(f"{name} is archived. Switch it on: auto_tool_agent tools enable {name}")
        if self.sandbox.versions.of(name):
            return UsageError(f"{name} is not live. Bring it back: auto_tool_agent tools rollback {name}")
        nearest = did_you_mean(name, [*self.sandbox.names(), *self.sandbox.faults(), *self.archive.names()])
        return UsageError(f'There is no tool "{name}".{nearest} See: auto_tool_agent tools list')


@dataclass(frozen=True)
class Entry:
    name: str
    place: Literal["live", "not loaded", "archived"]
    version: Version | None
    fault: str | None = None
    """Why the forge turned its file down."""

    @property
    def note(self) -> str:
        if not self.version:
            return brief(self.fault)
        if self.fault:
            return f"Its file was turned down: {brief(self.fault)}"
        if self.version.record.is_broken:
            return brief(self.version.record.last_error)
        found = len(self.version.made.findings) if self.version.made else 0
        return self.version.summary + (f" ({found} {'finding' if found == 1 else 'findings'})" if found else "")


def sandbox_names(catalog: Catalog) -> list[str]:
    """The live tools, and then the files that were turned down."""
    return list(dict.fromkeys([*catalog.sandbox.names(), *catalog.sandbox.faults()]))


def entries(catalog: Catalog, names: Sequence[str]) -> list[Entry]:
    """One for each name: a live tool comes before a file that was turned down, and that before an archived tool."""
    live, faults = catalog.sandbox.current(names), catalog.sandbox.faults()
    found = {one.name: Entry(one.name, "archived", one) for one in catalog.archive.readable(set(names) - live.keys())}
    found |= {name: Entry(name, "not loaded", None, fault) for name, fault in faults.items()}
    found |= {name: Entry(name, "live", version, faults.get(name)) for name, version in live.items()}
    return [found[name] for name in dict.fromkeys(names) if name in found]


def health_of(version: Version) -> str:
    """Only written tests make it "passed": made ones cannot show that it does what was meant."""
    if version.verdict == "untested" and version.made and version.made.passed and not version.record.is_broken:
        return "made tests only"
    return "broken" if version.record.is_broken else version.verdict


def tests_of(version: Version) -> list[tuple[str, str]]:
    """What each kind of test shows, and what the made ones found, each with its label."""
    written = {"passed": "passed", "failed": "failed", "untested": "none ran"}[version.verdict]
    facts = [
        ("Written tests", (written if version.record.created else "not yet run here") if version.tests else "none")
    ]
    if not (made := version.made):
        return [*facts, ("Made tests", "none yet. They are made when a call of it answers.")]
    limit = ". They pin what it does, and cannot show that it does what was meant." if made.text else ""
    return [*facts, ("Made tests", made.summary + limit), *(("Found", finding) for finding in made.findings)]


def brief(text: str | None) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= _NOTE_CHARACTERS else f"{line[:_NOTE_CHARACTERS]}..."
