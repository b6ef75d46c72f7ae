"""The Python API. `auto_tool_agent` exports what of it is public."""
