"""Opens the library for an action, with people's new and changed files taken in."""

import argparse
import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from auto_tool_agent.cli.running import load_environment, settings_from
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.settings import find_data_dir
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.interop.library import in_forge
from auto_tool_agent.library.archive import Archive
from auto_tool_agent.library.catalog import Catalog
from auto_tool_agent.library.sandbox import Sandbox

Result = TypeVar("Result")


@contextlib.contextmanager
def open_catalog(options: argparse.Namespace) -> Iterator[Catalog]:
    """Starts a jail only if there are files to check."""
    data_dir = find_data_dir(options.data_dir)
    with Terminal() as show, contextlib.closing(Sandbox(data_dir, show)) as sandbox:
        if sandbox.edits():
            with_forge(options, lambda _workshop, _catalog: None)
        yield Catalog(sandbox, Archive(data_dir))


def with_forge(options: argparse.Namespace, work: Callable[[Workshop, Catalog], Result]) -> Result:
    settings = settings_from(options)
    environment, archive = load_environment(settings), Archive(settings.data_dir)
    with Terminal() as show:
        return in_forge(settings, environment, show, lambda shop: work(shop, Catalog(shop.sandbox, archive)))
