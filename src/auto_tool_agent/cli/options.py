"""The command's parser. Nothing here is slow to import, so `--help` is quick."""

import argparse
import math
import os
from collections.abc import Callable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, NoReturn

from auto_tool_agent.core import FORMATS, JAILS, STYLES
from auto_tool_agent.core.errors import UsageError

FOR_ONE_REQUEST = frozenset({"format", "output", "report", "repo", "attach", "verbose", "quiet"})


class Parser(argparse.ArgumentParser):
    """Takes `-` or `_` in a long option and no abbreviations, and raises a mistake as a UsageError."""

    def __init__(self, **keywords: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **keywords)

    def respell(self, words: Sequence[str]) -> list[str]:
        spellings = {option.replace("_", "-"): option for option in self._option_string_actions}
        parts = [word.partition("=") for word in words]
        return [spellings.get(name.replace("_", "-"), name) + sign + value for name, sign, value in parts]

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        return super().parse_known_args(self.respell(args), namespace)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See: {self.prog} --help")


def above_zero(kind: Callable[[str], float]) -> Callable[[str], float]:
    """For a flag that is no field of `Options`, which checks its own."""

    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a number above zero")
        return value

    return number


def path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 - leaves an unknown user's name alone, where Path raises


def port_number(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) <= 5 and int(text) < 1 << 16):
        raise argparse.ArgumentTypeError(f"{text} is not a number from 0 to 65535")
    return int(text)


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def is_given(value: object) -> bool:
    return value is not None and value is not False


def add_commands(parser: Parser, commands: Mapping[str, Parser], summaries: Mapping[str, str]) -> None:
    """Makes subcommands of parsers that also stand alone."""
    actions = parser.add_subparsers()
    for name, command in commands.items():
        actions.add_parser(name, help=summaries[name])
        actions.choices[name] = command


def add_data_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-d", "--data_dir", type=path, metavar="DIR", help="holds tools, prompts and history")


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """The options of every command that runs written code. One that is not given keeps the default of `Options`."""
    add_data_dir(parser)
    add = parser.add_argument
    add("-f", "--format", choices=FORMATS, help="of the answer; default: by the ending of -o, else markdown")
    add("-o", "--output", type=path, metavar="FILE", help="replaced whole, and only by an answer; default: stdout")
    add("--files-dir", type=path, metavar="DIR", help="where made files go, if any; default: outputs/RUN_ID")
    add("--repo", type=path, metavar="DIR", help="work in a private copy of DIR, and leave changes.patch")
    add("--report", type=path, metavar="FILE", help="write JSON about the run, on failure too")
    add("--strict", action="store_true", help="an incomplete answer is no answer")
    add("-v", "--verbose", action="store_true", help="show each observation in full")
    add("-q", "--quiet", action="store_true", help="show only warnings and errors")
    add = parser.add_argument_group("the AWS scope; all but --org-role may be repeated").add_argument
    add("--profile", action="append", metavar="NAME|all", help="a profile to read; default: as for the AWS CLI")
    add("--region", action="append", metavar="NAME|all", help="default: the request's, else as for the AWS CLI")
    add("--org-role", metavar="NAME", help="read every active account of the organisation, through this role")
    add("--skip-region", action="append", metavar="NAME", help="a region to leave out")
    add("--skip-account", action="append", metavar="ID", help="an account to leave out")
    add = parser.add_argument_group("databases").add_argument
    add("--database", action="append", metavar="VARIABLE", help="holds a PostgreSQL or MySQL URL; may be repeated")
    add = parser.add_argument_group("rights of written code; each --allow may be repeated").add_argument
    add("--jail", choices=JAILS, help="how it is confined; default: auto")
    add("--allow-host", action="append", metavar="HOST[:PORT]", help="a host to reach; '*' reads any public one")
    add("--allow-read", action="append", type=path, metavar="PATH", help="a file or folder to read")
    add("--allow-write", action="append", type=path, metavar="PATH", help="a file or folder to change")
    add("--allow-package", action="append", metavar="NAME", help="a package that a tool may install")
    add("--allow-aws", action="append", metavar="SERVICE:OPERATION", help="more than reading: s3:PutObject")
    add("--allow-secret", action="append", metavar="VARIABLE@HOST", help="a secret for requests to that host alone")
    add("--allow-tool", action="append", metavar="NAME", help="a plug-in, or an MCP tool that is not read-only")
    add("--imports", action="extend", type=names, metavar="NAME,...", help="the only modules that a cell may import")
    add("--confirm", action="store_true", help="show each cell, and ask before it runs")
    add("--dry-run", action="store_true", help="show the writes that would be made, and make none")
    add = parser.add_argument_group("MCP servers, whose tools a cell can call; each may be repeated").add_argument
    add("--mcp-stdio", action="append", metavar="COMMAND", help="start a server for the run")
    add("--mcp-server", action="append", metavar="URL", help="use a server over HTTP")
    add("--mcp-config", action="append", type=path, metavar="FILE", help="use the mcpServers of a JSON file")
    add = parser.add_argument_group("limits of written code").add_argument
    add("--timeout", type=float, metavar="SECONDS", help="for a cell, less its waits; default: 30")
    add("--memory", type=int, metavar="MB", help="for a cell and all that it starts; default: 512")
    add("--deadline", type=float, metavar="SECONDS", help="for the whole run; default: 3,600")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the model and its limits").add_argument
    add("--model", metavar="PROVIDER/NAME", help='default: as set up, or by key; "local" is the embedded one')
    add(
        "-s", "--system_prompt", type=os.path.expanduser, metavar="NAME|PATH", help="about your domain; default: aws.md"
    )
    add("--style", choices=STYLES, help="the model replies with Python, or calls functions; default: code")
    add("--attach", action="append", type=path, metavar="FILE", help="an image, audio, video or PDF; may be repeated")
    add("--no-samples", action="store_true", help="show the model names and types, and no values of the data")
    add("-i", "-m", "--max_iterations", type=int, metavar="N", help="tools written or failures; default: 5")
    either = parser.add_argument_group("recipes").add_mutually_exclusive_group().add_argument
    either("--fresh", action="store_true", help="ask the model anew, and replace the recipe")
    either("--replay-only", action="store_true", help="never call a model")
    add("--max-steps", type=int, metavar="N", help="replies of the model; default: 30")
    add("--max-cost", type=float, metavar="USD", help="holds only if the price is known; default: 5")
    add("--token-budget", type=int, metavar="N", help="tokens read and written; default: 2,000,000")
    add("--max-tokens", type=int, metavar="N", help="for one reply; default: the model's own limit")


def add_server_options(parser: Parser, refused: Set[str] = FOR_ONE_REQUEST) -> None:
    """Those that are refused are parsed all the same, so that `check_server_options` can say why."""
    add_run_options(parser)
    add_model_options(parser)
    for action in parser._actions:
        if action.dest in refused:
            action.help = argparse.SUPPRESS


def check_server_options(args: argparse.Namespace, refused: Set[str] = FOR_ONE_REQUEST) -> None:
    for name in sorted(name for name in refused if getattr(args, name, None)):
        raise UsageError(f"--{name} is for a single request, so the server cannot take it. Leave it out.")
