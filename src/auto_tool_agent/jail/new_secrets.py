"""A jail hides the secrets that were there as it started. One that is kept for later turns may outlive that list."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.jail.rights import secrets_under
from auto_tool_agent.jail.view import View, is_within

Stamps = Mapping[Path, tuple[int, int]]


def stamps_of(secrets: Iterable[Path]) -> Stamps:
    """An editor often replaces a file as it saves, and the new one is not hidden. A folder's contents may change."""
    found = {path: path.stat() for path in secrets if path.exists()}
    return {path: (one.st_ino, 0 if path.is_dir() else one.st_ctime_ns) for path, one in found.items()}


def has_new_secrets(view: View, hidden: Stamps, settings: Settings, environment: Environment) -> bool:
    """`hidden` holds the stamps that the view's secrets had as its jail started."""
    found = [path for tree in view.read for path in secrets_under(tree, settings, environment, lambda _: None) or ()]
    now = stamps_of([*hidden, *(path for path in found if not is_within(path, view.hidden))])
    return not now.items() <= hidden.items()
