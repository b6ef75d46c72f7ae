"""Takes the place of the answer checks: what an agent hands in is scored, and may be sent back."""

import contextlib
from dataclasses import dataclass, replace

from auto_tool_agent.agent.conversation import Step
from auto_tool_agent.agent.prompts import say
from auto_tool_agent.agent.strategies.base import Strategy
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.solvers import prompts
from auto_tool_agent.solvers.edits import BadEdit, child_of
from auto_tool_agent.solvers.problem import SolverConfig
from auto_tool_agent.solvers.selection import Candidate, Origin, Pool, has_reached
from auto_tool_agent.solvers.submission import SubmissionExecutor

_SEND_BACKS = 2


@dataclass(frozen=True)
class Assignment:
    """One agent run."""

    agent: str
    stem: str = "solution"
    """The name under which it may save its candidate, without the ending."""
    model: str | None = None
    temperature: float = 0.0
    generation: int = 0
    parents: tuple[Candidate, ...] = ()
    """Edits are made to the first."""
    instruction: str = ""
    must_improve: bool = False
    """A duplicate is sent back, and one that does not beat its first parent is refined."""


class CandidateReview:
    def __init__(
        self,
        assignment: Assignment,
        submissions: SubmissionExecutor,
        pool: Pool,
        config: SolverConfig,
        strategy: Strategy,
        ext: str,
    ) -> None:
        self.found: list[Candidate] = []
        self._assignment, self._submissions, self._pool, self._config = assignment, submissions, pool, config
        self._strategy, self._ext = strategy, ext
        self._parents = assignment.parents
        self._mistakes = 0
        self._stuck = ""

    def judge(self, step: Step) -> Step:
        if step.error:
            return self._mistake(step, step.error) if self._strategy.starts_afresh else step
        if step.cell and not step.answer:
            return step
        if not (text := self._submissions.handed_in(step.answer)):
            return self._mistake(step, say("nothing", file=self._assignment.stem + self._ext))
        try:
            candidate, is_new = self._enter(text)
        except BadEdit as error:
            return self._mistake(step, str(error))
        if not is_new and self._assignment.must_improve and not has_reached(self._pool.candidates, self._config.target):
            return self._mistake(step, say("unchanged"))
        if not self._wants_refining(candidate):
            return Step(step.reply, "", step.cell, answer=Answer.of(candidate.text))
        if not self._strategy.starts_afresh:  # else it starts from the same parents
            self._parents = (candidate,)
        said = prompts.feedback(candidate.score, self._strategy)
        return self._send_back(step, say("refine", outcome=prompts.outcome(candidate.score), feedback=said))

    def stop_if_stuck(self) -> None:
        if self._stuck:
            raise GaveUp(self._stuck)

    def last_resort(self) -> None:
        """An agent that ran out of steps may have left a file, or definitions."""
        if not self.found and (text := self._submissions.handed_in(None)):
            with contextlib.suppress(BadEdit):
                self._enter(text)

    def _enter(self, text: str) -> tuple[Candidate, bool]:
        text = child_of(self._parents[0].text, text) if self._parents else text
        self._submissions.admit(text, self._ext)
        parents = tuple(parent.id for parent in self._parents)
        origin = Origin(self._assignment.agent, self._assignment.generation, parents, self._submissions.model)
        candidate, is_new = self._pool.add(text, origin)
        if is_new or not self._assignment.must_improve:
            self.found.append(candidate)
        return candidate, is_new

    def _wants_refining(self, candidate: Candidate) -> bool:
        assignment, score = self._assignment, candidate.score
        if len(self.found) > self._config.refinements or has_reached(self._pool.candidates, self._config.target):
            return False
        if score.value is None or not score.measured:
            return score.value is None
        return (
            score.value <= assignment.parents[0].worth
            if assignment.must_improve and assignment.parents
            else score.value == 0
        )

    def _mistake(self, step: Step, lesson: str) -> Step:
        self._mistakes += 1
        self._stuck = lesson if self._mistakes > _SEND_BACKS else ""
        return self._send_back(step, lesson)

    def _send_back(self, step: Step, lesson: str) -> Step:
        afresh = self._strategy.starts_afresh
        return replace(step, answer=None, observation=lesson, sent_back=True, starts_afresh=afresh, lesson=lesson)
