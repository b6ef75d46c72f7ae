"""A subagent: a caller of the one loop that works for another agent, with that agent's rights."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from auto_tool_agent.agent.code_agent import CodeAgent
from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.transcript import Transcript
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import CallMade, Event, FromChild, Notice, Progress, Warned
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.runtime.runtime import Runtime

MAX_DEPTH = 2


@dataclass(frozen=True)
class Role:
    name: str
    """Marks its events."""
    system_prompt: str
    """The text of its system prompt."""
    model: str | None = None
    """None is the run's own."""
    max_steps: int | None = None
    """For each task. None is its parent's limit."""
    files: Path | None = None
    """Its `FILES`; None shares its parent's. Never inside a folder that a jail can write: it could plant a link."""
    copy: Path | None = None
    """A copy of the repository of `--repo`, in which it works in place of its parent's."""


class Subagent:
    """Several may work at once, each in a thread. One that is not closed is closed when the run ends."""

    def __init__(self, model_pool: ModelPool, parent: Runtime, role: Role) -> None:
        if parent.depth >= MAX_DEPTH:
            raise AgentError(f"Sub-assistants go only {MAX_DEPTH} deep. Do this task yourself.")
        self._model_pool, self._parent, self.name = model_pool, parent, role.name
        model_pool.choice(role.model)  # so that a wrong name starts no jail
        model_pool.has_worked_for_a_cell, self._transcript = True, Transcript()
        self._exits = ExitStack()
        self.runtime = self._exits.enter_context(
            closing(parent.for_subagent(role.max_steps, role.files, self._emit, role.copy))
        )
        model_pool.close_at_end(self._exits)
        self._agent, self._system_prompt = CodeAgent(model_pool, self.runtime, role.model), role.system_prompt
        self._tasks: list[Intent] = []

    def answer(self, task: str) -> Answer:
        """A further task finds the variables, tools and conversation of those before it. One task at a time."""
        self._tasks.append(intent := Intent(task))
        self.runtime.start_task(self._tasks)
        answer = None
        try:
            answer = self._agent.solve(intent, self._system_prompt, earlier=self._transcript.messages).answer
        finally:
            self._transcript.end_turn(task, answer)
        return answer

    def close(self) -> None:
        self._model_pool.close_now(self._exits)

    def _emit(self, event: Event) -> None:
        """A warning becomes the parent's own, so an incomplete answer makes the run's incomplete."""
        self._model_pool.stop_if_ended()
        self._transcript.listen(event)
        match event:
            case Warned(text) | Notice(text):
                event = replace(event, text=f"{self.name}: {text}")
            case FromChild(name, inner):
                event = FromChild(f"{self.name} > {name}", inner)
            case _ if not isinstance(event, CallMade | Progress):
                event = FromChild(self.name, event)
        self._parent.emit(event)
