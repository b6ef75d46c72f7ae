"""One agent run: a subagent on the one loop, with a folder that no other agent sees."""

import tempfile
from contextlib import closing
from pathlib import Path

from auto_tool_agent.agent.briefing import brief
from auto_tool_agent.agent.budget import Budget
from auto_tool_agent.agent.conversation import Conversation
from auto_tool_agent.agent.loop import solve
from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.prompts import FACTS_CHARACTERS
from auto_tool_agent.agent.strategies import strategy_for
from auto_tool_agent.agent.subagent import Role, Subagent
from auto_tool_agent.core.errors import AgentError, GaveUp, NeedsGrant, UsageError
from auto_tool_agent.core.events import Notice, Warned
from auto_tool_agent.models.attachments import check_supported, read_attachments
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
        ) as subagent,
    ):
        runtime, model = subagent.runtime, model_pool.model(assignment.model)
        strategy, imports = strategy_for(model, "code"), runtime.options.imports
        file, parent_text = Path(files, assignment.stem + problem.ext), "".join(p.text for p in assignment.parents[:1])
        submissions = SubmissionExecutor(runtime.interpreter, imports, strategy, file, language, parent_text)
        submissions.request, submissions.model = problem.task, model.name
        review = CandidateReview(assignment, submissions, pool, config, strategy, problem.ext)
        attachments = read_attachments(parent.options.attach)
        if model.takes is not None:
            check_supported(attachments, model.name, model.takes)
        conversation = Conversation(
            strategy.solver_opening(problem.system_prompt, file.name, language, bool(assignment.parents)),
            brief(problem.intent, None, runtime.interpreter, FACTS_CHARACTERS).text,
            prompts.request_for(problem.task, assignment.parents, assignment.instruction, language, strategy),
            model.context_tokens,
            attachments=attachments,
        )
        conversation.temperature, conversation.grammar = assignment.temperature, strategy.solver_grammar(language)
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
