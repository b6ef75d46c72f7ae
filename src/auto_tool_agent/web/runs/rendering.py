"""What the Runs pages share."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from auto_tool_agent.web.pages import page

PageNumber = Annotated[int, Query(alias="page")]


def runs_page(request: Request, name: str, /, status: int = 200, **values: Any) -> Response:
    return page(request, f"runs/{name}.html", status, duration=duration, **values)


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.{2 if 0 < seconds < 1 else 1}f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60:,} h {minutes % 60} min"
