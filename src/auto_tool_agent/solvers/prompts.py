"""How candidates are put to a model: to an agent that builds on them, and to a judge where nothing can score them."""

import re
from collections.abc import Sequence

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.prompts import paragraphs, solver_text
from auto_tool_agent.agent.strategies import strategy_for
from auto_tool_agent.agent.strategies.base import Strategy
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Emit, Warned
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.models.base import Message
from auto_tool_agent.solvers.fitness import Score
from auto_tool_agent.solvers.problem import Candidate
from auto_tool_agent.solvers.submission import blocks_of

_ONE_LETTER = 'root ::= "A" | "B"'


def request_for(task: str, parents: Sequence[Candidate], instruction: str, language: str, strategy: Strategy) -> str:
    shown = [_shown(parent, language, strategy) for parent in parents]
    has_marks = bool(shown and blocks_of(shown[0]))
    return paragraphs(task, *shown, instruction, solver_text("marks") * has_marks)


def outcome(score: Score) -> str:
    if score.value is None:
        return "fails."
    return f"scores {score.value:.10g} (higher is better)." if score.measured else "is not measured."


def feedback(score: Score, strategy: Strategy) -> str:
    return clip(score.feedback.strip(), strategy.excerpts.feedback)


def _shown(parent: Candidate, language: str, strategy: Strategy) -> str:
    """A model that replies in one block sees, and so writes, only the part that may change, if that can stand alone."""
    blocks = blocks_of(parent.text)
    is_part = strategy.replies_in_one_block and len(blocks) == 1 and blocks[0].lstrip("\n")[:1].strip()
    text = (blocks[0] if is_part else parent.text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    heading = f"This solution {outcome(parent.score)} {feedback(parent.score, strategy)}".strip()
    return f"{heading}\n{fence}{language}\n{text}\n{fence}"


def judge(model_pool: ModelPool, model: str | None, task: str, emit: Emit, challenger: str, leader: str) -> int:
    """Asks in both orders, since a model favours a place. 1 or -1 if both agree, else 0; -1 if it cannot be asked."""
    opened = model_pool.model(model)
    room = strategy_for(opened, "code").excerpts.rival or opened.context_tokens * 2 // 3

    def ask(first: str, second: str) -> str:
        question = solver_text("judge", task=clip(task, room), first=clip(first, room), second=clip(second, room))
        return choice_in(model_pool.complete([Message("user", question)], model, _ONE_LETTER).text)

    swapped = in_background(ask, leader, challenger)
    try:
        votes = ask(challenger, leader), swapped.result()
    except UsageError:
        raise
    except AgentError as error:
        emit(Warned(f"A candidate could not be judged, so it does not win. {error}"))
        return -1
    return -1 if "" in votes else (votes == ("A", "B")) - (votes == ("B", "A"))


def choice_in(reply: str) -> str:
    """The last A or B that is not an article. Empty if there is none."""
    return "".join(re.findall(r"\bB\b|(?<=[Ss]olution )A\b|\bA\b(?! (?!is\b)[a-z])", reply)[-1:])
