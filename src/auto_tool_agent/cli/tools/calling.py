"""`tools run NAME --arg value`. After NAME, an option is the tool's if the tool has a parameter of that name."""

import argparse

from auto_tool_agent.cli.options import Parser, add_run_options, path
from auto_tool_agent.cli.running import run_and_deliver
from auto_tool_agent.cli.tools.opening import open_catalog, say
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.library.call import parse_call, split_options
from auto_tool_agent.library.parameters import parameters_of
from auto_tool_agent.library.version import Version
from auto_tool_agent.runner.live_tools import answer_to
from auto_tool_agent.runner.run import Run


def tools_run(args: argparse.Namespace) -> int:
    parser = Parser(prog=f"auto_tool_agent tools run {args.name}", add_help=False)
    parser.add_argument("-h", "--help", action="store_true", help="show this help and exit")
    add_run_options(parser)
    # As they were typed: the parser has respelt those that look like its own options.
    words = args.command_line[len(args.command_line) - len(args.words) :]
    try:
        tool = _find_tool(args, words)
    except UsageError as error:
        return _fail(parser.parse_known_args(words, args)[0], error)
    texts, others = split_options(words, parameters_of(tool))
    args, unknown = parser.parse_known_args(others, args)
    if args.help:
        say(f"{tool.signature}\n\n{tool.description}\n\nGive each argument as --NAME VALUE.\n\n{parser.format_help()}")
        return 0
    given = [f"--{name}={text}" for name in texts for text in texts[name]]
    try:
        call = parse_call(tool, [*unknown, *given, *(f"--{name}" for name in texts if not texts[name])])
    except UsageError as error:
        return _fail(args, error)
    args.profile = [*(args.profile or []), *call.profiles]
    return run_and_deliver(args, lambda: call.request, lambda run: answer_to(call, run))


def _find_tool(args: argparse.Namespace, words: list[str]) -> Version:
    """Its parameters decide whose each option is, so the few that lead to it are read first."""
    parser = Parser(prog="auto_tool_agent tools run", add_help=False)
    parser.add_argument("-d", dest="short", type=path)
    parser.add_argument("--data_dir", type=path)
    parser.add_argument("--jail")
    later = parser.parse_known_args(words)[0]
    holds_tools = later.data_dir and (later.data_dir / "sandbox").is_dir()  # else it may be the tool's own argument
    data_dir = later.short or args.data_dir or (later.data_dir if holds_tools else None)
    with open_catalog(argparse.Namespace(data_dir=data_dir, jail=args.jail or later.jail)) as catalog:
        return catalog.live(args.name)


def _fail(args: argparse.Namespace, error: UsageError) -> int:
    """Ends as any run does, so that a script which asked for a report gets one."""

    def refuse(_run: Run) -> Answer:
        raise error

    return run_and_deliver(args, lambda: args.name, refuse)
