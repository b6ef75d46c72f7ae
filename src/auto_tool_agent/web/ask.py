"""The Ask page."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import HTMLResponse

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.public.chat import MESSAGE_CHARACTERS
from auto_tool_agent.web.estimate import Estimate, estimate
from auto_tool_agent.web.pages import fragment, page, redirect, typed
from auto_tool_agent.web.state import Site, TheSite

router = APIRouter()


@router.get("/")
def show(request: Request, site: TheSite) -> Response:
    return _page(request, site)


@router.post("/")
def send(request: Request, site: TheSite, text: Annotated[str, Form()] = "") -> Response:
    try:
        site.talk.send(typed(text))
    except UsageError as error:
        return _page(request, site, text, status=400, error=str(error))
    return redirect(request, "/")


@router.post("/new")
def new(request: Request, site: TheSite) -> Response:
    site.talk.start_anew()
    return redirect(request, "/")


@router.get("/estimate")
def cost(request: Request, site: TheSite, characters: Annotated[int, Query(ge=0, le=10**9)] = 0) -> Response:
    return HTMLResponse(fragment(request, "ask/estimate.html", estimate=_estimate(site, characters)))


def _page(request: Request, site: Site, text: str = "", **values: Any) -> Response:
    talk = site.talk
    others = [job for job in site.jobs.values() if not job.report and job not in talk.jobs]
    values |= {"talk": talk, "others": others, "text": text, "most": MESSAGE_CHARACTERS}
    return page(request, "ask/page.html", estimate=_estimate(site, len(text)), **values)


def _estimate(site: Site, characters: int) -> Estimate:
    try:
        return estimate(site.talk.chat, characters)
    except AgentError as error:
        return Estimate("", "unknown", str(error))
