"""`advices.notes`: what earlier generations have taught, in a few lines."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Warned
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.models.seam import Message
from auto_tool_agent.solvers import prompts
from auto_tool_agent.solvers.contest import Contest
from auto_tool_agent.solvers.selection import Candidate, ranked

NOTES, NOTE_CHARACTERS = 4, 240
_ONE_LINE = r'root ::= [^\n`]{10,200} "\n"'
_SHOWN_CHARACTERS, _WEAK_SHOWN_CHARACTERS = 3000, 400


def read_notes(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n") if path.exists() else []
    return [line[:NOTE_CHARACTERS] for line in lines if line.strip()][-NOTES:]


def take_note(contest: Contest, generation: int, path: Path) -> None:
    """A model compares that generation's best and worst with what went before."""
    everyone, model = contest.pool.candidates, contest.effort.final_model
    newest = ranked([one for one in everyone if one.origin.generation == generation])
    if not newest or len(everyone) < 2:
        return
    before = ranked([one for one in everyone if one.origin.generation < generation])
    is_weak = contest.team.model(model).embedded
    attempts = [_told(one, before, is_weak) for one in dict.fromkeys([newest[0], newest[-1]])]
    question = prompts.say("advise", task=contest.problem.task, attempts="\n\n".join(attempts))
    try:
        note = " ".join(contest.team.complete([Message("user", question)], model, _ONE_LINE).text.split())
    except AgentError as error:
        contest.emit(Warned(f"Generation {generation} leaves no advice. {error}"))
        return
    notes = list(dict.fromkeys(filter(None, [*read_notes(path), note[:NOTE_CHARACTERS]])))[-NOTES:]
    write_atomically(path, [f"{line}\n" for line in notes])


def _told(candidate: Candidate, before: Sequence[Candidate], is_weak: bool) -> str:
    old, score = before[0].text.split("\n") if before else [], candidate.score
    changes = "\n".join(list(difflib.unified_diff(old, candidate.text.split("\n"), n=0, lineterm=""))[2:])
    against = f" That version {prompts.outcome(before[0].score)}" if before and score.measured else ""
    shown = clip(changes, _WEAK_SHOWN_CHARACTERS if is_weak else _SHOWN_CHARACTERS)
    return f"{shown}\nThis {prompts.outcome(score)}{against} {prompts.feedback(score, is_weak)}".strip()
