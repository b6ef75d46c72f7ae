"""Starts DuckDB within the jail's limits."""

import os
import tempfile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect() -> "DuckDBPyConnection":
    """A database of its own, which spills to scratch and fetches no extension."""
    import duckdb

    memory_mb = int(os.environ.get("AUTO_TOOL_AGENT_MEMORY_MB", "2048"))
    return duckdb.connect(
        config={
            "memory_limit": f"{memory_mb // 2}MiB",
            "temp_directory": tempfile.mkdtemp(),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )
