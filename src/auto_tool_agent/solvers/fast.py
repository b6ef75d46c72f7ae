"""The fast solver: several agents at once, and a last one that merges their work. Its baseline is one agent."""

from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.prompts import solver_text
from auto_tool_agent.core.events import Notice
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers.attempt import Assignment
from auto_tool_agent.solvers.contest import Contest, open_contest
from auto_tool_agent.solvers.problem import DEFAULT_CONFIG, MERGE, Candidate, Problem, Result, SolverConfig, ranked

_MERGED = 3
_WARMER = 0.4


def solve_fast(
    model_pool: ModelPool,
    runtime: Runtime,
    problem: Problem,
    folder: Path,
    config: SolverConfig = DEFAULT_CONFIG,
    executor: Executor | None = None,
) -> Result:
    with open_contest("fast", model_pool, runtime, problem, folder, config, executor) as contest:
        count = config.candidates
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
            contest.run([Assignment(MERGE, "final_solution", config.final_model, 0, 1, merged, solver_text("merge"))])
        return contest.result(stopped or "done", *files)


def _solutions(contest: Contest) -> dict[str, Candidate]:
    """Each agent's best. Their temperatures differ, or one model would give them all the same."""
    names = [f"solution{number}" for number in range(1, contest.config.candidates + 1)]
    assignments = [
        Assignment(name, name, contest.config.model_of(n), min(n * _WARMER, 1)) for n, name in enumerate(names)
    ]
    found = {one.origin.agent: one for one in reversed(ranked(contest.pool.candidates)) if one.origin.agent in names}
    again = [
        replace(assignment, temperature=max(assignment.temperature, _WARMER), instruction=solver_text("second_chance"))
        for assignment in assignments
    ]
    for chance in (assignments, again):
        missing = [assignment for assignment in chance if assignment.agent not in found]
        found |= {
            assignment.agent: best for assignment, best in zip(missing, contest.run(missing), strict=True) if best
        }
    return found


def solve_once(
    model_pool: ModelPool,
    runtime: Runtime,
    problem: Problem,
    folder: Path,
    config: SolverConfig = DEFAULT_CONFIG,
    executor: Executor | None = None,
) -> Result:
    """Raises GaveUp if nothing is handed in, as the other solvers do. No jail may be able to write the folder."""
    with open_contest(
        "single", model_pool, runtime, problem, folder, replace(config, refinements=0), executor
    ) as contest:
        contest.run([Assignment("solution", model=config.model_of(0))])
        return contest.result("done")
