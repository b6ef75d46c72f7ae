"""OpenAI, Azure OpenAI, the embedded model and every compatible server, through langchain-openai."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import httpx2
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.models.catalog import SILENCE_SECONDS, Profile, Usage, look_up
from auto_tool_agent.models.chat import ChatModel
from auto_tool_agent.models.choice import Choice
from auto_tool_agent.models.connection import Served, connect, probe, send_only
from auto_tool_agent.models.providers import NO_KEY, OPENAI, is_loopback, is_openai, setting

OPENAI_URL = "https://api.openai.com/v1"
EMBEDDED_MAX_TOKENS = 700
_AZURE_VERSION = "2024-10-21"
_AZURE_VERSION_VARIABLES = ("AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION", "AZURE_API_VERSION")


class _Compatible(BaseChatOpenAI):
    """Returns each call's `extra_content`, which LangChain drops. Gemini's thought signatures travel in it."""

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], default_chunk_class: type, base_generation_info: dict[str, Any] | None
    ) -> ChatGenerationChunk | None:
        converted = super()._convert_chunk_to_generation_chunk(chunk, default_chunk_class, base_generation_info)
        if converted and chunk.get("choices") and (pieces := chunk["choices"][0]["delta"].get("tool_calls")):
            first_pieces = [piece for piece in pieces if (piece.get("function") or {}).get("name")]
            converted.message.additional_kwargs["extra_content"] = [one.get("extra_content") for one in first_pieces]
        return converted

    def _get_request_payload(self, input_: LanguageModelInput, **options: Any) -> dict[str, Any]:
        payload: dict[str, Any] = super()._get_request_payload(input_, **options)
        for message, sent in zip(self._convert_input(input_).to_messages(), payload["messages"], strict=True):
            extras = message.additional_kwargs.get("extra_content", [])
            for call, extra in zip(sent.get("tool_calls", []), extras, strict=False):
                call |= {"extra_content": extra} if extra else {}
        return payload


@contextmanager
def open_openai(
    choice: Choice, environment: Environment, callbacks: list[BaseCallbackHandler], served: Served | None = None
) -> Iterator[ChatModel]:
    """`served` is given for a server that this process has started."""
    url, key = choice.url or OPENAI_URL, choice.key or NO_KEY
    azure = choice.provider == "azure"
    with connect(url, environment) as client:
        if choice.untrusted:
            send_only(client, *(("api-key", key) if azure else ("Authorization", f"Bearer {key}")))
        served = served or _find_served(choice, client)
        model = served.model if served else choice.model or str(OPENAI.default_model)
        profile = _profile(choice, model, served)
        options: dict[str, Any] = {
            "model": model,
            "api_key": key,
            "http_client": client,
            # Never used, but LangChain would otherwise build one and load the certificates for it.
            "http_async_client": httpx2.AsyncClient(transport=httpx2.AsyncBaseTransport()),
            "timeout": httpx2.Timeout(None if profile.embedded else SILENCE_SECONDS, connect=10),
            "max_retries": 0,
            "require_finish_signal": True,
            "callbacks": callbacks,
            "openai_proxy": None,
            "http_socket_options": (),
        }
        chat: BaseChatOpenAI
        if azure:
            version = setting(environment, _AZURE_VERSION_VARIABLES) or _AZURE_VERSION
            options |= {"api_version": version, "azure_ad_token": None, "base_url": None, "use_responses_api": False}
            chat = AzureChatOpenAI(azure_endpoint=url, azure_deployment=model, **options)
        elif _is_openai_itself(choice):
            # This class knows which models need the Responses API, which takes no `stream_options`.
            chat = ChatOpenAI(base_url=url, stream_usage=True, **options)
            profile = replace(profile, parameters={}, limit_parameters=("max_completion_tokens",))
        else:
            # Not ChatOpenAI, which renames `max_tokens` to a name that many servers silently ignore.
            chat = _Compatible(base_url=url, use_responses_api=False, **options)
        yield ChatModel(chat, profile)


def _is_openai_itself(choice: Choice) -> bool:
    return not choice.url or is_openai(choice.url)


def _find_served(choice: Choice, client: httpx2.Client) -> Served | None:
    unnamed = choice.model is None
    may_be_embedded = choice.provider == "openai" and (choice.model or "local").startswith("local")
    if not (may_be_embedded and choice.url and is_loopback(choice.url)):
        return None
    models = probe(client, choice.url, choice.key)
    embedded = next((served for served in models if served.embedded), None)
    return embedded or (models[0] if unnamed and models else None)


def _profile(choice: Choice, model: str, served: Served | None) -> Profile:
    profile = Profile(
        name=f"{choice.provider}/{model}",
        limit_parameters=("max_tokens", "max_completion_tokens"),
        parameters={"stream_options": {"include_usage": True}},
        endpoint=choice.endpoint,
        key=choice.key,
        key_remedy=choice.key_remedy,
    )
    if served and served.embedded:
        return replace(
            profile,
            name=model,
            context_tokens=served.context_tokens,
            cost=lambda _: 0.0,
            embedded=True,
            takes=frozenset(),
            default_max_tokens=EMBEDDED_MAX_TOKENS,
        )
    listing = look_up(choice.provider, model)
    vendor = choice.provider == "azure" or _is_openai_itself(choice)

    def cost(usage: Usage) -> float | None:
        # Any server may be asked for "gpt-4o". It is a gateway to OpenAI only if it says that this model answered.
        return listing.cost(usage) if vendor or usage.served_by.startswith(model) else None

    if served and not listing.entry:
        return replace(profile, context_tokens=served.context_tokens)
    # OpenAI's reasoning models reject `temperature` and `max_tokens`. Knowing it saves two requests a run.
    if listing.reasons:
        profile = replace(profile, takes_temperature=False, limit_parameters=profile.limit_parameters[::-1])
    return replace(profile, context_tokens=listing.context_tokens, cost=cost, takes=listing.takes)
