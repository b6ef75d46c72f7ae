"""What written tools may import. These names are public."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, overload

__all__ = ["FILES", "SCOPES", "tool"]

Function = TypeVar("Function", bound=Callable[..., Any])

FILES = Path(os.environ.get("AUTO_TOOL_AGENT_FILES", "."))
"""The run's writable folder."""

SCOPES: list[Any]
"""A boto3 session for each profile and region that was asked for. Made on first use, since boto3 is slow to import."""


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(name: str = "", /, **options: Any) -> Callable[[Function], Function]: ...
def tool(function: Any = "", /, **options: Any) -> Any:
    """Marks a function as a tool, and leaves it as it is. Other frameworks' arguments are accepted and ignored."""
    return function if callable(function) else lambda marked: marked


def __getattr__(name: str) -> Any:
    if name != "SCOPES":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import boto3

    default = boto3.Session()  # in the jail, the first session makes the broker name the scope
    scopes = json.loads(os.environ.get("AUTO_TOOL_AGENT_SCOPES", "[]"))
    return [boto3.Session(profile_name=profile, region_name=region) for profile, region in scopes] or [default]
