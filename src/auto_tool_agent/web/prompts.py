"""The Prompts pages: the list, a new prompt, and the editor."""

import hashlib
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Form, HTTPException, Request, Response

from auto_tool_agent.agent.prompts import (
    MOST_CHARACTERS,
    NAME_CHARACTERS,
    available_prompts,
    create_prompt,
    own_path,
    read_prompt,
    save_prompt,
)
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.options import SHIPPED
from auto_tool_agent.library.catalog import brief
from auto_tool_agent.web.pages import page, redirect, typed
from auto_tool_agent.web.state import AppState, AppStateDep

router = APIRouter(prefix="/prompts")

_Text = Annotated[str, Form()]


@router.get("")
def index(request: Request, app_state: AppStateDep) -> Response:
    return _list(request, app_state)


@router.post("")
def create(request: Request, app_state: AppStateDep, name: _Text = "") -> Response:
    try:
        if (taken := own_path(name.strip(), app_state.data_dir).name) in available_prompts(app_state.data_dir):
            raise UsageError(f"There is a {taken} already. Edit that one, or choose another name.")
        path = create_prompt(name.strip(), app_state.data_dir)
    except UsageError as error:
        return _list(request, app_state, 400, name, error=str(error))
    return redirect(request, _url(path.name), f"Made {path.name}, as a copy of generic.md.")


@router.get("/{name}")
def edit(request: Request, app_state: AppStateDep, name: str) -> Response:
    if name not in available_prompts(app_state.data_dir):  # `read_prompt` would take it for a path
        raise HTTPException(404, f'There is no prompt "{name}". Choose one on the Prompts page.')
    text = read_prompt(name, app_state.data_dir)
    return _editor(request, app_state, name, text, _digest(text))


@router.post("/{name}")
def save(request: Request, app_state: AppStateDep, name: str, text: _Text = "", basis: _Text = "") -> Response:
    name, text = own_path(name, app_state.data_dir).name, typed(text)
    try:
        now = read_prompt(name, app_state.data_dir) if name in available_prompts(app_state.data_dir) else None
        if now == text.strip():
            return redirect(request, _url(name), f"{name} is unchanged.")
        if now is not None and basis != _digest(now):
            stale = f"{name} was changed after this edit was begun, so the edit was not taken."
            return _editor(request, app_state, name, text, _digest(now), 409, error=stale, newer=now)
        save_prompt(name, text, app_state.data_dir)
    except UsageError as error:
        return _editor(request, app_state, name, text, basis, 400, error=str(error))
    return redirect(request, _url(name), f"Saved {name}. Recipes that were made with its old text are not replayed.")


def _list(request: Request, app_state: AppState, status: int = 200, name: str = "", **messages: Any) -> Response:
    rows = [
        {"name": one, "origin": _origin(one, app_state.data_dir), "start": _start(one, app_state.data_dir)}
        for one in sorted(available_prompts(app_state.data_dir))
    ]
    in_use = app_state.options.system_prompt.removesuffix(".md") + ".md"
    values = {"prompts": rows, "in_use": in_use, "name": name, "longest": NAME_CHARACTERS}
    return page(request, "prompts/list.html", status, **values, **messages)


def _editor(
    request: Request, app_state: AppState, name: str, text: str, basis: str, status: int = 200, **more: Any
) -> Response:
    origin = _origin(name, app_state.data_dir)
    values = {"name": name, "text": text, "basis": basis, "origin": origin, "most": MOST_CHARACTERS, "newer": None}
    shipped = read_prompt(name, SHIPPED) if origin == "own copy" else None
    path = own_path(name, app_state.data_dir)
    return page(request, "prompts/edit.html", status, **values | more, path=path, shipped=shipped)


def _origin(name: str, data_dir: Path) -> str:
    """In a checkout the data folder is the shipped one, and its prompts are edited in place."""
    if not own_path(name, data_dir).exists():
        return "shipped"
    return "own copy" if data_dir != SHIPPED and name in available_prompts(SHIPPED) else "own"


def _start(name: str, data_dir: Path) -> str:
    try:
        return brief(read_prompt(name, data_dir).partition("\n")[0])
    except UsageError as error:
        return str(error)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _url(name: str) -> str:
    return f"/prompts/{quote(name, safe='')}"
