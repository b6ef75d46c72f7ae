"""The defaults of `chat` and `web`: keywords of `Agent`, from a list that holds no right and no key."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.core.files import write_atomically

_FORMAT = 1
_Rule = tuple[str, Callable[[Any], bool]]
_NAME: _Rule = (
    "one line of at most 1,000 characters",
    lambda value: isinstance(value, str) and bool(value.strip()) and len(value) <= 1000 and value.isprintable(),
)
_COUNT: _Rule = ("a whole number above zero", lambda value: type(value) is int and value > 0)
_AMOUNT: _Rule = ("a number above zero", lambda value: type(value) in (int, float) and 0 < value < math.inf)
_RULES: Mapping[str, _Rule] = {
    "model": _NAME,
    "system_prompt": _NAME,
    "style": ("code or tools", lambda value: value in ("code", "tools")),
    "confirm": ("true or false", lambda value: isinstance(value, bool)),
    **dict.fromkeys(["max_iterations", "max_steps", "token_budget", "max_tokens", "memory"], _COUNT),
    **dict.fromkeys(["max_cost", "deadline", "timeout"], _AMOUNT),
}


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
    for name, value in preferences.items():
        if name not in _RULES:
            raise UsageError(f'There is no preference "{name}".{did_you_mean(name, _RULES)}')
        wanted, fits = _RULES[name]
        if not fits(value):
            raise UsageError(f"{name} must be {wanted}.")
    return preferences
