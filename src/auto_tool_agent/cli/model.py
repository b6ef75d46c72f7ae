"""`auto_tool_agent model serve`: keeps the embedded model loaded, for repeated use and for benchmarks."""

import shlex
import signal
from contextlib import suppress
from pathlib import Path

from auto_tool_agent.cli.options import Parser, port_number
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import Notice
from auto_tool_agent.core.options import find_data_dir
from auto_tool_agent.models.local import Endpoint, serve_forever


def main(arguments: list[str]) -> int:
    args = build_parser().parse_args(arguments)
    hub_token = Environment.load(Path.cwd(), find_data_dir()).get("HF_TOKEN")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def announce(endpoint: Endpoint) -> None:
        print(f"export OPENAI_BASE_URL={endpoint.url}")
        print(f"export OPENAI_MODEL_NAME={shlex.quote(args.model)}")
        print(f"export OPENAI_API_KEY={endpoint.key}", flush=True)
        show(Notice(f"Serving {args.model}, with {endpoint.context_tokens:,} tokens of context. Ctrl-C stops it."))

    with suppress(KeyboardInterrupt), Terminal() as show:
        serve_forever(args.model, show, args.port, announce, hub_token=hub_token)
    return 0


def build_parser() -> Parser:
    parser = Parser(prog="auto_tool_agent model", description="The embedded model.")
    summary = "keep the model loaded behind an OpenAI-compatible endpoint on loopback"
    serve = parser.add_subparsers(dest="command", required=True).add_parser("serve", help=summary, description=summary)
    serve.add_argument(
        "--model",
        default="local",
        help="local (the default), local/small, local/PATH.gguf or local/OWNER/REPO/FILE.gguf",
    )
    serve.add_argument("--port", type=port_number, default=0, metavar="N", help="default: any free port")
    return parser
