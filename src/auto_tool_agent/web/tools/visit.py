"""One request's use of the library, and what every page of a tool knows of it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from fastapi import Depends, HTTPException, Request, Response

from auto_tool_agent.core.events import Event, Warned
from auto_tool_agent.forge.forge import Forge
from auto_tool_agent.library.catalog import Catalog, health_of
from auto_tool_agent.library.version import Version
from auto_tool_agent.runner.live_tools import LiveTools, in_forge
from auto_tool_agent.web.pages import page
from auto_tool_agent.web.state import TheSite

Result = TypeVar("Result")


class Visit:
    """It gathers the library's warnings, such as that a recipe is forgotten, for the page that ends it."""

    def __init__(self, request: Request, site: TheSite) -> None:
        self.request, self.site = request, site
        self.warnings: list[str] = []
        # Only a tool's tests run here, and those are never confirmed.
        self._library = LiveTools(replace(site.options, confirm=False), site.environment, self.hear)

    def hear(self, event: Event) -> None:
        if isinstance(event, Warned):
            self.warnings.append(event.text)

    def catalog(self) -> AbstractContextManager[Catalog]:
        """With the files that people have changed taken in."""
        return self._library.catalog()

    def in_forge(self, work: Callable[[Forge, Catalog], Result]) -> Result:
        heard = len(self.warnings)

        def begin(forge: Forge, catalog: Catalog) -> Result:
            del self.warnings[heard:]  # a forge opens by naming every faulty file, which the pages show anyway
            return work(forge, catalog)

        return in_forge(self._library.options, self._library.environment, self.hear, begin)

    def page(self, template: str, /, status: int = 200, **values: Any) -> Response:
        shared = {"warnings": self.warnings, "faults": [], "health_of": health_of}
        return page(self.request, f"tools/{template}.html", status, **shared | values)


TheVisit = Annotated[Visit, Depends(Visit)]


@dataclass(frozen=True)
class Subject:
    """The tool that a page is about."""

    name: str
    live: Version | None
    fault: str | None
    """Why the forge turned its file down."""
    history: list[Version]
    is_archived: bool

    @classmethod
    def find(cls, catalog: Catalog, name: str) -> "Subject":
        sandbox = catalog.sandbox
        live, fault = sandbox.current([name]).get(name), sandbox.faults().get(name)
        found = cls(name, live, fault, sandbox.versions.of(name), name in catalog.archive.names())
        if not (found.history or fault or found.is_archived):
            raise HTTPException(404, f'There is no tool "{name}". Search for it on the Tools page.')
        return found

    @property
    def url(self) -> str:
        return f"/tools/{quote(self.name, safe='')}"

    @property
    def is_editable(self) -> bool:
        """An archived tool is enabled first."""
        return bool(self.live or self.fault or not self.is_archived)

    def number_of(self, version: Version) -> int | None:
        return next((number for number, one in enumerate(self.history, 1) if one.hash == version.hash), None)

    def version(self, number: int) -> Version:
        if not 1 <= number <= len(self.history):
            raise HTTPException(404, f"{self.name} has no version {number}. Choose one from its versions.")
        return self.history[number - 1]

    def newest(self, catalog: Catalog) -> Version:
        """What an edit starts from: its file, even if that was turned down."""
        if self.live or self.fault:
            return catalog.latest(self.name)
        return catalog.archived(self.name) if self.is_archived else self.history[-1]
