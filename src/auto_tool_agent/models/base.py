"""The model seam: what the loop needs of a model, and the messages that they exchange."""

import ast
import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Emit
from auto_tool_agent.models.attachments import Attachment


@dataclass(frozen=True)
class Function:
    """What a model may call through its provider's function calling."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema."""


@dataclass(frozen=True)
class FunctionCall:
    id: str
    name: str
    arguments: Mapping[str, Any]
    fault: str = ""
    """Why the arguments could not be read, as the end of a sentence about them."""


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    attachments: Sequence[Attachment] = ()
    calls: Sequence[FunctionCall] = ()
    provider_fields: Mapping[str, Any] = field(default_factory=dict)
    call_id: str = ""
    """The call to which a tool message replies."""

    @property
    def characters(self) -> int:
        return len(self.text) + sum(len(call.name) + len(str(call.arguments)) for call in self.calls)


@dataclass(frozen=True)
class Reply:
    text: str
    truncated: bool
    """The reply stopped at the token limit."""
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    """None when the model's price is unknown."""
    calls: Sequence[FunctionCall] = ()
    provider_fields: Mapping[str, Any] = field(default_factory=dict)
    """Signed reasoning, which must go back with the calls as it came."""


class ContextOverflow(AgentError):
    """The messages do not fit the model's context."""


class Model(Protocol):
    name: str
    """As shown to the user: PROVIDER/NAME."""
    context_tokens: int
    embedded: bool
    """The small model that this product runs, in this process or behind `model serve`."""
    takes: frozenset[str] | None
    """The kinds of attachment that it reads; None if they are not known."""
    requests: int
    """Requests sent so far, retries and failures included."""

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
        """Streams one reply as `TextStreamed` events, within `seconds`, retries included.

        The embedded model alone is held to the `grammar`.
        """
        ...


def read_call(name: str, arguments: str, call_id: str = "") -> FunctionCall:
    try:
        value = _parsed(arguments.strip() or "{}")
        value = _parsed(value) if isinstance(value, str) else value  # some models encode twice
        # What goes back to the provider must be strict JSON in UTF-8.
        value = json.loads(json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace"))
    except (ValueError, TypeError, RecursionError) as error:
        return FunctionCall(call_id, name, {}, fault=f"are not valid JSON ({error})")
    if value is not None and not isinstance(value, dict):
        return FunctionCall(call_id, name, {}, fault="are not a JSON object")
    return FunctionCall(call_id, name, value or {})


def _parsed(text: str) -> Any:
    """Allows raw line ends in a string, and Python's spelling: single quotes, True, a trailing comma."""
    try:
        return json.loads(text, strict=False)
    except ValueError as error:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(text)
        except (SyntaxError, ValueError, MemoryError):
            raise error from None
