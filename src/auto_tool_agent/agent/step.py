"""A step: one reply and what came of it."""

from dataclasses import dataclass

from auto_tool_agent.core.answer import Answer


@dataclass(frozen=True)
class Step:
    reply: str
    observation: str
    cell: str = ""
    error: str | None = None
    wrote_tool: bool = False
    answer: Answer | None = None

    @property
    def ends_iteration(self) -> bool:
        return self.wrote_tool or self.error is not None
