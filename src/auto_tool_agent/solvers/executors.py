"""Where jobs run: in this process's threads, or on a Dask cluster."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing, contextmanager
from queue import SimpleQueue
from typing import Any

from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import UsageError, require_extra

_CONNECT_SECONDS = 10


@contextmanager
def open_executor(cluster: str | None, threads: int | None = None) -> Iterator[Executor]:
    """`threads` is for the local pool; by default there is one for each processor. Leaving waits for no job."""
    if cluster:
        with _dask_executor(cluster) as executor:
            yield executor
        return
    pool = _Pool(threads or max(os.cpu_count() or 1, 2))
    try:
        yield pool
    finally:
        pool.shutdown()


class _Pool(Executor):
    """Unlike ThreadPoolExecutor, it does not hold up an exit on Ctrl-C until every running job has ended."""

    def __init__(self, threads: int) -> None:
        self._jobs = SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]()
        self._lock, self._is_closed = threading.Lock(), False
        for _ in range(threads):
            in_background(self._work)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = Future[Any]()
        with self._lock:
            if self._is_closed:
                future.cancel()
            else:
                self._jobs.put((future, lambda: fn(*args, **kwargs)))
        return future

    def shutdown(self, wait: bool = False, *, cancel_futures: bool = True) -> None:
        with self._lock:
            self._is_closed = True
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            future, work = job
            if self._is_closed:
                future.cancel()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)
        self._jobs.put(None)  # for the next thread


@contextmanager
def _dask_executor(address: str) -> Iterator[Executor]:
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
