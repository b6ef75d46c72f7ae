"""The list of tools, a tool's page, and its versions."""

import math
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from auto_tool_agent.library.catalog import Catalog, brief, entries, sandbox_names
from auto_tool_agent.library.version import dependencies_of
from auto_tool_agent.web.code import coloured, differences, files_of
from auto_tool_agent.web.tools.visit import Subject, TheVisit, Visit

router = APIRouter()

_PAGE_SIZE, _MOST_FOUND, _SEARCH_CHARACTERS = 50, 500, 200


@router.get("/tools")
def index(
    visit: TheVisit,
    q: Annotated[str, Query(max_length=_SEARCH_CHARACTERS)] = "",
    place: Literal["sandbox", "archive"] = "sandbox",
    page: int = 1,
) -> Response:
    with visit.catalog() as catalog:
        every = {"sandbox": sandbox_names(catalog), "archive": catalog.archive.names()}
        names = _matching(catalog, place, every[place], q.strip()) if q.strip() else every[place]
        last = max(math.ceil(len(names) / _PAGE_SIZE), 1)
        page = min(max(page, 1), last)
        shown = entries(catalog, names[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE])
    counts = {name: len(names) for name, names in every.items()}
    return visit.page(
        "list",
        entries=shown,
        q=q,
        longest=_SEARCH_CHARACTERS,
        place=place,
        counts=counts,
        found=len(names),
        number=page,
        last=last,
    )


@router.get("/tools/{name}")
def show(visit: TheVisit, name: str, version: int | None = None) -> Response:
    return overview(visit, name, version)


def overview(visit: Visit, name: str, number: int | None = None, status: int = 200, **messages: Any) -> Response:
    with visit.catalog() as catalog:
        tool = Subject.find(catalog, name)
        shown = (tool.live or tool.newest(catalog)) if number is None else tool.version(number)
    files = {file: coloured(text) if text else [] for file, text in files_of(shown).items()}
    return visit.page(
        "show",
        status,
        tool=tool,
        version=shown,
        is_chosen=number is not None,
        files=files,
        needs=sorted(dependencies_of(shown)),
        **messages,
    )


@router.get("/tools/{name}/versions")
def versions(visit: TheVisit, name: str, old: int | None = None, new: int | None = None) -> Response:
    with visit.catalog() as catalog:
        tool = Subject.find(catalog, name)
    new = len(tool.history) if new is None else new
    old = max(new - 1, 1) if old is None else old
    changes = differences(tool.version(old), tool.version(new)) if tool.history else {}
    return visit.page("versions", tool=tool, old=old, new=new, changes=changes, brief=brief)


def _matching(catalog: Catalog, place: str, names: list[str], text: str) -> list[str]:
    """The names that hold the text, shortest first, and then the tools that its words fit best."""
    part = text.lower()
    by_name = sorted((name for name in names if part in name.lower()), key=len)
    by_words = catalog.archive.search(text) if place == "archive" else catalog.sandbox.search(text, _MOST_FOUND)
    return list(dict.fromkeys([*by_name, *(version.name for version in by_words)]))
