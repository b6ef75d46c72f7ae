"""The defaults of `chat` and `web`: keywords of `Agent`, from a list that holds no right and no key."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.core.options import Options

_FORMAT = 1
PREFERENCES = (
    *("model", "system_prompt", "style", "confirm"),
    *("max_cost", "max_steps", "max_iterations", "token_budget", "max_tokens", "deadline", "timeout", "memory"),
)


def read_preferences(data_dir: Path) -> dict[str, Any]:
    path = _file(data_dir)
    try:
        stored = json.loads(path.read_bytes())
        if not isinstance(stored, dict) or type(format := stored.pop("format", None)) is not int:
            raise ValueError("It names no format")
        if format <= _FORMAT:
            return _checked(stored)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError, UsageError) as error:
        raise UsageError(f"Cannot use {path}: {str(error).rstrip('.')}. Mend the file, or delete it.") from error
    raise UsageError(
        f"{path} has format {format}, and this release reads up to {_FORMAT}. "
        "It was left untouched. Upgrade auto_tool_agent, or choose another --data_dir."
    )


def change_preferences(data_dir: Path, changes: Mapping[str, Any]) -> None:
    """None removes one. If any change is refused, none is made."""
    merged = {**read_preferences(data_dir), **changes}
    preferences = _checked({name: value for name, value in merged.items() if value is not None})
    path = _file(data_dir)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, [json.dumps({"format": _FORMAT, **preferences}, indent=2), "\n"])
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. The data folder must be writable.") from error


def _file(data_dir: Path) -> Path:
    return data_dir / "state" / "preferences.json"


def _checked(preferences: dict[str, Any]) -> dict[str, Any]:
    for name in preferences.keys() - PREFERENCES:
        raise UsageError(f'There is no preference "{name}".{did_you_mean(name, PREFERENCES)}')
    Options.of(preferences)
    return preferences
