"""How calls to AWS are waited for: once each, side by side, and through throttling."""

import random
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from botocore.exceptions import ClientError
from botocore.retries.standard import ThrottledRetryableChecker

from auto_tool_agent.guest.wire import CallFailed

T = TypeVar("T")

THROTTLING_CODES = {*ThrottledRetryableChecker._THROTTLED_ERROR_CODES, "429"}
THROTTLED_SECONDS = 300
_FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0
_AT_ONCE = 32


class Once:
    """Does each piece of work once, however many threads want it. Only those that want the same piece wait.

    `cached_property` will not do: in Python 3.11 it holds one lock for all instances while it works.
    """

    def __init__(self) -> None:
        self._outcomes: dict[Hashable, Future[Any]] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        """A refusal is remembered too, so that nobody is asked twice. An outage is not."""
        own = Future[T]()
        outcome: Future[T] = self._outcomes.setdefault(key, own)
        if outcome is own:
            try:
                own.set_result(work())
            except BaseException as error:
                if not isinstance(error, CallFailed) or error.kind == "connection":
                    del self._outcomes[key]
                own.set_exception(error)
        return outcome.result()


def for_each(work: Callable[[str], T], names: Iterable[str]) -> dict[str, T | CallFailed]:
    """Side by side. One failure does not stop the others."""

    def attempt(name: str) -> tuple[str, T | CallFailed]:
        try:
            return name, work(name)
        except CallFailed as failure:
            return name, failure

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return dict(pool.map(attempt, names))


def pauses(seconds: float) -> Iterator[float]:
    """Exponential backoff with jitter, until that much time has passed."""
    give_up, pause = time.monotonic() + seconds, _FIRST_PAUSE
    while time.monotonic() < give_up:
        yield random.uniform(pause / 2, pause)
        pause = min(pause * 2, LONGEST_PAUSE)


def patiently(call: Callable[[], T]) -> T:
    """Goes on where botocore's few retries give up."""
    for pause in pauses(THROTTLED_SECONDS):
        try:
            return call()
        except ClientError as error:
            if error_code(error) not in THROTTLING_CODES:
                raise
        time.sleep(pause)
    return call()


def error_code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code") or "Error"
