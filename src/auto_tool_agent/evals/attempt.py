"""Solves and grades one task, as a run of its own: in a thread of this process, or on a cluster's worker."""

import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import GaveUp, NeedsGrant
from auto_tool_agent.core.options import Options, find_data_dir
from auto_tool_agent.evals.metering import Meter
from auto_tool_agent.evals.tasks import Suite, Task
from auto_tool_agent.history.evals import Outcome
from auto_tool_agent.runner.run import start_run
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers.evolve import evolve
from auto_tool_agent.solvers.fast import solve_fast, solve_once
from auto_tool_agent.solvers.fitness import Scorer, bounded
from auto_tool_agent.solvers.problem import Problem, SolverConfig
from auto_tool_agent.solvers.trial import Rights, Trial, run_trial, worker_backend

_SOLVERS = {"single": solve_once, "fast": solve_fast, "evolve": evolve}


@dataclass(frozen=True)
class Method:
    solver: str
    config: SolverConfig
    eval_timeout: float


def solve_task(model_pool: ModelPool, runtime: Runtime, task: Task, method: Method) -> str:
    """Gives the best solution. The solver stops at one that passes the tests that it is shown."""
    with tempfile.TemporaryDirectory(prefix="auto_tool_agent-solver-", ignore_cleanup_errors=True) as name:
        folder, config = Path(name).resolve(), method.config
        scorer = Scorer(seconds=method.eval_timeout)
        if task.shown:
            (folder / "tests.py").write_text(task.shown.evaluator, encoding="utf-8")
            scorer, config = replace(scorer, evaluator=folder / "tests.py"), replace(config, target=1)
        problem = Problem(task.prompt, ".py", scorer, label=task.id)
        return _SOLVERS[method.solver](model_pool, runtime, problem, folder / "solutions", config).text


def grade(rights: Rights, solution: str, suite: Suite, seconds: float) -> tuple[bool, str]:
    """Gives what was said too. Only its own jail gets the tests, and the run's deadline is no limit."""
    origin = str(rights.options.working_dir / "tests.py")
    arguments = {"text": solution, "ext": ".py", "source": suite.evaluator, "origin": origin, "seconds": seconds}
    value, said = run_trial(Trial(rights, "evaluate", arguments, seconds))
    return value == 1, bounded(said)


@dataclass(frozen=True)
class Job:
    """It holds no key."""

    task: Task
    method: Method
    options: Options


def attempt_on_worker(job: Job) -> Outcome:
    """With the worker's own keys, data folder and jail."""
    data_dir = find_data_dir()
    environment = Environment.load(data_dir, data_dir)
    options = replace(job.options, data_dir=data_dir, jail=worker_backend(job.options.jail or "auto", environment))
    return attempt(replace(job, options=options), environment)


def attempt(job: Job, environment: Environment) -> Outcome:
    """Raises if the machinery failed, which says nothing about the solver."""
    with tempfile.TemporaryDirectory(prefix="auto_tool_agent-task-", ignore_cleanup_errors=True) as name:
        working = Path(name).resolve() / "work"
        working.mkdir()
        options = replace(job.options, working_dir=working, files_dir=working.with_name("files"))
        # An empty request, since the paths and hosts that a request names are opened to its code.
        with start_run("", options, lambda _: None, environment, is_recorded=False) as run:
            passed, solution, feedback = run.in_runtime(partial(_solve_and_grade, job)).value
    report = run.report
    spent = (report.model, report.model_requests, report.input_tokens, report.output_tokens, report.cost_usd)
    return Outcome(job.task.id, passed, *spent, round(report.seconds, 2), solution, feedback)


def _solve_and_grade(job: Job, runtime: Runtime, model_pool: ModelPool) -> Answer:
    assert job.task.suite
    meter = Meter()
    model_pool.around = meter.around
    try:
        solution = solve_task(model_pool, runtime, job.task, job.method)
        passed, feedback = grade(
            Rights.of(runtime.options, runtime.workspace), solution, job.task.suite, job.method.eval_timeout
        )
    except (GaveUp, NeedsGrant) as error:
        passed, solution, feedback = False, "", str(error)
    if meter.stopped_by and model_pool.spending.seconds_left > 0:
        raise meter.stopped_by
    return Answer.of([passed, solution, feedback])
