"""What written tools may import. These names are public."""

import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, overload

HOMES = {
    "assistants": """subassistant coder_subassistant internet_search_subassistant summarize summarize_url
        summarize_local_file get_relevant_info_from_file get_relevant_info_from_url""",
    "aws.reading": "read_aws",
    "languages.commands": "run_os_command compile_and_run_pascal_code run_php_file",
    "languages.running": "run_code",
    "browser": "browser_open browser_read browser_click browser_type browser_screenshot",
    "tables.reading": "read_table",
    "web": "visit_webpage web_search search_wikipedia",
}
"""The built-in tools of each module. It is imported when one is first used, so that a jail starts with none."""

_HOME_OF = {name: home for home, names in HOMES.items() for name in names.split()}

__all__ = ["FILES", "SCOPES", "tool"]
__all__ += list(_HOME_OF)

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
    if name == "SCOPES":
        from auto_tool_agent.tools.aws.places import scope

        return [place.new_session() for place in scope()]
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOME_OF[name]}"), name)
