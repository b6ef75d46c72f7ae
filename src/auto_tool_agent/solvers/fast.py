"""The fast solver: several agents at once, and a last one that merges their work."""

from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from auto_tool_agent.agent.team import Team
from auto_tool_agent.core.events import Notice
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.solvers.contest import Contest, open_contest
from auto_tool_agent.solvers.examiner import Order
from auto_tool_agent.solvers.problem import DEFAULT_EFFORT, Effort, Problem, Result
from auto_tool_agent.solvers.prompts import say
from auto_tool_agent.solvers.selection import MERGE, Candidate, ranked

_MERGED = 3
_WARMER = 0.4


def solve_fast(
    team: Team,
    workshop: Workshop,
    problem: Problem,
    folder: Path,
    effort: Effort = DEFAULT_EFFORT,
    executor: Executor | None = None,
) -> Result:
    with open_contest("fast", team, workshop, problem, folder, effort, executor) as contest:
        count = effort.candidates
        plan = f"{count + 1} agent runs: {count} at once, and a merge" if count > 1 else "1 agent run"
        contest.emit(Notice(f"The fast solver plans {plan}. One that hands in nothing runs again."))
        solutions = _solutions(contest)
        contest.save()
        files = {contest.folder / f"{name}{problem.ext}": solutions[name].text for name in sorted(solutions)}
        for path, text in files.items():
            write_atomically(path, [text])
        stopped = contest.reason_to_stop()
        rivals = ranked(list(set(solutions.values())))
        if len(rivals) > 1 and not any(one.origin.agent == MERGE for one in contest.pool.candidates):
            merged = tuple(rivals[:_MERGED])
            contest.run([Order(MERGE, "final_solution", effort.final_model, 0, 1, merged, say("merge"))])
        return contest.result(stopped or "done", *files)


def _solutions(contest: Contest) -> dict[str, Candidate]:
    """Each agent's best. Their temperatures differ, or one model would give them all the same."""
    names = [f"solution{number}" for number in range(1, contest.effort.candidates + 1)]
    orders = [Order(name, name, contest.effort.model_of(n), min(n * _WARMER, 1)) for n, name in enumerate(names)]
    found = {one.origin.agent: one for one in reversed(ranked(contest.pool.candidates)) if one.origin.agent in names}
    again = [replace(order, temperature=max(order.temperature, _WARMER), wish=say("second_chance")) for order in orders]
    for chance in (orders, again):
        missing = [order for order in chance if order.agent not in found]
        found |= {order.agent: best for order, best in zip(missing, contest.run(missing), strict=True) if best}
    return found
