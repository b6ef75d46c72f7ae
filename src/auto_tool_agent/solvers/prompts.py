"""How candidates and their scores are put to the solvers' agents."""

import re
from collections.abc import Sequence

from auto_tool_agent.agent.prompts import paragraphs, say
from auto_tool_agent.agent.strategies.base import Strategy
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.solvers.edits import blocks_of
from auto_tool_agent.solvers.fitness import Score
from auto_tool_agent.solvers.selection import Candidate


def request_for(task: str, parents: Sequence[Candidate], instruction: str, language: str, strategy: Strategy) -> str:
    shown = [_shown(parent, language, strategy) for parent in parents]
    has_marks = bool(shown and blocks_of(shown[0]))
    return paragraphs(task, *shown, instruction, say("marks") * has_marks)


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
