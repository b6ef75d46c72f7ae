"""llama.cpp's own HTTP server, and its settings."""

import json
import os
import sys
import urllib.request
from importlib.resources import files
from typing import Any

import psutil
import xllamacpp

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.models.local.names import LocalModel


class LoadError(AgentError):
    """llama.cpp gave up, and wrote why only to its log."""


def start(model: LocalModel, name: str, port: int, key: str | None) -> Any:
    """Loads the model, and serves it from other threads for as long as the result is kept."""
    params = xllamacpp.CommonParams()
    params.model.path = str(model.path)
    params.model_alias = {name}
    params.n_ctx = model.context_tokens
    if model.template:
        params.chat_template = (files(__package__) / "templates" / model.template).read_text(encoding="utf-8")

    params.hostnames = ["127.0.0.1"]
    params.port = port
    params.api_keys = [key] if key else []
    params.cors_origins = "localhost"
    params.ui = params.endpoint_slots = False
    params.verbosity = 1  # Errors only.

    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    # The weights are repacked for this CPU as they load, so mapping the file would hold them in memory twice.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    # Code repeats its prompt. When three tokens recur, the three that followed them before are checked in one pass.
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    params.speculative.ngram_simple.size_n = 3
    params.speculative.ngram_simple.size_m = 3
    # Room for the prompts of earlier conversations; the default is 8 GB.
    params.cache_ram_mib = 512
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise LoadError(
            f"llama.cpp cannot load {model.path}. If the file is damaged, delete it and get it again. Its log says:"
        ) from error


def context_tokens(address: str, key: str | None) -> int:
    """What a request may really hold: less than was asked for, if the model was trained on less."""
    request = urllib.request.Request(f"{address}/props", headers={"Authorization": f"Bearer {key}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return int(json.load(reply)["default_generation_settings"]["n_ctx"])


def _threads() -> int:
    """One for each physical core that this process may use: more only wait for each other."""
    physical = psutil.cpu_count(logical=False) or 1
    return min(physical, len(os.sched_getaffinity(0))) if sys.platform == "linux" else physical
