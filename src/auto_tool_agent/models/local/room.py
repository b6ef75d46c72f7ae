"""Checks that a model fits this computer, made before minutes are spent on it."""

import shutil
import socket
from pathlib import Path

import psutil

from auto_tool_agent.core.errors import UsageError

# The context's key-value cache and llama.cpp's buffers, as measured with the two standard models.
_MEMORY_BESIDE_WEIGHTS = 1_800_000_000
_OTHER_MODELS = "choose a smaller model (local/small needs the least) or a hosted one with --model"


def gigabytes(size: int) -> str:
    return f"{size // 10**8 / 10:,.1f} GB"


def require_disk(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < size:
        raise UsageError(
            f"The model needs {gigabytes(size)} of disk space in {folder}, and {gigabytes(free)} is free. "
            f"Free some, set XDG_CACHE_HOME to a folder on another disk, or {_OTHER_MODELS}."
        )


def require_port(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UsageError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from error


def require_memory(gguf_size: int) -> None:
    needed, available = gguf_size + _MEMORY_BESIDE_WEIGHTS, psutil.virtual_memory().available
    if available < needed:
        raise UsageError(
            f"The model needs about {gigabytes(needed)} of memory, and {gigabytes(available)} is available. "
            f"Close other programs, or {_OTHER_MODELS}."
        )
