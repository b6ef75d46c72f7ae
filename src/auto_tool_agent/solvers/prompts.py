"""What the solvers' agents are told."""

import re
import string
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from auto_tool_agent.agent.strategies.examples import example_for
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.models.base import Message
from auto_tool_agent.solvers.edits import blocks_of
from auto_tool_agent.solvers.fitness import Score
from auto_tool_agent.solvers.selection import Candidate

_FEEDBACK_CHARACTERS, _WEAK_FEEDBACK_CHARACTERS = 2000, 300


def say(name: str, /, **values: str) -> str:
    """A missing value raises."""
    return string.Template(_templates()[name]).substitute(values).strip()


def first_messages(system_prompt: str, file: str, language: str, has_parent: bool, is_weak: bool) -> list[Message]:
    """`language` is empty for prose."""
    if not is_weak:
        form = say("system", file=file, shortcut=f" {say('shortcut')}" * (language == "python"))
        return [Message("system", _joined(system_prompt, form, say("edits") * has_parent))]
    form = say("weak_code", language=language) if language else say("weak_prose")
    return [Message("system", _joined(system_prompt, form)), *_example(language)]


def request_for(task: str, parents: Sequence[Candidate], instruction: str, language: str, is_weak: bool) -> str:
    shown = [_shown(parent, language, is_weak) for parent in parents]
    has_marks = bool(shown and blocks_of(shown[0]))
    return _joined(task, *shown, instruction, say("marks") * has_marks)


def outcome(score: Score) -> str:
    if score.value is None:
        return "fails."
    return f"scores {score.value:.10g} (higher is better)." if score.measured else "is not measured."


def feedback(score: Score, is_weak: bool) -> str:
    return clip(score.feedback.strip(), _WEAK_FEEDBACK_CHARACTERS if is_weak else _FEEDBACK_CHARACTERS)


def _shown(parent: Candidate, language: str, is_weak: bool) -> str:
    """A weak model sees, and so writes, only the part that may change, if that can stand alone."""
    blocks = blocks_of(parent.text)
    is_part = is_weak and len(blocks) == 1 and blocks[0].lstrip("\n")[:1].strip()
    text = (blocks[0] if is_part else parent.text).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    heading = f"This solution {outcome(parent.score)} {feedback(parent.score, is_weak)}".strip()
    return f"{heading}\n{fence}{language}\n{text}\n{fence}"


def _example(language: str) -> list[Message]:
    if language == "python":
        return [Message("user", say("weak_request")), Message("assistant", say("weak_reply"))]
    example = example_for(f"in {language}", ["program"], tested=False)
    if f'run_code("{language}"' not in example.tool:
        return []
    source = example.tool.split('"""')[1]
    return [Message("user", example.question), Message("assistant", f"```{language}\n{source}```")]


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


@cache
def _templates() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("prompts.toml").read_text(encoding="utf-8"))
