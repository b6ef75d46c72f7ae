"""A step: one reply and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.models.seam import Message


@dataclass(frozen=True)
class Step:
    reply: str
    observation: str
    cell: str = ""
    error: str | None = None
    wrote_tool: bool = False
    wrote_files: bool = False
    answer: Answer | None = None
    sent_back: bool = False
    starts_afresh: bool = False
    """The model is next shown none of its earlier steps."""
    lesson: str = ""
    """The step's mistake, without its code."""
    made: Message | None = None
    """The reply as its provider must see it again, if it made function calls."""
    results: Sequence[str | None] = ()
    """What each of those calls is told. None stands for the observation."""

    @property
    def replies(self) -> list[str]:
        return [self.observation if result is None else result for result in self.results or [None]]

    @property
    def shown(self) -> str:
        return "\n".join(self.replies)

    @property
    def ends_iteration(self) -> bool:
        return self.error is not None or (self.wrote_tool and not self.sent_back)


class Reviewer(Protocol):
    """Decides whether a step ends the loop: the answer checks, or a solver's scoring."""

    def judge(self, step: Step) -> Step: ...
    def stop_if_stuck(self) -> None: ...
    def last_resort(self) -> Step | None: ...
