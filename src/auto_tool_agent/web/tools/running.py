"""Calls a tool from a form, as `tools run` does from options."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.interop.library import answer_to
from auto_tool_agent.library.call import Call
from auto_tool_agent.web.pages import redirect, typed
from auto_tool_agent.web.tools.form import fields_of, read_fields
from auto_tool_agent.web.tools.visit import Subject, TheVisit, Visit

router = APIRouter(prefix="/tools/{name}")

_LONGEST_QUERY = 4000
_PREFIX = "arg-"  # a parameter may have a name, such as `token`, that means something else in an address


async def _texts(request: Request) -> dict[str, str]:
    """By parameter. A ticked box follows a hidden field of its name, and the later one counts."""
    sent = await request.form() if request.method == "POST" else request.query_params
    return {key.removeprefix(_PREFIX): typed(str(text)) for key, text in sent.multi_items() if key.startswith(_PREFIX)}


_Texts = Annotated[dict[str, str], Depends(_texts)]


@router.get("/run")
def form(visit: TheVisit, name: str, texts: _Texts) -> Response:
    with visit.catalog() as catalog:
        tool, fields = Subject.find(catalog, name), fields_of(catalog.live(name))
    return visit.page("run", tool=tool, fields=fields, texts=texts, mistakes={})


@router.post("/run")
def run(visit: TheVisit, name: str, texts: _Texts) -> Response:
    with visit.catalog() as catalog:
        tool, version = Subject.find(catalog, name), catalog.live(name)
    fields = fields_of(version)
    values, mistakes = read_fields(fields, texts)
    try:
        if gone := texts.keys() - {field.name for field in fields}:
            raise UsageError(f"{name} has changed, and takes no {min(gone)} now. Check the fields, and run it again.")
        if mistakes:
            raise UsageError(f"{name} was not run. Correct what is marked.")
        url = _start(visit, Call(version, values), _form_url(tool, texts))
    except UsageError as error:
        return visit.page("run", 400, tool=tool, fields=fields, texts=texts, mistakes=mistakes, error=str(error))
    return redirect(visit.request, url)


def _start(visit: Visit, call: Call, back: str) -> str:
    scope = [*visit.site.settings.profile, *call.profiles]
    return visit.site.start_job(call.request, lambda run: answer_to(call, run), back=back, profile=scope).url


def _form_url(tool: Subject, texts: dict[str, str]) -> str:
    """It fills the form in again, if the values fit in an address."""
    query = urlencode({_PREFIX + name: text for name, text in texts.items() if text})
    return f"{tool.url}/run?{query}" if 0 < len(query) <= _LONGEST_QUERY else f"{tool.url}/run"
