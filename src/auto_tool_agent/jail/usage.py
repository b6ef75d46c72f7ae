"""Measures a jail's whole process tree against its limits."""

import contextlib

import psutil

MOST_PROCESSES, MOST_THREADS = 64, 512


def excess(pid: int, memory_mb: int) -> str | None:
    """Counts memory in use, not address space, of which some runtimes reserve far more than they touch."""
    try:
        tree = psutil.Process(pid).children(recursive=True) or [psutil.Process(pid)]
    except psutil.Error:
        return None
    if len(tree) > MOST_PROCESSES:
        return f"It had more than {MOST_PROCESSES} processes at once."
    resident, threads = {}, 0
    for process in tree:
        with contextlib.suppress(psutil.Error):
            resident[process] = process.memory_info().rss
            threads += process.num_threads()
    if threads > MOST_THREADS:
        return f"It had more than {MOST_THREADS} threads at once."
    limit = memory_mb * 2**20
    if sum(resident.values()) > limit and sum(_own_share(*item) for item in resident.items()) > limit:
        return f"It used more than {memory_mb} MB of memory (--memory)."
    return None


def _own_share(process: psutil.Process, resident: int) -> int:
    """Slower to read, but it counts only once the pages that forked processes share."""
    try:
        return getattr(process.memory_full_info(), "pss", resident)
    except psutil.Error:
        return resident
