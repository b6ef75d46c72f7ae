"""Work beside the main thread that never holds up an exit, as an executor's threads would on Ctrl-C."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")


def in_background(
    work: Callable[..., Result], *arguments: Any, stay_until: threading.Event | None = None
) -> Future[Result]:
    """With `stay_until`, the thread outlives work that succeeds."""
    future = Future[Result]()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)
            return
        if stay_until:
            stay_until.wait()

    threading.Thread(target=run, daemon=True).start()
    return future
