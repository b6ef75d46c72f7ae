"""Opens the library for an action, with people's new and changed files taken in."""

import argparse
import contextlib
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from auto_tool_agent.api import Run
from auto_tool_agent.cli.running import load_environment, settings_from
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.report import Report
from auto_tool_agent.core.settings import find_data_dir
from auto_tool_agent.forge.workshop import Workshop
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
    """Only tests run here, so the workshop gets an empty working folder, and nobody to ask for a grant."""
    settings, results = settings_from(options), []

    def work_and_answer(workshop: Workshop, _team: object) -> Answer:
        results.append(work(workshop, Catalog(workshop.sandbox, Archive(settings.data_dir))))
        return Answer.of(None)

    with Terminal() as show, tempfile.TemporaryDirectory(prefix="auto_tool_agent-") as empty:
        run = Run("", replace(settings, working_dir=Path(empty)), load_environment(settings), Report(), show)
        run.in_workshop(work_and_answer)
    return results[0]
