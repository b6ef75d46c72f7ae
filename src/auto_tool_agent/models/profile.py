"""What is known about a model before it is called."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from auto_tool_agent.models.catalog import UNKNOWN_CONTEXT_TOKENS, Usage

SILENCE_SECONDS = 600
"""How long a hosted model may reason in silence before its request counts as lost."""


@dataclass(frozen=True)
class Profile:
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
