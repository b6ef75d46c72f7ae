"""The tools of MCP servers, as host functions."""

from collections.abc import Callable, Collection
from contextlib import ExitStack

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import require_extra
from auto_tool_agent.core.events import Emit
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.core.options import Options
from auto_tool_agent.host_tools.mcp_client.config import servers_of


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
