"""Ways in for other programs: the MCP server, LangChain, and tools exported as skills."""
