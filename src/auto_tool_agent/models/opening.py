"""From a choice to a model that is ready to reply. Only the chosen model's libraries are imported."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.events import Emit
from auto_tool_agent.models.choice import Choice
from auto_tool_agent.models.seam import Model
from auto_tool_agent.models.tracing import tracing


@contextmanager
def open_model(choice: Choice, environment: Environment, emit: Emit) -> Iterator[Model]:
    """On leaving, closes the connection, stops an embedded model and sends the last traces."""
    if choice.chat is not None:
        from auto_tool_agent.models.given import given_model

        yield given_model(choice.chat, choice.name)
        return
    with tracing(environment, emit) as callbacks:
        if choice.is_local:
            from auto_tool_agent.models.local import serving
            from auto_tool_agent.models.probing import Served
            from auto_tool_agent.models.via_openai import open_openai

            with serving(choice.name, emit, hub_token=environment.get("HF_TOKEN")) as endpoint:
                running = replace(choice, url=endpoint.url, key=endpoint.key)
                with open_openai(
                    running, environment, callbacks, Served(choice.name, endpoint.context_tokens)
                ) as model:
                    yield model
        elif choice.provider in ("openai", "azure"):
            from auto_tool_agent.models.via_openai import open_openai

            with open_openai(choice, environment, callbacks) as model:
                yield model
        else:
            from auto_tool_agent.models.via_litellm import litellm_model

            yield litellm_model(choice, environment, callbacks)
