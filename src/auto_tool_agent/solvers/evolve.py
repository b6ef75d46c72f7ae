"""The evolutive solver: generations of candidates, each bred from good ones and from notes on those before."""

import difflib
import random
from collections.abc import Sequence
from concurrent.futures import Executor
from pathlib import Path

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.prompts import solver_text
from auto_tool_agent.agent.strategies import strategy_for
from auto_tool_agent.agent.strategies.base import Strategy
from auto_tool_agent.core.errors import AgentError
from auto_tool_agent.core.events import Notice, Warned
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.models.base import Message
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers import prompts
from auto_tool_agent.solvers.attempt import Assignment
from auto_tool_agent.solvers.contest import Contest, open_contest
from auto_tool_agent.solvers.problem import (
    DEFAULT_CONFIG,
    Candidate,
    Origin,
    Problem,
    Result,
    SolverConfig,
    choose_parents,
    generations_without_gain,
    ranked,
)

_INITIAL = "initial"
_TEMPERATURES = (0.6, 0.8, 1.0)
NOTES, NOTE_CHARACTERS = 4, 240
_ONE_LINE = r'root ::= [^\n`]{10,200} "\n"'


def evolve(
    model_pool: ModelPool,
    runtime: Runtime,
    problem: Problem,
    folder: Path,
    config: SolverConfig = DEFAULT_CONFIG,
    executor: Executor | None = None,
) -> Result:
    with open_contest("evolve", model_pool, runtime, problem, folder, config, executor) as contest:
        notes, pool = contest.folder / "advices.notes", contest.pool
        if problem.initial is not None and not pool.candidates:
            pool.add(problem.initial, Origin(_INITIAL))
        generations = range(_first_generation(contest), config.generations + 1)
        runs = sum(len(_assignments(contest, generation, [])) for generation in generations)
        contest.emit(Notice(f"The evolutive solver plans up to {runs} agent runs, {config.candidates} a generation."))
        for generation in generations:
            if stopped := _reason_to_stop(contest, generation):
                break
            if not any(one.origin.generation == generation for one in pool.candidates):
                take_note(contest, generation - 1, notes)
            contest.run(_assignments(contest, generation, read_notes(notes)))
        else:
            stopped = contest.reason_to_stop() or "done"
        if pool.candidates:
            notes.touch()
        return contest.result(stopped, notes)


def _first_generation(contest: Contest) -> int:
    """The one that a kill may have cut short. An initial candidate takes the place of generation 0."""
    origins = [one.origin for one in contest.pool.candidates]
    return max((1 if origin.agent == _INITIAL else origin.generation for origin in origins), default=0)


def _reason_to_stop(contest: Contest, generation: int) -> str:
    is_flat = generations_without_gain(contest.pool.candidates, generation - 1) >= contest.config.plateau
    return contest.reason_to_stop() or "plateau" * is_flat


def _assignments(contest: Contest, generation: int, notes: list[str]) -> list[Assignment]:
    """For the agents of this generation that have handed in nothing yet."""
    everyone, config = contest.pool.candidates, contest.config
    elders = [one for one in everyone if one.origin.generation < generation]
    advice = [solver_text("notes"), *(f"- {note}" for note in notes)] if notes else []
    assignments = [
        Assignment(
            agent=f"g{generation}.{place + 1}",
            model=config.model_of(generation * config.candidates + place),
            temperature=_TEMPERATURES[(generation + place) % len(_TEMPERATURES)],
            generation=generation,
            parents=parents,
            instruction="\n".join([*advice, solver_text("mix" if parents[1:] else "improve")] if parents else advice),
            must_improve=True,
        )
        for place, parents in enumerate(choose_parents(elders, config.candidates, random.Random(generation)))
    ]
    done = {one.origin.agent for one in everyone}
    return [assignment for assignment in assignments if assignment.agent not in done]


def read_notes(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n") if path.exists() else []
    return [line[:NOTE_CHARACTERS] for line in lines if line.strip()][-NOTES:]


def take_note(contest: Contest, generation: int, path: Path) -> None:
    """A model compares that generation's best and worst with what went before."""
    everyone, model = contest.pool.candidates, contest.config.final_model
    newest = ranked([one for one in everyone if one.origin.generation == generation])
    if not newest or len(everyone) < 2:
        return
    before = ranked([one for one in everyone if one.origin.generation < generation])
    strategy = strategy_for(contest.model_pool.model(model), "code")
    attempts = [_told(one, before, strategy) for one in dict.fromkeys([newest[0], newest[-1]])]
    question = solver_text("advise", task=contest.problem.task, attempts="\n\n".join(attempts))
    try:
        note = " ".join(contest.model_pool.complete([Message("user", question)], model, _ONE_LINE).text.split())
    except AgentError as error:
        contest.emit(Warned(f"Generation {generation} leaves no advice. {error}"))
        return
    notes = list(dict.fromkeys(filter(None, [*read_notes(path), note[:NOTE_CHARACTERS]])))[-NOTES:]
    write_atomically(path, [f"{line}\n" for line in notes])


def _told(candidate: Candidate, before: Sequence[Candidate], strategy: Strategy) -> str:
    old, score = before[0].text.split("\n") if before else [], candidate.score
    changes = "\n".join(list(difflib.unified_diff(old, candidate.text.split("\n"), n=0, lineterm=""))[2:])
    against = f" That version {prompts.outcome(before[0].score)}" if before and score.measured else ""
    shown = clip(changes, strategy.excerpts.changes)
    return f"{shown}\nThis {prompts.outcome(score)}{against} {prompts.feedback(score, strategy)}".strip()
