"""Finds a place for a solver's files in which none of the user's is overwritten."""

import fcntl
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from auto_tool_agent.core.errors import UsageError

_OURS = re.compile(r"(solution\d*|final_solution|best_solution)\.\S+|lineage\.jsonl|scores\.svg|advices\.notes")


@contextmanager
def claimed(folder: Path, resume: bool) -> Iterator[Path]:
    """The folder, or `solver-2` and so on inside it if a name is taken. No other solver gets it meanwhile."""
    for place in itertools.chain([folder], (folder / f"solver-{number}" for number in itertools.count(2))):
        if place != folder and os.path.lexists(place):
            continue
        place.mkdir(parents=True, exist_ok=True)
        handle = os.open(place, os.O_RDONLY)
        try:
            is_free = _lock(handle)
            if resume and not is_free:
                raise UsageError(f"A solver is still at work in {folder}. Wait for it, or stop it.")
            if is_free and (resume or not any(_OURS.fullmatch(path.name) for path in place.iterdir())):
                yield place
                return
        finally:
            os.close(handle)


def _lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)  # some file systems have no locks
    return True
