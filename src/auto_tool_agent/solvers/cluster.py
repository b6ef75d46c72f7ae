"""A Dask cluster as an executor."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from typing import Any

from auto_tool_agent.core.errors import UsageError, require_extra

_CONNECT_SECONDS = 10


@contextmanager
def connect(address: str) -> Iterator[Executor]:
    require_extra("cluster", "--cluster")
    from distributed import Client

    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UsageError(f"No Dask scheduler answers at {address}: {error}. Start one with: dask scheduler") from None
    with closing(client):
        if not client.nthreads():
            raise UsageError(f"The cluster has no workers. Start one with: dask worker {address}")
        yield client.get_executor(pure=False)  # else equal jobs would be taken for one
