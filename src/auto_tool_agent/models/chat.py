"""The model seam over any LangChain chat model, with the product's one layer of retries."""

import re
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import Runnable
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential_jitter

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Emit, Notice, TextStreamed
from auto_tool_agent.models.base import ContextOverflow, Function, Message, Reply
from auto_tool_agent.models.catalog import Profile, look_up
from auto_tool_agent.models.errors import Fault, Kind, diagnose
from auto_tool_agent.models.streaming import OutOfTime, Received, declaration, until, wire_name

ATTEMPTS = 5
_MAX_DETAIL = 400
_NO_CALLS = "If it has no function calling, use --style code."
_backoff = wait_exponential_jitter(multiplier=0.5, jitter=0.25)


class ChatModel:
    """Give it a chat model whose own retries are off."""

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
        chat, prompt = self._offering(functions), [_for_langchain(message) for message in messages]
        attempts: list[Received] = []

        def attempt() -> None:
            while True:
                attempts.append(Received())
                try:
                    return self._request(
                        chat, prompt, self._parameters(max_tokens, temperature, grammar), attempts[-1], deadline, emit
                    )
                except Fault as fault:
                    if fault.kind is not Kind.PARAMETER:
                        raise
                    self._rejected.add(fault.parameter)
                    emit(Notice(f"{self.name} rejects {fault.parameter}. Asking again without it."))

        try:
            self._retrying(deadline, emit)(attempt)
        except Fault as fault:
            if functions and fault.kind is Kind.REFUSED and re.search("tool|function", fault.detail, re.I):
                raise AgentError(f"{self.name} refused the request ({self._detail(fault)}). {_NO_CALLS}") from None
            raise self._explain(fault) from None
        except OutOfTime:
            raise AgentError(
                f"{self.name} did not finish its reply in the {max(seconds, 0):.0f} s left. Raise --deadline."
            ) from None
        characters = sum(message.characters for message in messages) + sum(len(str(one)) for one in functions)
        reply, last = self._account(attempts, characters), attempts[-1]
        if not functions:
            return reply
        return replace(reply, calls=tuple(last.calls.calls(functions, messages)), provider_fields=last.provider_fields)

    def _offering(self, functions: Sequence[Function]) -> Runnable[LanguageModelInput, AIMessage]:
        try:
            return self._chat.bind_tools([declaration(one) for one in functions]) if functions else self._chat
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
        into: Received,
        deadline: float,
        emit: Emit,
    ) -> None:
        if time.monotonic() >= deadline:
            raise OutOfTime
        with self._counting:
            self.requests += 1
        for chunk in until(deadline, chat.stream(prompt, **parameters)):
            if isinstance(chunk, Exception):
                raise diagnose(chunk, parameters)
            if text := into.add(chunk):
                emit(TextStreamed(text))
        if into.refused:
            raise Fault(Kind.REFUSED, f"the reply ended with {into.finish_reason}")
        if not into.text.strip() and not into.truncated and not into.calls:
            raise Fault(Kind.PASSING, "the reply was empty", wait=0)

    def _retrying(self, deadline: float, emit: Emit) -> Retrying:
        def wait(state: RetryCallState) -> float:
            told = _fault_of(state).wait
            return _backoff(state) if told is None else told

        def announce(state: RetryCallState) -> None:
            problem, pause = f"{self.name} failed ({self._detail(_fault_of(state))})", state.upcoming_sleep
            if time.monotonic() + pause >= deadline:
                raise AgentError(
                    f"{problem}, and there is no time to wait {pause:.0f} s. Try later or raise --deadline."
                )
            emit(Notice(f"{problem}. Try {state.attempt_number + 1} of {ATTEMPTS} in {round(pause, 1):g} s."))

        return Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, Fault) and error.kind is Kind.PASSING),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait,
            before_sleep=announce,
            reraise=True,
        )

    def _account(self, attempts: list[Received], prompt_characters: int) -> Reply:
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

    def _explain(self, fault: Fault) -> AgentError:
        model = f"{self.name} at {self._profile.endpoint}" if self._profile.endpoint else self.name
        detail = self._detail(fault)
        match fault.kind:
            case Kind.OVERFLOW:
                return ContextOverflow(f"The messages are too long for {model} ({detail}). Try another --model.")
            case Kind.KEY:
                return UsageError(f"{model} denied access ({detail}). {self._profile.key_remedy}")
            case Kind.QUOTA:
                return UsageError(f"The quota for {model} is used up ({detail}). Add credit, or try another --model.")
            case Kind.NOT_FOUND:
                return UsageError(f"{model} was not found ({detail}). Check the model's name and the endpoint.")
            case Kind.PASSING:
                return AgentError(f"{model} failed {ATTEMPTS} times ({detail}). Check the server, or try later.")
            case _:
                return AgentError(f"{model} refused the request ({detail}). Reword it, or try another --model.")

    def _detail(self, fault: Fault) -> str:
        key = self._profile.key or ""
        # Blanking a placeholder such as "x" would garble the message.
        detail = fault.detail.replace(key, "***") if len(key) > 4 else fault.detail
        return " ".join(detail.split())[:_MAX_DETAIL].rstrip(".")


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


def _fault_of(state: RetryCallState) -> Fault:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Fault), "only a fault is retried"
    return fault


def name_of(chat: Any) -> str:
    """As PROVIDER/NAME, by what it tells LangChain's traces."""
    inner = getattr(chat, "bound", None) or getattr(chat, "runnable", chat)  # after bind() or with_fallbacks()
    if not isinstance(inner, BaseChatModel):
        raise UsageError(f'model= takes "PROVIDER/NAME" or a LangChain chat model, not a {type(chat).__name__}.')
    facts = inner._get_ls_params()
    return f"{facts.get('ls_provider') or 'langchain'}/{facts.get('ls_model_name') or type(inner).__name__}"


def given_model(chat: Any, name: str) -> ChatModel:
    """It keeps its own temperature."""
    listing = look_up(*name.split("/", 1))
    context_tokens = (getattr(chat, "profile", None) or {}).get("max_input_tokens") or listing.context_tokens
    return ChatModel(chat, Profile(name, context_tokens, listing.cost, takes=listing.takes, takes_temperature=False))
