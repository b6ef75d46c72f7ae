"""One agent's attempt: a subagent with a folder of its own, whose submission is scored and may be sent back."""

import contextlib
import math
import tempfile
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from auto_tool_agent.agent.briefing import brief, offer_for
from auto_tool_agent.agent.conversation import Conversation, Step
from auto_tool_agent.agent.loop import solve
from auto_tool_agent.agent.model_pool import Budget, ModelPool
from auto_tool_agent.agent.prompts import FACTS_CHARACTERS, paragraphs, solver_text
from auto_tool_agent.agent.strategies import strategy_for
from auto_tool_agent.agent.strategies.base import Strategy
from auto_tool_agent.agent.subagent import Role, Subagent
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, GaveUp, NeedsGrant, UsageError
from auto_tool_agent.core.events import Notice, Warned
from auto_tool_agent.models.base import check_supported, read_attachments
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers import prompts
from auto_tool_agent.solvers.problem import Candidate, Origin, Pool, Problem, SolverConfig, has_reached, ranked
from auto_tool_agent.solvers.submission import BadEdit, PatchExecutor, SubmissionExecutor
from auto_tool_agent.tools.languages.table import language_called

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
    """Takes the place of the answer checks: what an agent hands in is scored, and may be sent back."""

    def __init__(
        self,
        assignment: Assignment,
        submissions: SubmissionExecutor | PatchExecutor,
        pool: Pool,
        config: SolverConfig,
        strategy: Strategy,
        enough: float | None,
    ) -> None:
        """A candidate that scores less than `enough` is refined."""
        self._enough = -math.inf if enough is None else enough
        self.found: list[Candidate] = []
        self._assignment, self._submissions, self._pool, self._config = assignment, submissions, pool, config
        self._strategy = strategy
        self._parents = assignment.parents
        self._mistakes = 0
        self._stuck = ""

    def judge(self, step: Step) -> Step:
        if step.error:
            return self._mistake(step, step.error) if self._strategy.starts_afresh else step
        if self._submissions.is_still_at_work(step):
            return step
        try:
            if not (text := self._submissions.handed_in(step.answer)):
                return self._mistake(step, self._submissions.if_nothing)
            candidate, is_new = self._enter(text)
        except BadEdit as error:
            return self._mistake(step, str(error))
        if not is_new and self._assignment.must_improve and not has_reached(self._pool.candidates, self._config.target):
            return self._mistake(step, solver_text("unchanged"))
        if not self._wants_refining(candidate):
            return Step(step.reply, "", step.cell, answer=Answer.of(candidate.text))
        if not self._strategy.starts_afresh:  # else it starts from the same parents
            self._parents = (candidate,)
        said = prompts.feedback(candidate.score, self._strategy)
        return self._send_back(step, solver_text("refine", outcome=prompts.outcome(candidate.score), feedback=said))

    def stop_if_stuck(self) -> None:
        if self._stuck:
            raise GaveUp(self._stuck)

    def last_resort(self) -> None:
        """An agent that ran out of steps may have left a file, or definitions."""
        with contextlib.suppress(BadEdit):
            if not self.found and (text := self._submissions.handed_in(None)):
                self._enter(text)

    def _enter(self, text: str) -> tuple[Candidate, bool]:
        text = self._submissions.candidate_from(text, self._parents[0].text if self._parents else None)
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
            else score.value == 0 or score.value < self._enough
        )

    def _mistake(self, step: Step, lesson: str) -> Step:
        self._mistakes += 1
        self._stuck = lesson if self._mistakes > _SEND_BACKS else ""
        return self._send_back(step, lesson)

    def _send_back(self, step: Step, lesson: str) -> Step:
        afresh = self._strategy.starts_afresh
        return replace(step, answer=None, observation=lesson, sent_back=True, starts_afresh=afresh, lesson=lesson)


def attempt(
    model_pool: ModelPool, parent: Runtime, problem: Problem, config: SolverConfig, pool: Pool, assignment: Assignment
) -> Candidate | None:
    """The best that the agent handed in. Its failure ends the contest only if a person must mend the cause."""
    row = language_called(problem.ext, parent.toolchains.languages)
    language, name = row.name if row else "", f"{problem.label} {assignment.agent}".strip()
    repository, parent_text = problem.scorer.repository, "".join(one.text for one in assignment.parents[:1])
    with (
        repository.checkout(parent_text) if repository else nullcontext() as copy,
        tempfile.TemporaryDirectory(prefix="auto_tool_agent-files-", ignore_cleanup_errors=True) as files,
        closing(
            Subagent(
                model_pool, parent, Role(name, problem.system_prompt, assignment.model, files=Path(files), copy=copy)
            )
        ) as subagent,
    ):
        runtime, model = subagent.runtime, model_pool.model(assignment.model)
        strategy, imports = strategy_for(model, "code"), runtime.options.imports
        facts, instruction = (
            brief(problem.intent, None, runtime.interpreter, FACTS_CHARACTERS).text,
            assignment.instruction,
        )
        submissions: SubmissionExecutor | PatchExecutor
        if repository:  # it is asked as `ask --repo` would be, and so replies with cells
            submissions = PatchExecutor(runtime.interpreter, imports, repository)
            opening, grammar = (
                strategy.opening(problem.system_prompt, problem.intent, []),
                strategy.solver_grammar("python"),
            )
            offer = offer_for(
                problem.intent, solver_text("patch"), runtime.forge.sandbox, runtime.forge.functions, True
            )
            facts = paragraphs(strategy.offered(offer, FACTS_CHARACTERS), facts, solver_text("patch"))
            language, instruction = "diff", paragraphs(solver_text("patched") * bool(parent_text), instruction)
        else:
            file = Path(files, assignment.stem + problem.ext)
            submissions = SubmissionExecutor(runtime.interpreter, imports, strategy, file, language, parent_text)
            opening = strategy.solver_opening(problem.system_prompt, file.name, language, bool(assignment.parents))
            grammar = strategy.solver_grammar(language)
        submissions.request, submissions.model = problem.task, model.name
        review = CandidateReview(assignment, submissions, pool, config, strategy, problem.scorer.best_possible)
        attachments = read_attachments(parent.options.attach)
        if model.takes is not None:
            check_supported(attachments, model.name, model.takes)
        conversation = Conversation(
            opening,
            facts,
            prompts.request_for(problem.task, assignment.parents, instruction, language, strategy),
            model.context_tokens,
            attachments=attachments,
        )
        conversation.temperature, conversation.grammar = assignment.temperature, grammar
        try:
            solve(
                conversation,
                model,
                submissions,
                review,
                Budget(model_pool.spending, config.agent_steps, None),
                runtime.emit,
            )
        except (UsageError, NeedsGrant):
            raise
        except GaveUp as error:
            if not review.found and not problem.label:
                cause = str(error).split("\n")[0].replace("--max-steps", "--agent-steps")
                runtime.emit(Notice(f"handed in nothing new. {cause}"))
        except AgentError as error:
            runtime.emit(Warned(str(error)))
    return next(iter(ranked(review.found)), None)
