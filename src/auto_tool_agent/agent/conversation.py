"""The steps so far, and the messages that the model sees of them, kept within its context."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.models.base import Attachment, Function, Message, Reply

# Low, since code and identifiers take more tokens than prose. A quarter of the context is left for the reply.
_CHARACTERS_PER_TOKEN = 3
_ROOM_FOR_MESSAGES = 0.75
_SHORT_CHARACTERS, _LESSON_CHARACTERS, _LESSONS = 300, 500, 1
_WARMER, _WARMEST, _FOR_ANOTHER_WAY = 0.3, 0.6, 0.7


@dataclass(frozen=True)
class Step:
    reply: str
    observation: str
    cell: str = ""
    error: str | None = None
    gave_up: bool = False
    """Its error is the reason, and ends the run."""
    wrote_tool: bool = False
    wrote_files: bool = False
    answer: Answer | None = None
    sent_back: bool = False
    is_disputed: bool = False
    """Its answer is given, as an incomplete one, though a fault of its code stays or another attempt disagrees."""
    starts_afresh: bool = False
    """The model is next shown none of its earlier steps."""
    wants_another_way: bool = False
    """Whether the next attempt is to check this one, and so must not repeat it."""
    lesson: str = ""
    """The step's mistake, without its code."""
    doubts_the_source: bool = False
    """Whether that mistake may come of reading the wrong data, and not of the code alone."""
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


class Conversation:
    def __init__(
        self,
        start: Sequence[Message],
        facts: str,
        request: str,
        context_tokens: int,
        earlier: Sequence[Sequence[Message]] = (),
        attachments: Sequence[Attachment] = (),
    ) -> None:
        """`start` is the same for many requests, so that a prompt cache holds it. `earlier` holds past turns."""
        self.request = request
        self._earlier = earlier
        self.last_error: str | None = None
        self.temperature, self.grammar = 0.0, ""
        self.functions: Sequence[Function] = ()
        self.start, self.facts, self._attachments = start, facts, attachments
        self.before_a_fresh_start: Callable[[str], None] = lambda _lesson: None
        """May change the start, the facts and the grammar."""
        self.after_the_first_step: Callable[[], None] | None = None
        """Takes back what was offered for that step alone."""
        self.expand: Callable[[Reply], str | None] | None = None
        """Gives the reply that one in shorthand stands for, in the first step."""
        self._steps: list[Step] = []
        self._lessons: list[str] = []
        self._room = int(context_tokens * _ROOM_FOR_MESSAGES * _CHARACTERS_PER_TOKEN)

    def add(self, step: Step, news: str) -> None:
        """A model repeats the failed code that it is shown, so a fresh start names only the mistake."""
        self.last_error = step.error or self.last_error
        take_back, self.after_the_first_step, self.expand = self.after_the_first_step, None, None
        if take_back and not (step.starts_afresh and step.doubts_the_source):
            take_back()
        if not step.starts_afresh:
            self._steps.append(replace(step, observation=f"{step.observation}\n{news}".strip()))
            return
        self._steps, self.temperature = [], min(self.temperature + _WARMER, _WARMEST)
        self.temperature = _FOR_ANOTHER_WAY if step.wants_another_way else self.temperature
        if step.doubts_the_source:
            self.before_a_fresh_start(clip(step.lesson, _SHORT_CHARACTERS))
        lessons = [*self._lessons, clip(step.lesson, _LESSON_CHARACTERS), news]
        self._lessons = list(dict.fromkeys(filter(None, lessons)))[-_LESSONS:]

    def read(self, reply: Reply) -> str | None:
        """The reply in full. None for shorthand that does not fit, after which a whole cell is asked for."""
        full = self.expand(reply) if self.expand else reply.text
        if full is None and self.after_the_first_step:
            self.after_the_first_step()
            self.after_the_first_step = self.expand = None
        return full

    def messages(self) -> list[Message]:
        """The fullest form that fits, or else the shortest."""
        for form in self._forms():
            if self._size(form) <= self._room:
                break
        return form

    def shrink(self) -> None:
        """After the model has refused the messages as too long: makes them smaller, or ends the run."""
        refused = self._size(self.messages())
        self._room = refused * 2 // 3
        if self._size(self.messages()) >= refused:
            raise AgentError(
                "The request is too long for the model's context, even with all else shortened. "
                "Shorten it, name a file in place of pasted data, or choose a larger --model."
            )

    def _size(self, messages: list[Message]) -> int:
        return sum(message.characters for message in messages) + sum(len(str(one)) for one in self.functions)

    def _forms(self) -> Iterator[list[Message]]:
        """Ever shorter: earlier requests go, old steps are cut and left out, and at last the newest and the facts."""
        steps, count = list(self._steps), len(self._steps)
        for dropped in range(len(self._earlier)):
            yield self._render(self.facts, steps, [message for one in self._earlier[dropped:] for message in one])
        yield self._render(self.facts, steps)
        for index in range(count - 1):
            steps[index] = _shortened(steps[index])
            yield self._render(self.facts, steps)
        for dropped in range(1, count):
            yield self._render(self.facts, steps[dropped:])
        newest = [_shortened(step) for step in steps[-1:]]
        yield self._render(self.facts, newest)
        yield self._render("", newest)

    def _render(self, facts: str, steps: list[Step], earlier: Sequence[Message] = ()) -> list[Message]:
        dropped = len(self._steps) - len(steps)
        note = f"({dropped} earlier steps are not shown.)" if dropped else ""
        lessons = "\n".join(f"Avoid the mistake of an earlier try: {lesson}" for lesson in self._lessons)
        opening = "\n\n".join(filter(None, [facts, f"Request: {self.request}", lessons, note]))
        messages = [*self.start, *_alternating([*earlier, Message("user", opening, self._attachments)])]
        return messages + [message for step in steps for message in _messages_of(step)]


def _alternating(messages: Sequence[Message]) -> Iterator[Message]:
    """Some providers refuse two messages of one role in a row."""
    for _, group in itertools.groupby(messages, lambda message: message.role):
        same = list(group)
        yield replace(same[-1], text="\n\n".join(message.text for message in same))


def _messages_of(step: Step) -> list[Message]:
    """Calls and their replies are shown or left out together, since providers refuse either alone."""
    if not step.made:
        return [Message("assistant", step.reply or "(nothing)"), Message("user", step.observation)]
    pairs = zip(step.made.calls, step.replies, strict=True)
    return [step.made, *(Message("tool", text, call_id=call.id) for call, text in pairs)]


def _shortened(step: Step) -> Step:
    if made := step.made:
        calls = [replace(call, arguments={k: _short(v) for k, v in call.arguments.items()}) for call in made.calls]
        made = replace(made, text=_short(made.text), calls=calls)
    less = replace(step, observation=_short(step.observation), results=[*map(_short, step.results)])
    return replace(less, reply=_short(step.reply), made=made)


def _short(value: Any) -> Any:
    return clip(str(value), _SHORT_CHARACTERS) if len(str(value)) > _SHORT_CHARACTERS else value
