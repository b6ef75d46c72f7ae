"""OpenAI, Azure OpenAI, the embedded model and every compatible server, through langchain-openai."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from threading import Thread
from typing import Any

import httpx2
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import AzureChatOpenAI, ChatOpenAI
from langchain_openai.chat_models.base import BaseChatOpenAI

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.catalog import UNKNOWN_CONTEXT_TOKENS, Usage, look_up
from auto_tool_agent.models.chat import SILENCE_SECONDS, ChatModel, Profile
from auto_tool_agent.models.choice import NO_KEY, OPENAI, ModelChoice, first_set, is_loopback, is_openai, setting

OPENAI_URL = "https://api.openai.com/v1"
EMBEDDED_MAX_TOKENS = 700
_AZURE_VERSION = "2024-10-21"
_AZURE_VERSION_VARIABLES = ("AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION", "AZURE_API_VERSION")
_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
_DRAIN_SECONDS = 0.1


@dataclass(frozen=True)
class Served:
    """A model that a server on loopback offers."""

    model: str
    context_tokens: int

    @property
    def embedded(self) -> bool:
        return self.model.partition("/")[0] == "local"


@contextmanager
def open_openai(
    choice: ModelChoice, environment: Environment, callbacks: list[BaseCallbackHandler], served: Served | None = None
) -> Iterator[ChatModel]:
    """`served` is given for a server that this process has started."""
    url, key = choice.url or OPENAI_URL, choice.key or NO_KEY
    azure = choice.provider == "azure"
    with _http_client(url, environment) as client:
        if choice.untrusted:
            _send_only(client, *(("api-key", key) if azure else ("Authorization", f"Bearer {key}")))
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
            chat = _CompatibleChat(base_url=url, use_responses_api=False, **options)
        yield ChatModel(chat, profile)


def _is_openai_itself(choice: ModelChoice) -> bool:
    return not choice.url or is_openai(choice.url)


def _profile(choice: ModelChoice, model: str, served: Served | None) -> Profile:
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


class _CompatibleChat(BaseChatOpenAI):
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


def _find_served(choice: ModelChoice, client: httpx2.Client) -> Served | None:
    unnamed = choice.model is None
    may_be_embedded = choice.provider == "openai" and (choice.model or "local").startswith("local")
    if not (may_be_embedded and choice.url and is_loopback(choice.url)):
        return None
    models = _list_models(client, choice.url, choice.key)
    embedded = next((served for served in models if served.embedded), None)
    return embedded or (models[0] if unnamed and models else None)


def _list_models(client: httpx2.Client, url: str, key: str | None) -> list[Served]:
    """The server's models; none if it does not say. A server that is down is reported by the first request."""

    def get(page: str) -> Any:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return client.get(page, headers=headers, timeout=5, follow_redirects=False).raise_for_status().json()

    def describe(listed: dict[str, Any]) -> Served:
        size = (listed.get("meta") or {}).get("n_ctx") or listed.get("max_model_len")
        served = Served(str(listed["id"]), size or UNKNOWN_CONTEXT_TOKENS)
        if served.embedded and not size:
            return Served(served.model, get(f"{url.removesuffix('/v1')}/props")["default_generation_settings"]["n_ctx"])
        return served

    try:
        return [describe(listed) for listed in get(f"{url}/models")["data"]]
    except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        return []


def _http_client(url: str, environment: Environment) -> httpx2.Client:
    local = is_loopback(url)
    # Loading the certificates takes 35 ms. A context without them trusts nobody.
    plain = local and url.startswith("http:")
    return httpx2.Client(
        verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else _certificates(environment),
        trust_env=not local,  # A proxy cannot reach this machine's loopback.
        follow_redirects=True,
        limits=httpx2.Limits(keepalive_expiry=60),  # Long enough for a cell to run.
        event_hooks={"response": [_keep_alive]},
    )


def _certificates(environment: Environment) -> ssl.SSLContext:
    variable = first_set(environment, _CA_VARIABLES)
    if not variable:
        return httpx2.create_ssl_context()
    try:
        return ssl.create_default_context(cafile=environment.values[variable])
    except OSError as error:
        raise UsageError(f"Cannot load the certificates that {variable} names: {error}. Name a PEM file.") from error


def _send_only(client: httpx2.Client, header: str, value: str) -> None:
    """Makes this the only credential. OpenAI's SDK adds others from the process's variables, unasked."""

    def strip(request: httpx2.Request) -> None:
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        request.headers[header] = value

    client.event_hooks["request"].append(strip)
    client.follow_redirects = False  # The hook would hand the credential to whichever host came next.


def _keep_alive(response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.SyncByteStream)
    response.stream = _DrainingStream(response.stream)


class _DrainingStream(httpx2.SyncByteStream):
    """OpenAI's SDK stops at "[DONE]", just short of the body's end, which would cost each step a new TLS handshake."""

    def __init__(self, body: httpx2.SyncByteStream) -> None:
        self._body = body
        self._pieces = iter(body)
        self._done = False

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._pieces:
            self._done = piece.rstrip().endswith(b"[DONE]")
            yield piece

    def close(self) -> None:
        if self._done:
            # In a thread, since a server may hold the body open.
            draining = Thread(target=self._drain, name="model connection", daemon=True)
            draining.start()
            draining.join(_DRAIN_SECONDS)
        self._body.close()

    def _drain(self) -> None:
        with suppress(httpx2.HTTPError):
            next(self._pieces, None)
