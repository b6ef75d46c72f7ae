"""Any name that is imported from here calls the run's host function of that name."""

import typing as _typing

from auto_tool_agent.tools import host as _host


def __getattr__(name: str) -> _typing.Any:
    if name.startswith("__"):
        raise AttributeError(name)

    def call(*positional: _typing.Any, **named: _typing.Any) -> _typing.Any:
        return _host.call_function(name, positional, named)

    call.__name__ = call.__qualname__ = name
    return call
