"""The host functions that every run has, each imported when it is first called, and those that its settings add."""

import importlib
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from auto_tool_agent.agent.team import Team
from auto_tool_agent.core.errors import did_you_mean
from auto_tool_agent.core.events import Warned
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.forge.workshop import Workshop

_HOMES: dict[str, str] = {
    "browser": "browser_open browser_read browser_click browser_type browser_screenshot",
    "assistants": "delegate",
    "solvers": "solve",
    "summaries": "digest",
    "web": "visit_webpage",
    "web_search": "web_search search_wikipedia",
}
"""For each module of this package, its functions. Each takes the `Caller` first."""


@dataclass(frozen=True)
class Caller:
    """The run that a host function works for."""

    workshop: Workshop
    exits: ExitStack
    """What is to be closed when the run ends, or the child agent that called."""
    team: Team
    state: dict[str, Any] = field(default_factory=dict)
    """What a module keeps from call to call, under its own name."""


def host_functions(caller: Caller) -> dict[str, Callable[..., Any]]:
    return {name: partial(_call, home, name, caller) for home, names in _HOMES.items() for name in names.split()}


def add_configured(workshop: Workshop, settings: Settings, exits: ExitStack) -> None:
    """Plug-ins and MCP servers. The settings are the user's own: neither starts in a copy that a jail can change."""
    given = workshop.broker.given
    if (settings.data_dir / "plugins").is_dir():
        from auto_tool_agent.hosted.plugins import Plugins

        given.add(exits.enter_context(closing(Plugins(settings))).load(given.functions, workshop.emit))
    if settings.mcp_stdio or settings.mcp_server or settings.mcp_config:
        from auto_tool_agent.hosted.mcp_client import mcp_functions

        given.add(
            mcp_functions(
                settings, workshop.environment, given.functions, lambda: workshop.deadline, workshop.emit, exits
            )
        )
    for name in settings.allow_tool:
        if name not in given.functions:
            nearest = did_you_mean(name, given.functions)
            workshop.emit(Warned(f'--allow-tool names "{name}", which is no MCP tool or plug-in here.{nearest}'))


def _call(home: str, name: str, caller: Caller, /, **arguments: Any) -> Any:
    return getattr(importlib.import_module(f"{__package__}.{home}"), name)(caller, **arguments)
