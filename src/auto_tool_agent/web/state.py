"""What the routes of one server share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.settings import Settings, find_data_dir
from auto_tool_agent.keywords import settings_of


class Site:
    def __init__(self, flags: Mapping[str, Any]) -> None:
        self.flags = dict(flags)
        """The keywords of `Agent` that the command was given."""
        self.data_dir: Path = find_data_dir(flags.get("data_dir"))

    @property
    def options(self) -> dict[str, Any]:
        return self.flags

    @property
    def settings(self) -> Settings:
        return settings_of(self.options, ["format"])

    @property
    def environment(self) -> Environment:
        return Environment.load(self.settings.working_dir, self.data_dir)

    def close(self) -> None:
        """Stops all work, and ends every process."""


def _site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site_of)]
