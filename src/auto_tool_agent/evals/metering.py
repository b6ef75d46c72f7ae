"""Records each model request of a task as its graders want it, and keeps the task within their limits."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from auto_tool_agent.core.errors import AgentError, GaveUp
from auto_tool_agent.core.events import Event, FromChild, ModelChosen, StepFinished
from auto_tool_agent.evals.tasks import Limits
from auto_tool_agent.models.base import ContextOverflow, Message, Model, Reply

_REPLY_TOKENS = 4096  # some models refuse a larger limit
_CHARACTERS_PER_TOKEN = 3  # few, so that the guess of a request's size errs on the safe side


@dataclass
class MeteredStep:
    step: int
    input_tokens: int
    output_tokens: int
    request_time_ms: float
    timestamp: str
    api_url: str
    model_name: str
    llm_output: str
    sandbox_input: str = ""
    sandbox_output: str = ""
    retries: int = 0


class Meter:
    def __init__(self, limits: Limits | None = None) -> None:
        self.limits, self.system_prompt, self.api_url = limits, "", ""
        self.steps: list[MeteredStep] = []
        self.stopped_by: AgentError | None = None
        """A limit, or the model's failure. A solver goes on past either, with what it has."""

    def around(self, model: Model) -> Model:
        return _Metered(model, self)

    def hear(self, event: Event) -> None:
        match event:
            case FromChild(_, inner):
                self.hear(inner)
            case ModelChosen(_, endpoint):
                self.api_url = endpoint or ""
            case StepFinished(_, reply, cell, observation):
                waiting = (step for step in reversed(self.steps) if not step.sandbox_input and not step.sandbox_output)
                if step := next((step for step in waiting if reply in step.llm_output), None):
                    step.sandbox_input, step.sandbox_output = cell, observation

    def allow(self, messages: Sequence[Message], wanted: int | None) -> int | None:
        """The tokens that the reply may have. It gives up before a request that would pass a limit."""
        if not (limits := self.limits):
            return wanted
        size = sum(len(message.text) for message in messages) // _CHARACTERS_PER_TOKEN
        room = limits.output_tokens - sum(step.output_tokens for step in self.steps)
        sent = sum(step.input_tokens for step in self.steps)
        for is_reached, limit, unit in [
            (len(self.steps) >= limits.steps, limits.steps, "steps"),
            (sent + size > limits.input_tokens, limits.input_tokens, "input tokens"),
            (room <= 0, limits.output_tokens, "output tokens"),
        ]:
            if is_reached:
                flag = f"--max-{unit.replace(' ', '-')}"
                raise GaveUp(f"No solution within the limit of {limit:,} {unit}. Raise it with {flag}.")
        return min(wanted or _REPLY_TOKENS, room)


class _Metered:
    def __init__(self, model: Model, meter: Meter) -> None:
        self._model, self._meter = model, meter
        self.name, self.context_tokens = model.name, model.context_tokens
        self.embedded, self.takes, self.requests = model.embedded, model.takes, model.requests

    def reply(self, messages: Sequence[Message], *, max_tokens: int | None = None, **keywords: Any) -> Reply:
        meter, started, before = self._meter, time.monotonic(), self._model.requests
        meter.system_prompt = meter.system_prompt or "\n".join(one.text for one in messages if one.role == "system")
        try:
            reply = self._model.reply(messages, max_tokens=meter.allow(messages, max_tokens), **keywords)
        except AgentError as error:
            meter.stopped_by = meter.stopped_by if isinstance(error, ContextOverflow) else error
            raise
        finally:
            self.requests = self._model.requests
        meter.steps.append(
            MeteredStep(
                step=len(meter.steps) + 1,
                input_tokens=reply.input_tokens,
                output_tokens=reply.output_tokens,
                request_time_ms=round((time.monotonic() - started) * 1000, 1),
                timestamp=timestamp(),
                api_url=meter.api_url,
                model_name=self.name,
                llm_output=reply.text,
                retries=self.requests - before - 1,
            )
        )
        return reply


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
