"""An agent that writes, tests and keeps the tools it needs to answer you. These names are public."""

TYPE_CHECKING = False  # not typing's, since every jail imports this file as it starts
if TYPE_CHECKING:
    from auto_tool_agent import events
    from auto_tool_agent.core.errors import AgentError, GaveUp, Interrupted, NeedsGrant, UsageError
    from auto_tool_agent.sdk.agent import Agent
    from auto_tool_agent.sdk.runs import Result
    from auto_tool_agent.sdk.solvers import evolutive_problem_solver, fast_solver

__all__ = [
    "Agent",
    "AgentError",
    "GaveUp",
    "Interrupted",
    "NeedsGrant",
    "Result",
    "UsageError",
    "events",
    "evolutive_problem_solver",
    "fast_solver",
]

_HOMES = {
    "Agent": "sdk.agent",
    "Result": "sdk.runs",
    **dict.fromkeys(["AgentError", "GaveUp", "Interrupted", "NeedsGrant", "UsageError"], "core.errors"),
    **dict.fromkeys(["evolutive_problem_solver", "fast_solver"], "sdk.solvers"),
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import importlib

    module = importlib.import_module(f"{__name__}.{_HOMES.get(name, name)}")
    return getattr(module, name) if name in _HOMES else module


def __dir__() -> list[str]:
    return __all__
