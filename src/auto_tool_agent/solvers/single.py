"""One agent and one candidate: what the other solvers are compared with."""

from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from auto_tool_agent.agent.team import Team
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.solvers.contest import open_contest
from auto_tool_agent.solvers.examiner import Order
from auto_tool_agent.solvers.problem import DEFAULT_EFFORT, Effort, Problem, Result


def solve_once(
    team: Team,
    workshop: Workshop,
    problem: Problem,
    folder: Path,
    effort: Effort = DEFAULT_EFFORT,
    executor: Executor | None = None,
) -> Result:
    """Raises GaveUp if nothing is handed in, as the other solvers do. No jail may be able to write the folder."""
    with open_contest("single", team, workshop, problem, folder, replace(effort, refinements=0), executor) as contest:
        contest.run([Order("solution", model=effort.model_of(0))])
        return contest.result("done")
