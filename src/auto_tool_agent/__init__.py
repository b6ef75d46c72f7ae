"""An agent that writes, tests and keeps the tools it needs to answer you."""

TYPE_CHECKING = False  # not typing's, since every jail imports this file as it starts
if TYPE_CHECKING:
    from auto_tool_agent.solving import evolutive_problem_solver, fast_solver

__all__ = ["evolutive_problem_solver", "fast_solver"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(f"{__name__}.solving"), name)
