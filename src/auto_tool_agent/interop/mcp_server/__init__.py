"""The MCP server. Each call runs in a worker process, so that cancelling one is like Ctrl-C in a command."""
