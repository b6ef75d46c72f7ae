"""Sets a solver to work on a task that has tests."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from auto_tool_agent.agent.team import Team
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.solvers.evolve import evolve
from auto_tool_agent.solvers.fast import solve_fast
from auto_tool_agent.solvers.fitness import Measure
from auto_tool_agent.solvers.problem import Effort, Problem
from auto_tool_agent.solvers.single import solve_once
from auto_tool_agent.solvers.task_sets import Task

_SOLVERS = {"single": solve_once, "fast": solve_fast, "evolve": evolve}


@dataclass(frozen=True)
class Method:
    solver: str
    effort: Effort
    eval_timeout: float


def solve_task(team: Team, workshop: Workshop, task: Task, method: Method) -> str:
    """Gives the best solution. The solver stops at one that passes the tests that it is shown."""
    with tempfile.TemporaryDirectory(prefix="auto_tool_agent-solver-", ignore_cleanup_errors=True) as name:
        folder, effort = Path(name).resolve(), method.effort
        measure = Measure(seconds=method.eval_timeout)
        if task.shown:
            (folder / "tests.py").write_text(task.shown.evaluator, encoding="utf-8")
            measure, effort = replace(measure, evaluator=folder / "tests.py"), replace(effort, target=1)
        problem = Problem(task.prompt, ".py", measure, label=task.id)
        return _SOLVERS[method.solver](team, workshop, problem, folder / "solutions", effort).text
