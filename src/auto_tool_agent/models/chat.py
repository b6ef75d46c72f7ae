"""The model seam over any LangChain chat model, with the product's one layer of retries."""

import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import Runnable

from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Emit, Notice, TextStreamed
from auto_tool_agent.models.base import ContextOverflow, Function, Message, Reply
from auto_tool_agent.models.catalog import UNKNOWN_CONTEXT_TOKENS, NeedsResponses, Usage
from auto_tool_agent.models.choice import without_key
from auto_tool_agent.models.errors import ErrorKind, RequestError, classify
from auto_tool_agent.models.received import RECEIVING, Received
from auto_tool_agent.models.retries import Retries
from auto_tool_agent.models.streaming import DeadlineExceeded, StreamedReply, read_until, tool_schema, wire_name

SILENCE_SECONDS = 600
"""How long a hosted model may reason in silence before its request counts as lost."""
_MAX_DETAIL = 400
_NO_CALLS = "If it has no function calling, use --style code."
_AMPLE_TOKENS = 8192
_RESPONSES_LIMIT = "max_output_tokens"
_CALL_AGAIN = "Make the call again, to a function that is offered, with its arguments as one valid JSON object."
_CALL_NOTHING = (
    "You have no functions or built-in tools to call. Write your whole reply as text, in the form asked for."
)
_AFTER_RETRIES = {
    ErrorKind.TRANSIENT: "Check the server, or try later.",
    ErrorKind.RATE_LIMIT: "Its rate limit has held for a minute. Try later, or have the limit raised.",
    ErrorKind.GARBLED: "Check that the endpoint is the API's base URL, and that no proxy answers in its place.",
    ErrorKind.BAD_CALL: "Its provider rejects the calls that it makes. Try the other --style, or another --model.",
}


