"""Editing a tool, rolling it back, and moving it to and from the archive. Each goes through the forge."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.forge import changes, promotion
from auto_tool_agent.forge.changes import Change, StaleEdit, basis_of, make_live
from auto_tool_agent.library.version import Version
from auto_tool_agent.web.code import differences
from auto_tool_agent.web.pages import counted, redirect, typed
from auto_tool_agent.web.tools.viewing import overview
from auto_tool_agent.web.tools.visit import Subject, TheVisit, Visit

router = APIRouter(prefix="/tools/{name}")

_MOST_CHARACTERS = 100_000
_Text = Annotated[str, Form()]
_Force = Annotated[bool, Form()]


@dataclass(frozen=True)
class _Editor:
    tool: Subject
    draft: Version
    basis: str

    def page(self, visit: Visit, status: int = 200, newer: Version | None = None, **messages: Any) -> Response:
        changed = differences(newer, self.draft) if newer else None
        return visit.page("edit", status, **vars(self), most=_MOST_CHARACTERS, changes=changed, **messages)


@router.get("/edit")
def edit(visit: TheVisit, name: str, version: int | None = None) -> Response:
    with visit.catalog() as catalog, catalog.sandbox.database.transaction():  # so that the basis is that of the text
        tool, basis = Subject.find(catalog, name), basis_of(catalog.sandbox, name)
        draft = tool.newest(catalog) if version is None else tool.version(version)
    return _Editor(tool, draft, basis).page(visit)


@router.post("/edit")
def save(visit: TheVisit, name: str, source: _Text = "", tests: _Text = "", basis: _Text = "") -> Response:
    draft = Version(name, typed(source), typed(tests) if tests.strip() else "")
    tool = _find(visit, name)
    editor = _Editor(tool, draft, basis)
    if tool.live and tool.live.hash == draft.hash and not tool.fault:
        return _done(visit, tool, f"{name} is unchanged.")
    try:
        if (longest := max(len(draft.source), len(draft.tests))) > _MOST_CHARACTERS:
            raise UsageError(f"A file may have {_MOST_CHARACTERS:,} characters, and one has {longest:,}. Shorten it.")
        change = visit.in_forge(lambda forge, _: make_live(forge, draft, "edited", basis))
    except StaleEdit as error:
        return _ask_again(visit, draft, error)
    except (AgentError, OSError) as error:
        return editor.page(visit, 400, error=str(error))
    if faults := change.result.faults:
        stays = f" Version {tool.number_of(tool.live)} stays live." if tool.live else ""
        return editor.page(visit, 400, error=f"The edit was turned down.{stays}", faults=faults)
    return _done(visit, tool, _went_live(change))


@router.post("/rollback")
def roll_back(visit: TheVisit, name: str, version: Annotated[int, Form()]) -> Response:
    tool = _find(visit, name)
    chosen = tool.version(version)
    change = visit.in_forge(lambda forge, _: make_live(forge, chosen, "rolled back"))
    if faults := change.result.faults:
        return overview(visit, name, version, 409, error=f"Version {version} was turned down.", faults=faults)
    return _done(visit, tool, _went_live(change))


@router.post("/promote")
def promote(visit: TheVisit, name: str, force: _Force = False) -> Response:
    tool = _find(visit, name)
    try:
        moved = visit.in_forge(lambda forge, catalog: promotion.promote(forge, catalog, name, force=force))
    except AgentError as error:
        return overview(visit, name, None, 409, error=_for_the_page(str(error)))
    visit.warnings += [f"{one} stays live as well, for {', '.join(users)}." for one, users in moved.still_live.items()]
    if moved.findings:
        visit.warnings.append("\n".join(["ruff leaves these for you to mend:", *moved.findings]))
    return _done(visit, tool, f"Archived {', '.join(result.version.name for result in moved.results)}.")


@router.post("/enable")
def enable(visit: TheVisit, name: str, force: _Force = False) -> Response:
    tool = _find(visit, name)
    results = visit.in_forge(lambda forge, catalog: changes.enable(forge, catalog, name, force=force))
    if faults := [f"{one.version.name}: {_for_the_page(fault)}" for one in results for fault in one.faults]:
        return overview(visit, name, None, 409, error=f"{name} was not enabled.", faults=faults)
    return _done(visit, tool, f"Enabled {', '.join(result.version.name for result in results)}.")


@router.post("/disable")
def disable(visit: TheVisit, name: str) -> Response:
    with visit.catalog() as catalog:
        tool, archived = Subject.find(catalog, name), catalog.archived(name)
        if tool.live and changes.take_out(catalog, name, None, visit.hear).hash != archived.hash:
            number = tool.number_of(tool.live)
            visit.warnings.append(f"The archive's version is another one. Yours is kept as version {number}.")
    return _done(visit, tool, f"Disabled {name}.")


def _find(visit: Visit, name: str) -> Subject:
    with visit.catalog() as catalog:
        return Subject.find(catalog, name)


def _ask_again(visit: Visit, draft: Version, error: StaleEdit) -> Response:
    """Shows what the edit would replace. Saving from that page replaces it."""
    with visit.catalog() as catalog, catalog.sandbox.database.transaction():
        tool, basis = Subject.find(catalog, draft.name), basis_of(catalog.sandbox, draft.name)
        newer = tool.newest(catalog)
    return _Editor(tool, draft, basis).page(visit, 409, newer, error=str(error))


def _done(visit: Visit, tool: Subject, notice: str) -> Response:
    """Warnings may be too long to outlast a redirect."""
    return overview(visit, tool.name, notice=notice) if visit.warnings else redirect(visit.request, tool.url, notice)


def _went_live(change: Change) -> str:
    tests = change.result.tests
    passed = f"with {counted(tests.passed, 'test')} passed" if tests.passed else "but untested"
    return f"Version {change.number} is live, {passed}" + (f" ({tests.skipped} skipped)." if tests.skipped else ".")


def _for_the_page(message: str) -> str:
    return message.replace("add --force", 'tick "Force"')
