"""`auto_tool_agent chat`: a conversation at the terminal."""

from auto_tool_agent.cli.options import Parser, add_model_options, add_run_options


def build_parser() -> Parser:
    parser = Parser(
        prog="auto_tool_agent chat",
        description="A conversation, whose variables, tools and context last from turn to turn. In it, type /help.",
    )
    parser.add_argument("--load", metavar="NAME", help="start with a saved chat")
    add_run_options(parser)
    add_model_options(parser)
    return parser


def main(arguments: list[str]) -> int:
    args = build_parser().parse_args(arguments)
    from auto_tool_agent.cli.chat.loop import run_chat

    return run_chat(args)
