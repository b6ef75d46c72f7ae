"""How a list shows tools to a person. It reads only the tools that it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.version import Version

_NOTE_CHARACTERS = 160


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
        return brief(self.version.record.last_error) if self.version.record.is_broken else self.version.summary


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
    return "broken" if version.record.is_broken else version.verdict


def brief(text: str | None) -> str:
    line = " ".join((text or "").split())
    return line if len(line) <= _NOTE_CHARACTERS else f"{line[:_NOTE_CHARACTERS]}..."
