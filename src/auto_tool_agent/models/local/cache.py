"""Getting a model into the user's cache. A file under its final name is always whole."""

import os
import shutil
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Emit, Notice
from auto_tool_agent.models.local.download import fetch, plan
from auto_tool_agent.models.local.names import HubFile, SafetensorsRepo, require_disk, require_memory

# A converted model's size, as a share of its 16-bit original's.
_GGUF_SHARE = 0.31


def install(source: SafetensorsRepo | HubFile, target: Path, emit: Emit) -> None:
    """Makes `target`, going on from where an earlier try stopped, or waits for the process that is making it."""
    unfinished = target.with_name(f"{target.name}.unfinished")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _locked(target, emit):
            if target.exists():
                return
            unfinished.mkdir(exist_ok=True)
            if isinstance(source, SafetensorsRepo):
                made = _download_and_convert(source, unfinished, emit)
            else:
                made = _download(source, unfinished, emit)
            with made.open("rb") as file:
                os.fsync(file.fileno())
            made.replace(target)
            shutil.rmtree(unfinished)
    except OSError as error:
        raise UsageError(
            f"Cannot keep the model in {target.parent}: {error}. "
            "Mend that, or set XDG_CACHE_HOME to another folder, and run the command again."
        ) from error


def _locked(target: Path, emit: Emit) -> AbstractContextManager[object]:
    lock = FileLock(target.with_name(f"{target.name}.lock"))
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        emit(Notice(f"Waiting for another process that is preparing {target.name}."))
        return lock.acquire()


def _download(source: HubFile, folder: Path, emit: Emit) -> Path:
    [download] = plan(source.repo, [source.file], folder)
    require_disk(folder, download.missing)
    require_memory(download.size)
    fetch([download], emit)
    return download.path


def _download_and_convert(source: SafetensorsRepo, folder: Path, emit: Emit) -> Path:
    converted = folder / "converted"
    converted.unlink(missing_ok=True)
    downloads = plan(source.repo, ["config.json", "tokenizer.json", *source.shards], folder)
    gguf_size = int(_GGUF_SHARE * sum(download.size for download in downloads))
    require_disk(folder, gguf_size + sum(download.missing for download in downloads))
    require_memory(gguf_size)
    fetch(downloads, emit)

    from auto_tool_agent.models.local.convert import convert

    config, tokenizer, *shards = (download.path for download in downloads)
    convert(source, config, tokenizer, shards, converted, emit)
    return converted
