"""The host functions that every run has. Each is imported when it is first called."""

import importlib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from auto_tool_agent.agent.team import Team
from auto_tool_agent.core.report import Report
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
    report: Report
    exits: ExitStack
    """What is to be closed when the run ends, or the child agent that called."""
    team: Team
    state: dict[str, Any] = field(default_factory=dict)
    """What a module keeps from call to call, under its own name."""


def host_functions(caller: Caller) -> dict[str, Callable[..., Any]]:
    return {name: partial(_call, home, name, caller) for home, names in _HOMES.items() for name in names.split()}


def _call(home: str, name: str, caller: Caller, /, **arguments: Any) -> Any:
    return getattr(importlib.import_module(f"{__package__}.{home}"), name)(caller, **arguments)
