"""One agent run: a child on the one loop, with a folder that no other agent sees."""

import tempfile
from contextlib import closing
from pathlib import Path

from auto_tool_agent.agent.briefing import brief
from auto_tool_agent.agent.budget import Budget
from auto_tool_agent.agent.child import Child, Role
from auto_tool_agent.agent.conversation import Conversation
from auto_tool_agent.agent.grammar import ONE_BLOCK
from auto_tool_agent.agent.loop import solve
from auto_tool_agent.agent.prompts import FACTS_CHARACTERS
from auto_tool_agent.agent.team import Team
from auto_tool_agent.core.errors import AgentError, GaveUp, NeedsGrant, UsageError
from auto_tool_agent.core.events import Notice, Warned
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.models.attachments import check_taken, read_attachments
from auto_tool_agent.models.seam import Model
from auto_tool_agent.solvers import prompts
from auto_tool_agent.solvers.examiner import Examiner, Order
from auto_tool_agent.solvers.handing_in import Desk
from auto_tool_agent.solvers.pool import Pool
from auto_tool_agent.solvers.problem import Effort, Problem
from auto_tool_agent.solvers.selection import Candidate, ranked
from auto_tool_agent.tools.languages.table import language_called


def attempt(
    team: Team, parent: Workshop, problem: Problem, effort: Effort, pool: Pool, order: Order
) -> Candidate | None:
    """The best that the agent handed in. Its failure ends the contest only if a person must mend the cause."""
    row = language_called(problem.ext, parent.toolchains.languages)
    language, name = row.name if row else "", f"{problem.label} {order.agent}".strip()
    with (
        tempfile.TemporaryDirectory(prefix="auto_tool_agent-files-", ignore_cleanup_errors=True) as files,
        closing(Child(team, parent, Role(name, problem.advice, order.model, files=Path(files)))) as child,
    ):
        workshop, model = child.workshop, team.model(order.model)
        workshop.request = problem.task
        file = Path(files, order.stem + problem.ext)
        desk = Desk(workshop, model, file, language, order.parents[0].text if order.parents else "")
        examiner = Examiner(order, desk, pool, effort, workshop, model, problem.ext)
        conversation = _conversation(problem, order, language, model, workshop, parent.settings.attach)
        try:
            solve(conversation, model, desk, examiner, Budget(team.spending, effort.agent_steps, None), workshop.emit)
        except (UsageError, NeedsGrant):
            raise
        except GaveUp as error:
            if not examiner.found and not problem.label:
                cause = str(error).split("\n")[0].replace("--max-steps", "--agent-steps")
                workshop.emit(Notice(f"handed in nothing new. {cause}"))
        except AgentError as error:
            workshop.emit(Warned(str(error)))
    return next(iter(ranked(examiner.found)), None)


def _conversation(
    problem: Problem, order: Order, language: str, model: Model, workshop: Workshop, attach: tuple[Path, ...]
) -> Conversation:
    attachments = read_attachments(attach)
    if model.takes is not None:
        check_taken(attachments, model.name, model.takes)
    file, is_weak = order.stem + problem.ext, model.embedded
    start = prompts.first_messages(problem.advice, file, language, bool(order.parents), is_weak)
    request = prompts.request_for(problem.task, order.parents, order.wish, language, is_weak)
    facts = brief(workshop, aws=False, room=FACTS_CHARACTERS, may_read_aws=False).text
    conversation = Conversation(start, facts, request, model.context_tokens, attachments=attachments)
    conversation.temperature = order.temperature
    conversation.grammar = language and ONE_BLOCK.replace("python", language)
    return conversation
