"""LangSmith tracing, for a user who turns it on. LangSmith by itself would not see the `.env` files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import Emit, Notice
from auto_tool_agent.models.providers import NO_KEY, first_set, setting, trusted_with
from auto_tool_agent.models.urls import check_url, without_secrets

if TYPE_CHECKING:
    from langchain_core.callbacks import BaseCallbackHandler

_FLUSH_SECONDS = 5


@contextmanager
def tracing(environment: Environment, emit: Emit) -> Iterator[list["BaseCallbackHandler"]]:
    """The callbacks that trace a chat model; none if tracing is off."""
    if (setting(environment, _names("TRACING_V2") + _names("TRACING")) or "").lower() != "true":
        yield []
        return
    from langchain_core.tracers import LangChainTracer
    from langsmith import Client

    url_variable = first_set(environment, _names("ENDPOINT"))
    keys = trusted_with(environment, url_variable)
    client = Client(
        api_url=check_url(url_variable, environment.values[url_variable]) if url_variable else None,
        api_key=setting(keys, _names("API_KEY")) or (None if keys is environment else NO_KEY),
        omit_traced_runtime_info=True,
    )
    # Always said, since it may be a working folder's `.env` that sends the user's requests there.
    emit(Notice(f"Tracing to LangSmith at {without_secrets(client.api_url)}."))
    try:
        yield [LangChainTracer(client=client, project_name=setting(environment, _names("PROJECT")))]
    finally:
        client.flush(timeout=_FLUSH_SECONDS)


def _names(suffix: str) -> tuple[str, str]:
    return f"LANGSMITH_{suffix}", f"LANGCHAIN_{suffix}"
