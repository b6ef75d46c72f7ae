"""Reads tables as people save them. A format's library is imported only when a file needs it."""

from auto_tool_agent.tools.tables.kinds import TABLE_ENDINGS
from auto_tool_agent.tools.tables.reading import peek_tables, read_table
from auto_tool_agent.tools.tables.table import Table

__all__ = ["TABLE_ENDINGS", "Table", "peek_tables", "read_table"]
