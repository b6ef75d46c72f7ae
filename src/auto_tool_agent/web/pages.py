"""Renders pages. All that goes into a template is text, and a missing variable raises."""

from typing import Any
from urllib.parse import quote, unquote

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from auto_tool_agent.output.escaping import as_text
from auto_tool_agent.web.answers import indented, parts_of
from auto_tool_agent.web.code import coloured
from auto_tool_agent.web.made import picture_type

_NOTICE_CHARACTERS = 300  # a cookie holds 4,096 bytes, and one character may take twelve


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:,.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def templates() -> Environment:
    loader = PackageLoader("auto_tool_agent.web")
    made = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    made.filters |= {"dollars": dollars, "counted": counted, "number": "{:,}".format, "segment": _segment}
    made.filters |= {one.__name__: one for one in (as_text, coloured, indented, parts_of, picture_type)}
    return made


def fragment(request: Request, template: str, /, **values: Any) -> str:
    text: str = request.app.state.templates.get_template(template).render({"request": request, **values})
    return text.encode(errors="backslashreplace").decode()  # data can hold a lone surrogate


def page(request: Request, template: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    """`error` and `notice` are shown at the top of any page."""
    left = request.cookies.get(_notice_cookie(request), "")
    response = HTMLResponse(fragment(request, template, **{"error": "", "notice": unquote(left), **values}), status)
    if left:
        response.delete_cookie(_notice_cookie(request))
    return response


def redirect(request: Request, url: str, notice: str = "") -> RedirectResponse:
    """Ends a POST. The next page shows the notice, once."""
    response = RedirectResponse(url, 303)
    if notice:
        text = notice if len(notice) <= _NOTICE_CHARACTERS else notice[:_NOTICE_CHARACTERS] + "…"
        response.set_cookie(_notice_cookie(request), _segment(text), max_age=60, httponly=True, samesite="strict")
    return response


def typed(text: str) -> str:
    """A browser sends each line break of a form as CR LF."""
    return text.replace("\r\n", "\n")


def _segment(text: object) -> str:
    return quote(str(text), safe="", errors="replace")


def _notice_cookie(request: Request) -> str:
    return f"auto_tool_agent_notice_{request.url.port}"
