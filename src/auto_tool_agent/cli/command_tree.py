"""Every command's own parser, for completion and the reference."""

import argparse
import importlib
from collections.abc import Iterator

from auto_tool_agent.cli import COMMANDS
from auto_tool_agent.cli.options import Parser


def command_parsers() -> dict[str, Parser]:
    return {name: importlib.import_module(f"auto_tool_agent.cli.{name}").build_parser() for name in COMMANDS}


def walk(parser: argparse.ArgumentParser, summary: str = "") -> Iterator[tuple[argparse.ArgumentParser, str]]:
    """The parser and those of its subcommands, each with the line that its parent has about it."""
    yield parser, summary
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for listed in action._get_subactions():
                yield from walk(action.choices[listed.dest], listed.help or "")
