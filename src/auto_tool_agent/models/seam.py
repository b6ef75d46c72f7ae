"""What the loop needs of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Emit
from auto_tool_agent.models.attachments import Attachment


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    text: str
    attachments: Sequence[Attachment] = ()


@dataclass(frozen=True)
class Reply:
    text: str
    truncated: bool
    """The reply stopped at the token limit."""
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    """None when the model's price is unknown."""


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
    ) -> Reply:
        """Streams one reply as `TextStreamed` events, within `seconds`, retries included.

        The embedded model alone is held to the `grammar`.
        """
        ...
