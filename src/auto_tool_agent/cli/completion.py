"""Every command's own parser, for completion and the reference."""

import argparse
import importlib
import re
from collections.abc import Iterator

from auto_tool_agent.cli import COMMANDS, ask
from auto_tool_agent.cli.options import Parser, add_commands


def build_parser() -> Parser:
    parser = Parser(
        prog="auto_tool_agent completion",
        description="Prints a script that completes commands, options, their choices and paths.",
        epilog="Save it where your shell looks for completions, and again after an upgrade.",
    )
    parser.add_argument("shell", choices=["bash", "zsh", "fish"], help="the shell that will read the script")
    return parser


def main(arguments: list[str]) -> int:
    shell = build_parser().parse_args(arguments).shell
    import shtab

    root = ask.build_parser()
    root._actions[:] = [action for action in root._actions if action.option_strings]  # commands take REQUEST's place
    add_commands(root, command_parsers(), COMMANDS)
    for parser, summary in walk(root):
        parser.description = summary
        for action in parser._actions:
            if takes := re.search("FILE|PATH|DIR|FOLDER", str(action.metavar)):
                vars(action)["complete"] = shtab.FILE if takes[0] in ("FILE", "PATH") else shtab.DIRECTORY
            action.metavar = None  # zsh would take the colon of HOST[:PORT] for its own
    print(shtab.complete(root, shell))
    return 0


def command_parsers() -> dict[str, Parser]:
    return {name: importlib.import_module(f"auto_tool_agent.cli.{name}").build_parser() for name in COMMANDS}


def walk(parser: argparse.ArgumentParser, summary: str = "") -> Iterator[tuple[argparse.ArgumentParser, str]]:
    """The parser and those of its subcommands, each with the line that its parent has about it."""
    yield parser, summary
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for listed in action._get_subactions():
                yield from walk(action.choices[listed.dest], listed.help or "")
