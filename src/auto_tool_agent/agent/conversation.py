"""The messages that the model sees, kept within its context."""

from collections.abc import Iterator
from dataclasses import replace

from auto_tool_agent.agent.step import Step
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.models.seam import Message

# Low, since code and identifiers take more tokens than prose. A quarter of the context is left for the reply.
_CHARACTERS_PER_TOKEN = 3
_ROOM_FOR_MESSAGES = 0.75
_SHORT_CHARACTERS = 300


class Conversation:
    def __init__(self, system: str, facts: str, request: str, context_tokens: int) -> None:
        self.request = request
        self.steps: list[Step] = []
        self._system, self._facts = system, facts
        self._room = int(context_tokens * _ROOM_FOR_MESSAGES * _CHARACTERS_PER_TOKEN)

    @property
    def last_error(self) -> str | None:
        return next((step.error for step in reversed(self.steps) if step.error), None)

    def tell(self, news: str) -> None:
        """Adds to the last observation."""
        if news and self.steps:
            self.steps[-1] = replace(self.steps[-1], observation=f"{self.steps[-1].observation}\n{news}")

    def messages(self) -> list[Message]:
        """The fullest form that fits, or else the shortest."""
        for form in self._forms():
            if _size(form) <= self._room:
                break
        return form

    def shrink(self) -> None:
        """After the model has refused the messages as too long: makes them smaller, or ends the run."""
        refused = _size(self.messages())
        self._room = refused * 2 // 3
        if _size(self.messages()) >= refused:
            raise AgentError(
                "The request is too long for the model's context, even with all else shortened. "
                "Shorten it, name a file in place of pasted data, or choose a larger --model."
            )

    def _forms(self) -> Iterator[list[Message]]:
        """Ever shorter: old steps are cut short, then left out, and at last the newest step and the facts too."""
        steps, count = list(self.steps), len(self.steps)
        yield self._render(self._facts, steps)
        for index in range(count - 1):
            steps[index] = _shortened(steps[index])
            yield self._render(self._facts, steps)
        for dropped in range(1, count):
            yield self._render(self._facts, steps[dropped:])
        newest = [_shortened(step) for step in steps[-1:]]
        yield self._render(self._facts, newest)
        yield self._render("", newest)

    def _render(self, facts: str, steps: list[Step]) -> list[Message]:
        dropped = len(self.steps) - len(steps)
        note = f"({dropped} earlier steps are not shown.)" if dropped else ""
        opening = "\n\n".join(filter(None, [facts, f"Request: {self.request}", note]))
        messages = [Message("system", self._system), Message("user", opening)]
        for step in steps:
            messages += [Message("assistant", step.reply or "(nothing)"), Message("user", step.observation)]
        return messages


def _shortened(step: Step) -> Step:
    return replace(
        step, reply=clip(step.reply, _SHORT_CHARACTERS), observation=clip(step.observation, _SHORT_CHARACTERS)
    )


def _size(messages: list[Message]) -> int:
    return sum(len(message.text) for message in messages)
