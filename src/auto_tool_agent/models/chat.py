"""The model seam over any LangChain chat model, with the product's one layer of retries."""

import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import Runnable
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential_jitter

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Emit, Notice, TextStreamed
from auto_tool_agent.models.base import ContextOverflow, Function, Message, Reply
from auto_tool_agent.models.catalog import UNKNOWN_CONTEXT_TOKENS, Usage
from auto_tool_agent.models.errors import ErrorKind, RequestError, classify
from auto_tool_agent.models.streaming import DeadlineExceeded, StreamedReply, read_until, tool_schema, wire_name

ATTEMPTS = 5
SILENCE_SECONDS = 600
"""How long a hosted model may reason in silence before its request counts as lost."""
_MAX_DETAIL = 400
_NO_CALLS = "If it has no function calling, use --style code."
_backoff = wait_exponential_jitter(multiplier=0.5, jitter=0.25)


@dataclass(frozen=True)
class Profile:
    """What is known of a model before it is called."""

    name: str
    context_tokens: int = UNKNOWN_CONTEXT_TOKENS
    cost: Callable[[Usage], float | None] = lambda _: None
    embedded: bool = False
    takes: frozenset[str] | None = None
    default_max_tokens: int | None = None
    takes_temperature: bool = True
    limit_parameters: tuple[str, ...] = ("max_tokens",)
    """Its names for the limit on a reply's tokens. The next is tried when one is rejected."""
    parameters: Mapping[str, object] = field(default_factory=dict)
    """Sent with every request, until the server rejects them."""
    endpoint: str | None = None
    key: str | None = field(default=None, repr=False)
    """Kept only to blank it out of errors, in which some servers repeat it."""
    key_remedy: str = "Check its key."


class ChatModel:
    """A `Model`. Give it a LangChain chat model whose own retries are off."""

    def __init__(self, chat: BaseChatModel, profile: Profile) -> None:
        self.name = profile.name
        self.context_tokens = profile.context_tokens
        self.embedded = profile.embedded
        self.takes = profile.takes
        self.requests = 0
        self._counting = threading.Lock()
        self._chat = chat
        self._profile = profile
        self._rejected: set[str] = set() if profile.takes_temperature else {"temperature"}

    def reply(
        self,
        messages: Sequence[Message],
        *,
        emit: Emit,
        seconds: float,
        max_tokens: int | None = None,
        temperature: float = 0.0,
        grammar: str = "",
        functions: Sequence[Function] = (),
    ) -> Reply:
        """Streams one reply as `TextStreamed` events, within `seconds`, retries included."""
        deadline = time.monotonic() + seconds
        chat, prompt = self._with_functions(functions), [_for_langchain(message) for message in messages]
        attempts: list[StreamedReply] = []

        def attempt() -> None:
            while True:
                attempts.append(StreamedReply())
                try:
                    return self._request(
                        chat, prompt, self._parameters(max_tokens, temperature, grammar), attempts[-1], deadline, emit
                    )
                except RequestError as error:
                    if error.kind is not ErrorKind.PARAMETER:
                        raise
                    self._rejected.add(error.parameter)
                    emit(Notice(f"{self.name} rejects {error.parameter}. Asking again without it."))

        try:
            self._retrying(deadline, emit)(attempt)
        except RequestError as error:
            if functions and error.kind is ErrorKind.REFUSED and re.search("tool|function", error.detail, re.I):
                raise AgentError(f"{self.name} refused the request ({self._detail(error)}). {_NO_CALLS}") from None
            raise self._explain(error) from None
        except DeadlineExceeded:
            raise AgentError(
                f"{self.name} did not finish its reply in the {max(seconds, 0):.0f} s left. Raise --deadline."
            ) from None
        characters = sum(message.characters for message in messages) + sum(len(str(one)) for one in functions)
        reply, last = self._account(attempts, characters), attempts[-1]
        if not functions:
            return reply
        return replace(reply, calls=tuple(last.calls.calls(functions, messages)), provider_fields=last.provider_fields)

    def _with_functions(self, functions: Sequence[Function]) -> Runnable[LanguageModelInput, AIMessage]:
        try:
            return self._chat.bind_tools([tool_schema(one) for one in functions]) if functions else self._chat
        except NotImplementedError:
            raise UsageError(f"{self.name} has no function calling. Use --style code.") from None

    def _parameters(self, max_tokens: int | None, temperature: float, grammar: str) -> dict[str, Any]:
        wanted = {"temperature": temperature, **self._profile.parameters}
        wanted |= {"extra_body": {"grammar": grammar}} if grammar and self.embedded else {}
        limit = max_tokens or self._profile.default_max_tokens
        names = [name for name in self._profile.limit_parameters if name not in self._rejected]
        if limit and names:
            wanted[names[0]] = limit
        return {name: value for name, value in wanted.items() if name not in self._rejected}

    def _request(
        self,
        chat: Runnable[LanguageModelInput, AIMessage],
        prompt: LanguageModelInput,
        parameters: dict[str, Any],
        into: StreamedReply,
        deadline: float,
        emit: Emit,
    ) -> None:
        if time.monotonic() >= deadline:
            raise DeadlineExceeded
        with self._counting:
            self.requests += 1
        for chunk in read_until(deadline, chat.stream(prompt, **parameters)):
            if isinstance(chunk, Exception):
                raise classify(chunk, parameters)
            if text := into.add(chunk):
                emit(TextStreamed(text))
        if into.refused:
            raise RequestError(ErrorKind.REFUSED, f"the reply ended with {into.finish_reason}")
        if not into.text.strip() and not into.truncated and not into.calls:
            raise RequestError(ErrorKind.TRANSIENT, "the reply was empty", wait=0)

    def _retrying(self, deadline: float, emit: Emit) -> Retrying:
        def wait(state: RetryCallState) -> float:
            told = _error_of(state).wait
            return _backoff(state) if told is None else told

        def announce(state: RetryCallState) -> None:
            problem, pause = f"{self.name} failed ({self._detail(_error_of(state))})", state.upcoming_sleep
            if time.monotonic() + pause >= deadline:
                raise AgentError(
                    f"{problem}, and there is no time to wait {pause:.0f} s. Try later or raise --deadline."
                )
            emit(Notice(f"{problem}. Try {state.attempt_number + 1} of {ATTEMPTS} in {round(pause, 1):g} s."))

        return Retrying(
            retry=retry_if_exception(
                lambda error: isinstance(error, RequestError) and error.kind is ErrorKind.TRANSIENT
            ),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait,
            before_sleep=announce,
            reraise=True,
        )

    def _account(self, attempts: list[StreamedReply], prompt_characters: int) -> Reply:
        """An empty or broken reply is paid for too."""
        usages = [
            attempt.usage(prompt_characters) for attempt in attempts if attempt.text or attempt.calls or attempt.counted
        ]
        usages = usages or [attempts[-1].usage(prompt_characters)]
        costs = [self._profile.cost(usage) for usage in usages]
        return Reply(
            text=attempts[-1].text,
            truncated=attempts[-1].truncated,
            input_tokens=sum(usage.input_tokens for usage in usages),
            output_tokens=sum(usage.output_tokens for usage in usages),
            cost_usd=None if costs[-1] is None else sum(cost or 0.0 for cost in costs),
        )

    def _explain(self, error: RequestError) -> AgentError:
        model = f"{self.name} at {self._profile.endpoint}" if self._profile.endpoint else self.name
        detail = self._detail(error)
        match error.kind:
            case ErrorKind.OVERFLOW:
                return ContextOverflow(f"The messages are too long for {model} ({detail}). Try another --model.")
            case ErrorKind.KEY:
                return UsageError(f"{model} denied access ({detail}). {self._profile.key_remedy}")
            case ErrorKind.QUOTA:
                return UsageError(f"The quota for {model} is used up ({detail}). Add credit, or try another --model.")
            case ErrorKind.NOT_FOUND:
                return UsageError(f"{model} was not found ({detail}). Check the model's name and the endpoint.")
            case ErrorKind.TRANSIENT:
                return AgentError(f"{model} failed {ATTEMPTS} times ({detail}). Check the server, or try later.")
            case _:
                return AgentError(f"{model} refused the request ({detail}). Reword it, or try another --model.")

    def _detail(self, error: RequestError) -> str:
        return without_key(error.detail, self._profile.key)[:_MAX_DETAIL].rstrip(".")


