"""The evolutive solver: generations of candidates, each bred from good ones before it."""

import random
from concurrent.futures import Executor
from pathlib import Path

from auto_tool_agent.agent.team import Team
from auto_tool_agent.core.events import Notice
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.solvers.advice import read_notes, take_note
from auto_tool_agent.solvers.contest import Contest, open_contest
from auto_tool_agent.solvers.examiner import Order
from auto_tool_agent.solvers.problem import DEFAULT_EFFORT, Effort, Problem, Result
from auto_tool_agent.solvers.prompts import say
from auto_tool_agent.solvers.selection import Origin, choose_parents, generations_without_gain

_INITIAL = "initial"
_TEMPERATURES = (0.6, 0.8, 1.0)


def evolve(
    team: Team,
    workshop: Workshop,
    problem: Problem,
    folder: Path,
    effort: Effort = DEFAULT_EFFORT,
    executor: Executor | None = None,
) -> Result:
    with open_contest("evolve", team, workshop, problem, folder, effort, executor) as contest:
        notes, pool = contest.folder / "advices.notes", contest.pool
        if problem.initial is not None and not pool.candidates:
            pool.add(problem.initial, Origin(_INITIAL))
        generations = range(_first_generation(contest), effort.generations + 1)
        runs = sum(len(_orders(contest, generation, [])) for generation in generations)
        contest.emit(Notice(f"The evolutive solver plans up to {runs} agent runs, {effort.candidates} a generation."))
        for generation in generations:
            if stopped := _reason_to_stop(contest, generation):
                break
            if not any(one.origin.generation == generation for one in pool.candidates):
                take_note(contest, generation - 1, notes)
            contest.run(_orders(contest, generation, read_notes(notes)))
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
    is_flat = generations_without_gain(contest.pool.candidates, generation - 1) >= contest.effort.plateau
    return contest.reason_to_stop() or "plateau" * is_flat


def _orders(contest: Contest, generation: int, notes: list[str]) -> list[Order]:
    """For the agents of this generation that have handed in nothing yet."""
    everyone, effort = contest.pool.candidates, contest.effort
    elders = [one for one in everyone if one.origin.generation < generation]
    advice = [say("notes"), *(f"- {note}" for note in notes)] if notes else []
    orders = [
        Order(
            agent=f"g{generation}.{place + 1}",
            model=effort.model_of(generation * effort.candidates + place),
            temperature=_TEMPERATURES[(generation + place) % len(_TEMPERATURES)],
            generation=generation,
            parents=parents,
            wish="\n".join([*advice, say("mix" if parents[1:] else "improve")] if parents else advice),
            must_improve=True,
        )
        for place, parents in enumerate(choose_parents(elders, effort.candidates, random.Random(generation)))
    ]
    done = {one.origin.agent for one in everyone}
    return [order for order in orders if order.agent not in done]
