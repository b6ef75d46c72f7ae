"""The tools of the MCP servers that a run's flags and `mcpServers` files name, as host functions."""

import json
import re
import shlex
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError, require_extra
from auto_tool_agent.core.events import Emit
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.core.options import Options

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_URL = re.compile(r"https?://[^\s/]", re.I)


@dataclass(frozen=True)
class Server:
    """It has a command or a URL. Only its label may be shown, since the rest can hold secrets."""

    label: str
    name: str = ""
    """Empty if the server is to name itself."""
    command: tuple[str, ...] = field(default=(), repr=False)
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    folder: Path | None = None
    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    is_sse: bool = False

    @property
    def identity(self) -> str:
        return json.dumps(vars(self) | {"label": ""}, sort_keys=True, default=str)


def servers_of(options: Options, environment: Environment) -> list[Server]:
    return [
        *(server for path in options.mcp_config for server in _in_file(path, options.working_dir, environment)),
        *(_of_command(command, options.working_dir) for command in options.mcp_stdio),
        *map(_of_url, options.mcp_server),
    ]


def _of_command(text: str, folder: Path) -> Server:
    try:
        words = shlex.split(text)
    except ValueError:
        words = []
    if not words:
        raise UsageError(f'--mcp-stdio cannot take "{text}". Give a command with its arguments, and close each quote.')
    return Server(" ".join(words[:3]), command=tuple(words), folder=folder)


def _of_url(url: str) -> Server:
    if not _URL.match(url):
        raise UsageError(f'--mcp-server cannot take "{url}". Give a URL, or use --mcp-stdio for a command.')
    return Server(re.sub(r"(?<=//)[^/]*@|[?#].*", "", url), url=url, is_sse=url.partition("?")[0].endswith("/sse"))


def _in_file(path: Path, folder: Path, environment: Environment) -> list[Server]:
    try:
        found = json.loads((folder / path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Give --mcp-config a JSON file.") from None
    entries = found.get("mcpServers", found.get("servers")) if isinstance(found, dict) else None
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise UsageError(f'{path} must look like {{"mcpServers": {{"NAME": {{"command": "...", "args": []}}}}}}.')
    servers = []
    for name, entry in entries.items():
        try:
            servers += [] if entry.get("disabled") else [_of_entry(name, entry, folder, environment)]
        except ValueError as error:
            raise UsageError(f'The server "{name}" in {path} {error}') from None
    return servers


def _of_entry(name: str, entry: dict[str, Any], folder: Path, environment: Environment) -> Server:
    def value_of(variable: re.Match[str]) -> str:
        if (value := environment.get(variable[1]) or variable[2]) is None:
            raise ValueError(f"needs the variable {variable[1]}. Set it in the environment or in .env.")
        return value

    def filled(text: Any) -> str:
        return _VARIABLE.sub(value_of, text if isinstance(text, str) else json.dumps(text))

    def part(key: str, kind: type) -> Any:
        if not isinstance(value := entry.get(key) or kind(), kind):
            raise ValueError(f'must have a {kind.__name__} as its "{key}".')
        return value

    def table(key: str) -> dict[str, str]:
        return {name: filled(value) for name, value in part(key, dict).items()}

    if command := part("command", str):
        words, place = tuple(map(filled, [command, *part("args", list)])), folder / filled(part("cwd", str))
        return Server(name, name, command=words, variables=table("env"), folder=place)
    if not _URL.match(url := filled(part("url", str))):
        raise ValueError('needs a "command", or a "url" that starts with http:// or https://.')
    return Server(name, name, url=url, headers=table("headers"), is_sse=entry.get("type") == "sse")


def mcp_functions(
    options: Options,
    environment: Environment,
    taken: Collection[str],
    deadline: Callable[[], float],
    emit: Emit,
    exits: ExitStack,
) -> list[HostFunction]:
    """Starts all the servers at once. They end when `exits` closes. The deadline moves with each turn of a chat."""
    servers = servers_of(options, environment)
    require_extra("mcp", "Using an MCP server")
    from auto_tool_agent.host_tools.mcp_client.connection import connected, functions_of

    return functions_of(exits.enter_context(connected(servers, deadline, emit)), taken)
