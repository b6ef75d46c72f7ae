"""The strategy seam: a model's prompt, its grammar, what it sees after a mistake, and whether attempts must agree."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from auto_tool_agent.agent.briefing import Briefing, Offer
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.models.base import Message, Reply

Ask = Callable[[list[Message], str], str]
"""Gives the model's reply to some messages, under a grammar."""


@dataclass(frozen=True)
class Excerpts:
    """How many characters of each a solver's model is shown."""

    feedback: int
    changes: int
    rival: int | None
    """None is as much as its context holds."""


class Shorthand(Protocol):
    """A form for the first reply that is easier to get right than a cell."""

    @property
    def opening(self) -> list[Message]: ...
    @property
    def facts(self) -> str: ...
    @property
    def grammar(self) -> str: ...
    @property
    def assumption(self) -> str:
        """What its cell takes for granted about the data, of which the user is warned."""
        ...

    def expand(self, reply: Reply) -> str | None:
        """The reply with the cell that it stands for. None if it does not fit the request."""
        ...


class Strategy(Protocol):
    calls_functions: bool
    """Whether it acts through function calls, in place of code blocks."""
    replies_in_one_block: bool
    """Whether a grammar holds it to one code block, so that it hands in a solution as that block."""
    sees_last_results: bool
    """Whether it is shown the results of the turn before."""
    starts_afresh: bool
    """Whether, after a mistake, it is shown the lesson alone and none of its earlier steps."""
    needs_agreement: bool
    """Whether an answer that follows a mistake stands only if a second attempt gives the same."""
    looks_again: bool
    """Whether an answer of no rows, or of all of them, is questioned though nothing else speaks against it."""
    needs_a_precedent: bool
    """Whether it cannot judge if a tool fits, so that a call must be found for it."""
    excerpts: Excerpts

    def opening(self, system_prompt: str, intent: Intent, kinds: list[str]) -> list[Message]:
        """The messages before the request. `kinds` are those of the briefing's sources."""
        ...

    def choose_sources(self, intent: Intent, briefing: Briefing, ask: Ask, lesson: str = "") -> Briefing:
        """The briefing to go on with: at first, or after the mistake that `lesson` names."""
        ...

    def shorthand(self, system_prompt: str, intent: Intent, briefing: Briefing) -> Shorthand | None: ...

    def distrusts_code(self, intent: Intent, briefing: Briefing) -> bool:
        """Whether its code for such a request is wrong so often that even a first attempt needs a second to agree."""
        ...

    def facts(self, briefing: Briefing) -> str:
        """What it is told of the data."""
        ...

    def offered(self, offer: Offer, room: int) -> str:
        """What it is told of tools and of writing files."""
        ...

    def grammar(self, intent: Intent, briefing: Briefing, has_tools: bool) -> str:
        """The form that its reply is held to. Empty leaves it free."""
        ...

    def room_for_output(self, context_tokens: int) -> int:
        """How many characters a cell may print and have shown whole."""
        ...

    def solver_opening(self, system_prompt: str, file: str, language: str, has_parent: bool) -> list[Message]:
        """The messages before a solver's task. `language` is empty for prose."""
        ...

    def solver_grammar(self, language: str) -> str: ...

    def mending_opening(self, system_prompt: str, wants_a_test: bool) -> list[Message]:
        """The messages before it is asked for a test that shows a tool's fault, or else for the mended tool."""
        ...