def without_key(text: str, key: str | None) -> str:
    """A library's or a server's words, as one line."""
    # Blanking a placeholder such as "x" would garble the message.
    text = text.replace(key, "***") if key and len(key) > 4 else text
    return " ".join(text.split()).rstrip(".")


def _for_langchain(message: Message) -> BaseMessage | tuple[str, Any]:
    """Bedrock and Anthropic refuse a block of text that is blank."""
    content, is_blank = _content(message), not message.text.strip()
    if message.role == "tool":
        return ToolMessage("(nothing)" if is_blank else content, tool_call_id=message.call_id)
    if not message.calls:
        return message.role, content
    calls = [{"id": call.id, "name": wire_name(call.name), "args": dict(call.arguments)} for call in message.calls]
    return AIMessage("" if is_blank else content, tool_calls=calls, additional_kwargs=dict(message.provider_fields))


def _content(message: Message) -> Any:
    # A file name that is not UTF-8 arrives as lone surrogates, which no request can carry.
    text = message.text.encode(errors="backslashreplace").decode()
    blocks = [attachment.block() for attachment in message.attachments]
    return [*blocks, {"type": "text", "text": text}] if blocks else text


def _error_of(state: RetryCallState) -> RequestError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, RequestError), "only a RequestError is retried"
    return error


def name_of(chat: Any) -> str:
    """As PROVIDER/NAME, by what it tells LangChain's traces."""
    inner = getattr(chat, "bound", None) or getattr(chat, "runnable", chat)  # after bind() or with_fallbacks()
    if not isinstance(inner, BaseChatModel):
        raise UsageError(f'model= takes "PROVIDER/NAME" or a LangChain chat model, not a {type(chat).__name__}.')
    facts = inner._get_ls_params()
    return f"{facts.get('ls_provider') or 'langchain'}/{facts.get('ls_model_name') or type(inner).__name__}"
