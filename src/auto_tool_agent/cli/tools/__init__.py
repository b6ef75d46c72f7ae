"""`auto_tool_agent tools ACTION`. Each is a function `tools_ACTION`, in a module that is imported when it is called."""

import argparse
import importlib

from auto_tool_agent.cli.options import Parser, above_zero, add_data_dir, add_model_options, add_run_options, path
from auto_tool_agent.core import JAILS
from auto_tool_agent.core.errors import AgentError

_VERSION = "a number from the history, or the start of a hash"
_ACTIONS = {
    "list": ("using", "the live tools, and then the archived ones"),
    "show": ("using", "a tool's record, code and tests"),
    "search": ("using", "the tools that fit some words"),
    "run": ("using", "call a tool with no model"),
    "test": ("changing", "lint and test tools again"),
    "edit": ("changing", "change a tool in $VISUAL or $EDITOR"),
    "fix": ("changing", "have a model add a test that fails, and then mend the tool; its recipes follow"),
    "evolve": ("changing", "have a model make a tool cheaper, with the same results"),
    "tidy": ("changing", "propose to merge tools that agree, and to archive those long unused"),
    "history": ("using", "every version of a tool"),
    "rollback": ("changing", "make an earlier version live"),
    "remove": ("changing", "take a tool out of the sandbox; its versions stay"),
    "promote": ("changing", "move a tool, and those that it needs, to the archive"),
    "enable": ("changing", "bring an archived tool into the sandbox"),
    "disable": ("changing", "take an archived tool out of the sandbox"),
    "import": ("changing", "take tools from a folder or a git repository"),
    "export": ("changing", "write a tool as an Agent Skill that runs without this product"),
}


def build_parser() -> Parser:
    parser = Parser(prog="auto_tool_agent tools", description="The library of tools. Only fix and evolve call a model.")
    actions = parser.add_subparsers(dest="action", required=True)
    parsers = {name: actions.add_parser(name, help=text, description=text) for name, (_, text) in _ACTIONS.items()}
    add = {name: action.add_argument for name, action in parsers.items()}
    for name in ("show", "run", "edit", "history", "rollback", "remove", "promote", "enable", "disable", "export"):
        add[name]("name", metavar="NAME", help="the tool")
    for name in ("fix", "evolve"):
        add[name]("name", metavar="NAME", help="the tool")
    add["fix"]("words", nargs="*", metavar="WORD", help="what is wrong; default: what its made tests found")
    add["evolve"]("--candidates", type=above_zero(int), metavar="N", help="in each generation; default: 3")
    add["evolve"]("--generations", type=above_zero(int), metavar="N", help="default: 5")
    add["show"]("version", nargs="?", metavar="VERSION", help=_VERSION)
    add["search"]("words", nargs="+", metavar="WORD", help="what the tool should do")
    add["run"]("words", nargs=argparse.REMAINDER, metavar="--ARG VALUE", help="see: tools run NAME --help")
    add["test"]("names", nargs="*", metavar="NAME", help="live or archived; default: every live tool")
    add["edit"]("version", nargs="?", metavar="VERSION", help=f"the one to start from: {_VERSION}")
    add["edit"]("--tests", action="store_true", help="open its tests")
    add["rollback"]("version", nargs="?", metavar="VERSION", help=f"{_VERSION}; default: the previous good one")
    add["promote"]("--force", action="store_true", help="even if it is unproven, or the archive has a different one")
    add["export"]("--skill", required=True, type=path, metavar="DIR", help="the folder that holds your skills")
    add["import"]("source", metavar="FOLDER|GIT_URL", help="where the tools and their tests are")
    for name in ("enable", "import"):
        add[name]("--force", action="store_true", help="replace a different live tool of the same name")
    for name in ("test", "edit", "rollback", "promote", "enable", "tidy"):
        add[name]("--allow-package", action="append", metavar="NAME", help="a package that its tests may install")
    add_run_options(parsers.pop("run"))
    for action in (parsers.pop("fix"), parsers.pop("evolve")):
        add_run_options(action)
        add_model_options(action)
        for flag in ("--repo", "--dry-run", "--fresh", "--replay-only", "--style"):
            action._option_string_actions[flag].help = argparse.SUPPRESS
        action._option_string_actions["--system_prompt"].help = "about your domain; default: none"
    for action in parsers.values():
        add_data_dir(action)
        action.add_argument("--jail", choices=JAILS, help="for tests; default: auto")
        action.add_argument("--timeout", type=float, metavar="SECONDS", help="for tests; default: 30")
    return parser


def main(arguments: list[str]) -> int:
    parser = build_parser()
    args, unknown = parser.parse_known_args(arguments)
    if args.action == "fix" and not any(word.startswith("-") for word in unknown):  # words that follow an option
        args.words += unknown
    elif unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    args.command_line = ["tools", *arguments]
    module = importlib.import_module(f"{__name__}.{_ACTIONS[args.action][0]}")
    try:
        status: int = getattr(module, f"tools_{args.action}")(args)
    except OSError as error:
        raise AgentError(f"{error}. Check the disk's space and the file's mode.") from error
    return status
