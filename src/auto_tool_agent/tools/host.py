"""How a built-in tool reaches the function of the host that does its work."""

from collections.abc import Callable
from typing import Any

_channel: list[Callable[..., Any]] = []


def connect(call: Callable[..., Any]) -> None:
    """The jail does this once, as it starts."""
    _channel[:] = [call]


def call_host(name: str, /, **arguments: Any) -> Any:
    return _call("host", name, arguments=arguments)


def call_function(name: str, positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """Calls one of the functions that this run was given."""
    return _call("function", name, positional=positional, named=named)


def call_database(kind: str, variable: str, **message: Any) -> Any:
    return _call(kind, variable, **message)


def _call(kind: str, name: str, **message: Any) -> Any:
    if not _channel:
        raise RuntimeError(f"{name} works only in a run of auto_tool_agent.")
    return _channel[0](kind, name=name, **message)
