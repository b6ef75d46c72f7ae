"""A child agent: a caller of the one loop that works for another agent, with that agent's rights."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from auto_tool_agent.agent.asking import Asker
from auto_tool_agent.agent.team import Team
from auto_tool_agent.agent.transcript import Transcript
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import CallMade, Event, FromChild, Notice, Progress, Warned
from auto_tool_agent.core.regions import regions_named
from auto_tool_agent.forge.workshop import Workshop

MAX_DEPTH = 2


@dataclass(frozen=True)
class Role:
    name: str
    """Marks its events."""
    advice: str
    """The text of its system prompt."""
    model: str | None = None
    """None is the run's own."""
    max_steps: int | None = None
    """For each task. None is its parent's limit."""
    files: Path | None = None
    """Its `FILES`; None shares its parent's. Never inside a folder that a jail can write: it could plant a link."""


class Child:
    """Several may work at once, each in a thread. One that is not closed is closed when the run ends."""

    def __init__(self, team: Team, parent: Workshop, role: Role) -> None:
        if parent.depth >= MAX_DEPTH:
            raise AgentError(f"Sub-assistants go only {MAX_DEPTH} deep. Do this task yourself.")
        self._team, self._parent, self.name = team, parent, role.name
        team.choice(role.model)  # so that a wrong name starts no jail
        parent.called_a_model, self._transcript = True, Transcript()
        steps = role.max_steps or parent.settings.max_steps
        settings = replace(parent.settings, attach=(), output=None, schema=None, max_steps=steps)
        with ExitStack() as exits:
            self.workshop = exits.enter_context(closing(parent.for_child(settings, role.files, self._emit)))
            team.equip(team, self.workshop, exits)
            self._exits = exits.pop_all()
        team.close_at_end(self._exits)
        self._asker = Asker(team, self.workshop, role.advice, role.model)
        self._regions: tuple[str, ...] = ()

    def answer(self, task: str) -> Answer:
        """A further task finds the variables, tools and conversation of those before it. One task at a time."""
        self._regions = regions_named(task) or self._regions
        self.workshop.start_task(self._regions)
        answer = None
        try:
            answer = self._asker.solve(task, earlier=self._transcript.said).answer
        finally:
            self._transcript.end_turn(task, answer)
        return answer

    def close(self) -> None:
        self._team.close_now(self._exits)

    def _emit(self, event: Event) -> None:
        """A warning becomes the parent's own, so an incomplete answer makes the run's incomplete."""
        self._team.stop_if_ended()
        self._transcript.listen(event)
        match event:
            case Warned(text) | Notice(text):
                event = replace(event, text=f"{self.name}: {text}")
            case FromChild(name, inner):
                event = FromChild(f"{self.name} > {name}", inner)
            case _ if not isinstance(event, CallMade | Progress):
                event = FromChild(self.name, event)
        self._parent.emit(event)
