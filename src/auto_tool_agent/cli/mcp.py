"""`auto_tool_agent mcp`."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from auto_tool_agent.cli.options import FOR_ONE_REQUEST, Parser, add_server_options, check_server_options, path
from auto_tool_agent.core.errors import UsageError, require_extra

if TYPE_CHECKING:
    from auto_tool_agent.interop.mcp_server.server import ToolServer

_TOKEN, _SHORTEST_TOKEN, _PORT = "AUTO_TOOL_AGENT_MCP_TOKEN", 16, 8765
_REFUSED = FOR_ONE_REQUEST | {"confirm", "fresh"}


def build_parser() -> Parser:
    parser = Parser(
        prog="auto_tool_agent mcp",
        usage="%(prog)s [options]",
        description="Serves every live tool, ask and the solvers over MCP. Rights and limits hold for each call.",
    )
    add = parser.add_argument
    add("--http", nargs="?", const=_PORT, type=int, metavar="PORT", help=f"on loopback, not stdio; default: {_PORT}")
    add("--working-dir", type=path, metavar="DIR", help="default: the current one, unless that is / or your home")
    add_server_options(parser, _REFUSED)
    return parser


def main(arguments: list[str]) -> int:
    args = build_parser().parse_args(arguments)
    check_server_options(args, _REFUSED)
    require_extra("mcp", "The MCP server")
    from auto_tool_agent.cli.running import load_environment, options_from
    from auto_tool_agent.cli.terminal import Terminal
    from auto_tool_agent.core.options import find_data_dir

    args.working_dir = working_folder(args.working_dir, find_data_dir(args.data_dir))
    options = options_from(args)
    environment = load_environment(options)
    if (token := environment.get(_TOKEN)) and args.http is not None and len(token) < _SHORTEST_TOKEN:
        raise UsageError(f"{_TOKEN} could be guessed. Give it at least {_SHORTEST_TOKEN} characters, or unset it.")
    import anyio

    from auto_tool_agent.interop.mcp_server.server import ToolServer
    from auto_tool_agent.runner.live_tools import LiveTools

    server = ToolServer(LiveTools(options, environment, Terminal(quiet=True)))
    print(f"Working folder: {options.working_dir}", file=sys.stderr)
    if args.http is None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # the SDK's read of stdin cannot be interrupted
        anyio.run(server.serve_stdio)
    else:
        _serve_http(server, args.http, token)
    return 0


def working_folder(chosen: Path | None, data_dir: Path) -> Path:
    """Clients often start a server in / or the home folder, where nothing may be read and no file should be left."""
    if chosen and not chosen.is_dir():
        raise UsageError(f"--working-dir {chosen}: there is no such folder. Make it first, or name another.")
    if chosen or not Path.home().resolve().is_relative_to(Path.cwd()):
        return (chosen or Path.cwd()).resolve()
    try:
        (data_dir / "workspace").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make a working folder: {error}. Name one with --working-dir.") from error
    return data_dir / "workspace"


def _serve_http(server: "ToolServer", port: int, token: str | None) -> None:
    import secrets

    from auto_tool_agent.interop.mcp_server.server import listen_on, serve_http

    with listen_on(port) as listener:
        print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr)
        if not token:
            token = secrets.token_urlsafe(32)
            print(f"Authorization: Bearer {token}\nTo keep one token, set {_TOKEN}.", file=sys.stderr)
        serve_http(server, listener, token)
