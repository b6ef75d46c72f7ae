"""A server takes the options of `ask`, but for those of a single request."""

import argparse
from collections.abc import Set

from auto_tool_agent.cli.options import Parser, add_model_options, add_run_options
from auto_tool_agent.core.errors import UsageError

FOR_ONE_REQUEST = frozenset({"format", "output", "report", "repo", "attach", "verbose", "quiet"})


def add_server_options(parser: Parser, refused: Set[str] = FOR_ONE_REQUEST) -> None:
    """Those that are refused are parsed all the same, so that `check_server_options` can say why."""
    add_run_options(parser)
    add_model_options(parser)
    for action in parser._actions:
        if action.dest in refused:
            action.help = argparse.SUPPRESS


def check_server_options(options: argparse.Namespace, refused: Set[str] = FOR_ONE_REQUEST) -> None:
    for name in sorted(name for name in refused if getattr(options, name, None)):
        raise UsageError(f"--{name} is for a single request, so the server cannot take it. Leave it out.")
