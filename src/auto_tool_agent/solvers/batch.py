"""Keeps a number of jobs at work on an executor, and hands over each result as it comes."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from itertools import islice
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def as_finished(
    executor: Executor, work: Callable[[Job], Result], jobs: Iterable[Job], at_once: int
) -> Iterator[tuple[Job, Future[Result]]]:
    """Each job comes once. No further one starts until a result has been taken, so a caller that stops pays no more."""
    waiting, running = iter(jobs), dict[Future[Result], Job]()
    while True:
        running |= {executor.submit(work, job): job for job in islice(waiting, at_once - len(running))}
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future
