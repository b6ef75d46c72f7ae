"""Decides whether a step's answer stands, and when a model that gets nowhere is stopped."""

from collections import Counter
from dataclasses import replace

from auto_tool_agent.agent.prose import may_stand
from auto_tool_agent.agent.reply import read_reply
from auto_tool_agent.agent.step import Step
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Emit, Warned
from auto_tool_agent.output.wishes import read_wishes

_SEND_BACKS = 2
_NO_CODE = (
    "Nothing ran: your reply has no ```python block. Get the data with code, and end with final_answer(value). "
    'If the request needs no data, use final_answer("your text").'
)


class Review:
    def __init__(self, request: str, emit: Emit) -> None:
        self._request, self._emit = request, emit
        self._wishes = read_wishes(request)
        self._counts: Counter[object] = Counter()
        self._stuck: str | None = None
        self.incomplete = False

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
        if unmet := self._wishes.unmet(answer):
            if self._count("wishes") <= _SEND_BACKS:
                return replace(
                    step, answer=None, observation=f"{step.observation}\nThe answer was not accepted. {unmet}".strip()
                )
            self.incomplete = True
            self._emit(Warned(f"The answer does not have the form that was asked for. {unmet}"))
            return replace(step, answer=answer)
        return replace(step, answer=self._wishes.applied(answer))

    def _count(self, kind: object) -> int:
        self._counts[kind] += 1
        return self._counts[kind]
