"""How a built-in tool reaches the function of the host that does its work."""

from collections.abc import Callable
from typing import Any

_channel: list[Callable[..., Any]] = []


def connect(call: Callable[..., Any]) -> None:
    """The jail does this once, as it starts."""
    _channel[:] = [call]


def call_host(name: str, /, **arguments: Any) -> Any:
    if not _channel:
        raise RuntimeError(f"{name} works only in a run of auto_tool_agent.")
    return _channel[0]("host", name=name, arguments=arguments)
