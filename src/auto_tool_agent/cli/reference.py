"""Prints docs/reference.md: `python -m auto_tool_agent.cli.reference`."""

import argparse
from collections.abc import Iterable
from typing import Any

from auto_tool_agent.cli.completion import command_parsers, walk

_WIDTH, _HELP_COLUMN = 120, 34
_HEAD = """# Command reference

`make docs` writes this page from each command's `--help`. [The command](reference/command.md) explains the rest.
"""


class _Layout(argparse.RawDescriptionHelpFormatter):
    """Fixes all that argparse lays out in one way or another by the terminal and the version of Python."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=_HELP_COLUMN, width=_WIDTH)
        self._action_max_length = _HELP_COLUMN

    def add_usage(
        self, usage: str | None, actions: Iterable[argparse.Action], groups: Any, prefix: str | None = None
    ) -> None:
        needed = [self._in_usage(action) for action in actions if action.required or not action.option_strings]
        super().add_usage(usage or " ".join(["%(prog)s [options]", *needed]), [], [], prefix)

    def _in_usage(self, action: argparse.Action) -> str:
        if isinstance(action, argparse._SubParsersAction):
            return "ACTION ..."
        if action.option_strings:
            return f"{action.option_strings[-1]} {self._format_args(action, action.dest.upper())}"
        return self._format_args(action, action.dest)

    def _format_action_invocation(self, action: argparse.Action) -> str:
        if isinstance(action, argparse._SubParsersAction):
            return "ACTION"
        if not action.option_strings:
            return self._metavar_formatter(action, action.dest)(1)[0]
        value = "" if action.nargs == 0 else f" {self._format_args(action, action.dest.upper())}"
        return ", ".join(action.option_strings) + value


def reference() -> str:
    commands = command_parsers()
    contents = ", ".join(f"[{name}](#{name})" for name in commands)
    of_ask = {part for part in _parts(commands["ask"]) if part.partition("\n")[0].endswith(":")}
    pages = [_HEAD, f"{contents}\n"]
    for name, command in commands.items():
        for parser, summary in walk(command):
            parser.description = parser.description or summary
            parts = _parts(parser)
            shared = [part for part in parts if name != "ask" and part in of_ask]
            text = "\n\n".join(part for part in parts if part not in shared)
            title = f"## {name}" if parser is command else f"### {name} {parser.prog.split()[-1]}"
            pages.append(f"{title}\n\n```text\n{text}\n```\n")
            if shared:
                groups = ", ".join(f"*{part.splitlines()[0].partition(';')[0].rstrip(':')}*" for part in shared)
                pages.append(f"It also has these groups of [ask](#ask): {groups}.\n")
    return "\n".join(pages)


def _parts(parser: argparse.ArgumentParser) -> list[str]:
    parser.formatter_class = _Layout
    vars(parser)["color"] = False  # from Python 3.14
    return parser.format_help().strip().split("\n\n")


if __name__ == "__main__":
    print(reference(), end="")
