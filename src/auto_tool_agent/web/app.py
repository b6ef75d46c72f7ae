"""Puts the pages together."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.web import ask, chats, jobs, prompts, settings
from auto_tool_agent.web.pages import page, templates
from auto_tool_agent.web.runs import charts, evals
from auto_tool_agent.web.runs import viewing as runs
from auto_tool_agent.web.state import Site
from auto_tool_agent.web.tools import changing, running
from auto_tool_agent.web.tools import viewing as tools

# Charts and evals come before runs, or their names would be taken for ids.
_PAGES = (ask, jobs, chats, tools, changing, running, prompts, charts, evals, runs, settings)


def make_app(site: Site) -> FastAPI:
    """It is not guarded: `serving.Server` puts the guard around all of it, its error pages too."""
    app = FastAPI(openapi_url=None, docs_url=None, redoc_url=None)
    app.state.site, app.state.templates = site, templates()
    for module in _PAGES:
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (AgentError, OSError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=404, detail="Not Found"):
            status, text = 404, "There is no such page. Choose one from the menu."
        case HTTPException():
            status, text = error.status_code, error.detail
        case RequestValidationError():
            faults = "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
            status, text = 400, f"{faults}. Go back and correct it."
        case _:
            status, text = 400 if isinstance(error, UsageError) else 409, str(error)
    return page(request, "error.html", status, error=text, missing=status == 404)