@dataclass(frozen=True)
class Profile:
    """What is known of a model before it is called."""

    name: str
    context_tokens: int = UNKNOWN_CONTEXT_TOKENS
    cost: Callable[[Usage], float | None] = lambda _: None
    embedded: bool = False
    takes: frozenset[str] | None = None
    default_max_tokens: int | None = None
    needs_responses: NeedsResponses = "never"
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
    """A `Model`. Give it a LangChain chat model whose own retries are off.

    `responses` makes the same model's client of the Responses API, where its server may have that.
    """

    def __init__(
        self, chat: BaseChatModel, profile: Profile, responses: Callable[[], BaseChatModel] | None = None
    ) -> None:
        self.name = profile.name
        self.context_tokens = profile.context_tokens
        self.embedded = profile.embedded
        self.takes = profile.takes
        self.requests = 0
        self._counting = threading.Lock()
        self._chat = chat
        self._responses = cache(responses) if responses else None
        self._profile = profile
        self._needs_responses = profile.needs_responses
        self._default_tokens = profile.default_max_tokens
        self._most_tokens: int | None = None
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
        is_aside: bool = False,
    ) -> Reply:
        """Streams one reply as `TextStreamed` events, within `seconds`, retries included."""
        deadline = time.monotonic() + seconds
        prompt = [_for_langchain(message) for message in messages]
        held = {"grammar": grammar, "logprobs": True, "top_logprobs": 1} if grammar else {}
        extra_body = {"id_slot": int(is_aside), **held} if self.embedded else {}
        attempts: list[StreamedReply] = []
        retries = Retries(deadline, emit, lambda error: f"{self.name} failed ({self._detail(error)})")

        def attempt() -> None:
            while True:
                attempts.append(StreamedReply())
                chat = self._chat_for(functions)
                is_responses = chat is not self._chat
                parameters = self._parameters(max_tokens, temperature, extra_body, is_responses)
                try:
                    bound = self._with_functions(chat, functions)
                    return self._request(bound, list(prompt), parameters, attempts[-1], deadline, emit)
                except RequestError as error:
                    if error.kind is ErrorKind.BAD_CALL:
                        attempts[-1].pieces.append(error.generated or " ")  # it is paid for
                        prompt[len(messages) :] = self._correction(error, functions)
                    elif error.kind is ErrorKind.RATE_LIMIT and self._default_tokens:
                        # Bedrock holds the whole limit against the minute's quota, which may be smaller.
                        self._default_tokens = max(self._default_tokens // 2, min(self._default_tokens, _AMPLE_TOKENS))
                    if not (change := self._adapt(error, parameters, is_responses)):
                        raise
                    emit(Notice(f"{self.name} {change}."))

        try:
            retries.run(attempt)
        except RequestError as error:
            if functions and error.kind is ErrorKind.REFUSED and re.search("tool|function", error.detail, re.I):
                raise AgentError(f"{self.name} refused the request ({self._detail(error)}). {_NO_CALLS}") from None
            raise self._explain(error, retries.failures) from None
        except DeadlineExceeded:
            raise AgentError(
                f"{self.name} did not finish its reply in the {max(seconds, 0):.0f} s left. Raise --deadline."
            ) from None
        characters = sum(message.characters for message in messages) + sum(len(str(one)) for one in functions)
        reply, last = self._account(attempts, characters), attempts[-1]
        if not functions:
            return reply
        return replace(reply, calls=tuple(last.calls.calls(functions, messages)), provider_fields=last.provider_fields)

    def _chat_for(self, functions: Sequence[Function]) -> BaseChatModel:
        is_needed = self._needs_responses == "always" or (self._needs_responses == "for functions" and functions)
        return self._responses() if self._responses and is_needed else self._chat

    def _with_functions(
        self, chat: BaseChatModel, functions: Sequence[Function]
    ) -> Runnable[LanguageModelInput, AIMessage]:
        try:
            return chat.bind_tools([tool_schema(one) for one in functions]) if functions else chat
        except NotImplementedError:
            raise UsageError(f"{self.name} has no function calling. Use --style code.") from None

    def _parameters(
        self, max_tokens: int | None, temperature: float, extra_body: Mapping[str, Any], is_responses: bool
    ) -> dict[str, Any]:
        wanted = {"temperature": temperature, **({} if is_responses else self._profile.parameters)}
        wanted |= {"extra_body": extra_body} if extra_body else {}
        limit = max_tokens or self._default_tokens
        names = [_RESPONSES_LIMIT] if is_responses else self._profile.limit_parameters
        if limit and (name := next((name for name in names if name not in self._rejected), None)):
            wanted[name] = min(limit, self._most_tokens or limit)
        return {name: value for name, value in wanted.items() if name not in self._rejected}

    def _adapt(self, error: RequestError, sent: Mapping[str, Any], is_responses: bool) -> str:
        """Changes what later requests ask for, and says how. It says nothing if no change would help."""
        limit = next((sent[name] for name in (_RESPONSES_LIMIT, *self._profile.limit_parameters) if name in sent), 0)
        if 0 < error.most_tokens < limit:
            self._most_tokens = error.most_tokens
            return f"writes at most {error.most_tokens:,} tokens. Asking again for no more"
        if error.kind is ErrorKind.PARAMETER:
            self._rejected.add(error.parameter)
            return f"rejects {error.parameter}. Asking again without it"
        if error.kind is ErrorKind.WRONG_API and self._responses and not is_responses:
            self._needs_responses = "always"
            return "needs the Responses API. Asking again through it"
        return ""

    def _correction(self, error: RequestError, functions: Sequence[Function]) -> list[BaseMessage | tuple[str, Any]]:
        """Tells the model of a call that its provider threw away. Asked the same again, it would make the same call."""
        told = f"Nothing ran: your reply was rejected ({self._detail(error)})."
        made = Message("assistant", error.generated.strip() or "(a call that could not be read)")
        advice = Message("user", f"{told} {_CALL_AGAIN if functions else _CALL_NOTHING}")
        return [_for_langchain(made), _for_langchain(advice)]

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
        received, context = Received(), copy_context()
        context.run(RECEIVING.set, received)
        for chunk in read_until(deadline, chat.stream(prompt, **parameters), context):
            if isinstance(chunk, Exception):
                raise classify(chunk, parameters, received, self._profile.key)
            if text := into.add(chunk):
                emit(TextStreamed(text))
        if into.refused:
            raise RequestError(ErrorKind.REFUSED, f"the reply ended with {into.finish_reason}")
        if received.bad_call:
            raise RequestError(ErrorKind.BAD_CALL, f"the reply ended with {received.bad_call}", wait=0)
        if not into.text.strip() and not into.truncated and not into.calls:
            raise RequestError(ErrorKind.TRANSIENT, "the reply was empty", wait=0)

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
            log_probabilities=tuple(attempts[-1].log_probabilities),
        )

    def _explain(self, error: RequestError, failures: int) -> AgentError:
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
            case kind if kind in _AFTER_RETRIES:
                return AgentError(f"{model} failed {failures} times ({detail}). {_AFTER_RETRIES[kind]}")
            case _:
                return AgentError(f"{model} refused the request ({detail}). Reword it, or try another --model.")

    def _detail(self, error: RequestError) -> str:
        return without_key(error.detail, self._profile.key)[:_MAX_DETAIL].rstrip(".")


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


def name_of(chat: Any) -> str:
    """As PROVIDER/NAME, by what it tells LangChain's traces."""
    inner = getattr(chat, "bound", None) or getattr(chat, "runnable", chat)  # after bind() or with_fallbacks()
    if not isinstance(inner, BaseChatModel):
        raise UsageError(f'model= takes "PROVIDER/NAME" or a LangChain chat model, not a {type(chat).__name__}.')
    facts = inner._get_ls_params()
    return f"{facts.get('ls_provider') or 'langchain'}/{facts.get('ls_model_name') or type(inner).__name__}"
