"""`auto_tool_agent setup`, and what the command does at a terminal when it is given no request."""

import argparse
import sys
from pathlib import Path

from auto_tool_agent.cli.options import Parser, add_data_dir
from auto_tool_agent.core.errors import UsageError


def build_parser() -> Parser:
    parser = Parser(
        prog="auto_tool_agent setup",
        description="Asks for the model and its key, and for the system prompt and the style of a chat.",
    )
    add_data_dir(parser)
    return parser


def main(arguments: list[str]) -> int:
    args = build_parser().parse_args(arguments)
    if not _is_at_terminal():
        raise UsageError("setup needs a terminal on stdin and stderr. With none, set a key, such as OPENAI_API_KEY.")
    from auto_tool_agent.cli.wizard import run_wizard
    from auto_tool_agent.core.options import find_data_dir

    run_wizard(find_data_dir(args.data_dir))
    return 0


def wants_chat(args: argparse.Namespace) -> bool:
    """An empty request, or an option for scripts, means that a request went missing."""
    is_bare = not (args.request or args.output or args.report or args.goes_on)
    return is_bare and args.user_prompt is None and _is_at_terminal()


def set_up_and_chat(arguments: list[str]) -> int:
    from auto_tool_agent.cli import chat
    from auto_tool_agent.cli.wizard import run_wizard
    from auto_tool_agent.core.environment import Environment
    from auto_tool_agent.core.options import find_data_dir
    from auto_tool_agent.core.preferences import read_preferences

    args = chat.build_parser().parse_args(arguments)  # a wrong option is refused before any question
    data_dir = find_data_dir(args.data_dir)
    named = args.model or read_preferences(data_dir).get("model")
    if not (named or Environment.load(Path.cwd(), data_dir).get("AUTO_TOOL_AGENT_MODEL")):
        run_wizard(data_dir)
    return chat.main(arguments)


def _is_at_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
