"""One agent run: a child on the one loop, with a folder that no other agent sees."""

import tempfile
from contextlib import closing
from pathlib import Path

from auto_tool_agent.agent.briefing import brief
from auto_tool_agent.agent.budget import Budget
from auto_tool_agent.agent.conversation import Conversation
from auto_tool_agent.agent.loop import solve
from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.prompts import FACTS_CHARACTERS
from auto_tool_agent.agent.strategies.small import ONE_BLOCK
from auto_tool_agent.agent.subagent import Role, Subagent
from auto_tool_agent.core.errors import AgentError, GaveUp, NeedsGrant, UsageError
from auto_tool_agent.core.events import Notice, Warned
from auto_tool_agent.models.attachments import check_taken, read_attachments
from auto_tool_agent.models.base import Model
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers import prompts
from auto_tool_agent.solvers.problem import Problem, SolverConfig
from auto_tool_agent.solvers.review import Assignment, CandidateReview
from auto_tool_agent.solvers.selection import Candidate, Pool, ranked
from auto_tool_agent.solvers.submission import SubmissionExecutor
from auto_tool_agent.tools.languages.table import language_called


def attempt(
    model_pool: ModelPool, parent: Runtime, problem: Problem, config: SolverConfig, pool: Pool, assignment: Assignment
) -> Candidate | None:
    """The best that the agent handed in. Its failure ends the contest only if a person must mend the cause."""
    row = language_called(problem.ext, parent.toolchains.languages)
    language, name = row.name if row else "", f"{problem.label} {assignment.agent}".strip()
    with (
        tempfile.TemporaryDirectory(prefix="auto_tool_agent-files-", ignore_cleanup_errors=True) as files,
        closing(
            Subagent(model_pool, parent, Role(name, problem.system_prompt, assignment.model, files=Path(files)))
        ) as child,
    ):
        runtime, model = child.runtime, model_pool.model(assignment.model)
        runtime.request = problem.task
        file = Path(files, assignment.stem + problem.ext)
        submissions = SubmissionExecutor(
            runtime, model, file, language, assignment.parents[0].text if assignment.parents else ""
        )
        review = CandidateReview(assignment, submissions, pool, config, runtime, model, problem.ext)
        conversation = _conversation(problem, assignment, language, model, runtime, parent.options.attach)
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


def _conversation(
    problem: Problem, assignment: Assignment, language: str, model: Model, runtime: Runtime, attach: tuple[Path, ...]
) -> Conversation:
    attachments = read_attachments(attach)
    if model.takes is not None:
        check_taken(attachments, model.name, model.takes)
    file, is_weak = assignment.stem + problem.ext, model.embedded
    start = prompts.first_messages(problem.system_prompt, file, language, bool(assignment.parents), is_weak)
    request = prompts.request_for(problem.task, assignment.parents, assignment.instruction, language, is_weak)
    facts = brief(runtime, aws=False, room=FACTS_CHARACTERS, may_read_aws=False).text
    conversation = Conversation(start, facts, request, model.context_tokens, attachments=attachments)
    conversation.temperature = assignment.temperature
    conversation.grammar = language and ONE_BLOCK.replace("python", language)
    return conversation
