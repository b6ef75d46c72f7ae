"""The host functions that every run has, each imported when it is first called, and those that its settings add."""

import importlib
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import did_you_mean
from auto_tool_agent.core.events import Warned
from auto_tool_agent.core.options import Options
from auto_tool_agent.runtime.runtime import Runtime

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
    """The agent that a host tool works for."""

    runtime: Runtime
    model_pool: ModelPool
    environment: Environment
    state: dict[str, Any] = field(default_factory=dict)
    """What a module keeps from call to call, under its own name."""


def add_host_tools(runtime: Runtime, model_pool: ModelPool, environment: Environment) -> None:
    caller = Caller(runtime, model_pool, environment)
    for home, names in _HOMES.items():
        runtime.broker.host_tools |= {name: partial(_call, home, name, caller) for name in names.split()}


def add_configured(runtime: Runtime, options: Options, environment: Environment) -> None:
    """Plug-ins and MCP servers. The options are the user's own: neither starts in a copy that a jail can change."""
    given, exits = runtime.broker.host_functions, runtime.exits
    if (options.data_dir / "plugins").is_dir():
        from auto_tool_agent.host_tools.plugins import Plugins

        given.add(exits.enter_context(closing(Plugins(options))).load(given.functions, runtime.emit))
    if options.mcp_stdio or options.mcp_server or options.mcp_config:
        from auto_tool_agent.host_tools.mcp_client import mcp_functions

        given.add(mcp_functions(options, environment, given.functions, lambda: runtime.deadline, runtime.emit, exits))
    for name in options.allow_tool:
        if name not in given.functions:
            nearest = did_you_mean(name, given.functions)
            runtime.emit(Warned(f'--allow-tool names "{name}", which is no MCP tool or plug-in here.{nearest}'))


def _call(home: str, name: str, caller: Caller, /, **arguments: Any) -> Any:
    return getattr(importlib.import_module(f"{__package__}.{home}"), name)(caller, **arguments)
