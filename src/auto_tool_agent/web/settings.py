"""The Settings page."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from auto_tool_agent.agent.prompts import available_prompts
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.preferences import PREFERENCES, change_preferences, read_preferences
from auto_tool_agent.models.choice import LISTED, Provider, check_url, first_set, without_secrets
from auto_tool_agent.web.pages import page, redirect
from auto_tool_agent.web.state import AppState, AppStateDep

router = APIRouter(prefix="/settings")


@dataclass(frozen=True)
class Limit:
    name: str
    label: str
    kind: type[int] | type[float]


_LIMITS = (
    Limit("max_cost", "Cost of a run, in USD", float),
    Limit("max_steps", "Steps", int),
    Limit("max_iterations", "Tools written or failures", int),
    Limit("token_budget", "Tokens in a run", int),
    Limit("max_tokens", "Tokens in one reply", int),
    Limit("deadline", "Seconds for a run", float),
    Limit("timeout", "Seconds for a cell", float),
    Limit("memory", "Memory, in MB", int),
)
_LABELS = {limit.name: f'"{limit.label}"' for limit in _LIMITS}


async def _form(request: Request) -> dict[str, str]:
    async with request.form() as form:
        return {name: str(form.get(name, "")).strip() for name in PREFERENCES}


@router.get("")
def show(request: Request, app_state: AppStateDep) -> Response:
    return _page(request, app_state, app_state.keywords)


@router.post("")
def save(request: Request, app_state: AppStateDep, form: Annotated[dict[str, str], Depends(_form)]) -> Response:
    try:
        changes = {name: _value(name, text) for name, text in form.items() if name not in app_state.flags}
        Options.of(changes, label=lambda name: _LABELS.get(name, name))
        with app_state.conversation.changing() as chat:
            before = dict.fromkeys(changes) | read_preferences(app_state.data_dir)
            change_preferences(app_state.data_dir, changes)
            try:
                notice = chat.change(**changes)
            except UsageError:
                change_preferences(app_state.data_dir, before)
                raise
    except UsageError as error:
        return _page(request, app_state, form | app_state.flags, status=400, error=f"Nothing was saved. {error}")
    return redirect(request, "/settings", f"Saved. {notice}".strip())


def _value(name: str, text: str) -> Any:
    """An empty field gives the default."""
    if not text:
        return None
    if name in _LABELS:
        for kind in (int, float):
            with contextlib.suppress(ValueError):
                return kind(text)
    return True if name == "confirm" else text


def _page(request: Request, app_state: AppState, chosen: Mapping[str, Any], **values: Any) -> Response:
    environment = app_state.environment
    values |= {
        "chosen": {name: _spelt(chosen.get(name)) for name in PREFERENCES},
        "defaults": {name: _spelt(getattr(Options, name)) for name in PREFERENCES},
        "prompts": list(available_prompts(app_state.data_dir)),
        "keys": [_key(provider, environment) for provider in LISTED if provider.key_variables],
    }
    return page(request, "settings/page.html", limits=_LIMITS, flags=app_state.flags, **values)


def _spelt(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value) if value else ""


def _key(provider: Provider, environment: Environment) -> tuple[Provider, str | None, str]:
    """The name of the variable that holds its key, and its endpoint. No key ever reaches a template."""
    endpoint = ""
    if variable := first_set(environment, provider.endpoint_variables):
        try:  # a gateway may take its key in the path
            endpoint = "/".join(without_secrets(check_url(variable, environment.values[variable])).split("/")[:3])
        except UsageError:
            endpoint = f"{variable} is not a URL"
    return provider, first_set(environment, provider.key_variables), endpoint
