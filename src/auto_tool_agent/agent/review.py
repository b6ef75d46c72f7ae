"""Decides whether a step's answer stands, and when a model that gets nowhere is stopped."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from auto_tool_agent.agent.prose import may_stand
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.agent.step import Step
from auto_tool_agent.agent.workbench import Workbench
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Warned
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.output.wishes import read_wishes
from auto_tool_agent.replay.literals import dates_in
from auto_tool_agent.replay.solution import since_last_start

_SEND_BACKS = 2
_NO_CODE = (
    "Nothing ran: your reply has no ```python block. Get the data with code, and end with final_answer(value). "
    'If the request needs no data, use final_answer("your text").'
)


_RELATIVE_TIME = re.compile(
    r"\b(today|yesterday|tomorrow|now|ago|recent\w*|current\w*|older|newer|overdue|expir\w+|[my]td|to date"
    r"|(last|past|this|next|previous) (\w+ )?(hour|day|week|month|quarter|year)s?)\b",
    re.I,
)


@dataclass(frozen=True)
class Doubt:
    kind: str
    text: str
    remedy: str = ""
    send_backs: int = 1
    is_fault: bool = True
    """Whether an answer that stays so is incomplete. If not, it stands."""


class Review:
    def __init__(self, workshop: Workshop, workbench: Workbench) -> None:
        self._workshop, self._workbench = workshop, workbench
        self._request = workshop.request
        self._wishes = read_wishes(self._request)
        self._counts: Counter[object] = Counter()
        self._stuck: str | None = None

    def judge(self, step: Step) -> Step:
        """The step as it stands: with its answer, or with an observation that says what is wrong."""
        if step.error:
            return self._judge_failure(step)
        if not step.cell:
            return self._judge_prose(step)
        return self._judge_answer(step, step.answer) if step.answer else step

    def stop_if_stuck(self) -> None:
        if self._stuck:
            raise AgentError(self._stuck)

    def _judge_failure(self, step: Step) -> Step:
        times = self._count(("".join(step.cell.split()), step.error))
        if times > _SEND_BACKS:
            self._stuck = (
                f"The model keeps repeating a cell that fails. Try another --model. The error is:\n{step.error}"
            )
        again = "\nThis same cell has failed before. Write it another way." if times > 1 else ""
        return replace(step, observation=step.observation + again)

    def _judge_prose(self, step: Step) -> Step:
        prose = read_reply(step.reply).prose
        if may_stand(self._request, prose):
            return self._judge_answer(step, Answer.of(prose))
        if self._count("no code") > _SEND_BACKS:
            self._stuck = (
                "The model keeps replying with no code, so nothing supports what it says. Try another --model."
            )
        return replace(step, observation=_NO_CODE)

    def _judge_answer(self, step: Step, answer: Answer) -> Step:
        doubts = list(self._doubts(step, answer))
        for doubt in doubts:
            if self._count(doubt.kind) <= doubt.send_backs:
                observation = f"{step.observation}\nThe answer was not accepted. {doubt.text} {doubt.remedy}"
                return replace(step, answer=None, observation=observation.strip())
        for doubt in doubts:
            if doubt.is_fault:
                self._workshop.emit(Warned(doubt.text, incomplete=True))
        return replace(step, answer=answer if self._wishes.unmet(answer) else self._wishes.applied(answer))

    def _doubts(self, step: Step, answer: Answer) -> Iterator[Doubt]:
        if unmet := self._wishes.unmet(answer):
            yield Doubt("wishes", f"It does not have the form that was asked for. {unmet}", send_backs=_SEND_BACKS)
        for shortfall in self._workshop.shortfalls(
            {turn.number: turn.code for turn in since_last_start(self._workbench.turns) if turn.code}
        ):
            yield Doubt(shortfall.remedy, shortfall.text, shortfall.remedy, send_backs=1 if shortfall.remedy else 0)
        if step.cell and _RELATIVE_TIME.search(self._request):
            code = self._workbench.turns[-1].code
            sources = [code, *self._workshop.table.sources_for(code).values()]
            if dates := [date for source in sources for date in dates_in(source, self._request)]:
                remedy = "Compute dates from date.today(), so that it stays right on another day."
                yield Doubt("date", f"The code holds the fixed date {dates[0]}.", remedy, is_fault=False)

    def _count(self, kind: object) -> int:
        self._counts[kind] += 1
        return self._counts[kind]
