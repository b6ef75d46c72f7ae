"""One task of an eval, as a run of its own: in a thread of this process, or on a cluster's worker."""

import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from auto_tool_agent.agent.team import Team
from auto_tool_agent.api import Run
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import GaveUp, NeedsGrant
from auto_tool_agent.core.report import Report
from auto_tool_agent.core.settings import Settings, find_data_dir
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.history.evals import Outcome
from auto_tool_agent.solvers.grading import grade
from auto_tool_agent.solvers.metering import Meter
from auto_tool_agent.solvers.methods import Method, solve_task
from auto_tool_agent.solvers.task_sets import Task
from auto_tool_agent.solvers.trial import worker_backend


@dataclass(frozen=True)
class Job:
    """It holds no key."""

    task: Task
    method: Method
    settings: Settings


def attempt_on_worker(job: Job) -> Outcome:
    """With the worker's own keys, data folder and jail."""
    data_dir = find_data_dir()
    environment = Environment.load(data_dir, data_dir)
    settings = replace(job.settings, data_dir=data_dir, jail=worker_backend(job.settings.jail or "auto", environment))
    return attempt(replace(job, settings=settings), environment)


def attempt(job: Job, environment: Environment) -> Outcome:
    """Raises if the machinery failed, which says nothing about the solver."""
    report = Report()
    with tempfile.TemporaryDirectory(prefix="auto_tool_agent-task-", ignore_cleanup_errors=True) as name:
        working = Path(name).resolve() / "work"
        working.mkdir()
        settings = replace(job.settings, working_dir=working, files_dir=working.with_name("files"))
        # An empty request, since the paths and hosts that a request names are opened to its code.
        run = Run("", settings, environment, report, lambda _: None)
        passed, solution, feedback = run.in_workshop(lambda shop, team: _solve_and_grade(job, shop, team)).value
    spent = (report.model, report.model_requests, report.input_tokens, report.output_tokens, report.cost_usd)
    return Outcome(job.task.id, passed, *spent, round(time.monotonic() - run.started, 2), solution, feedback)


def _solve_and_grade(job: Job, workshop: Workshop, team: Team) -> Answer:
    assert job.task.suite
    meter = Meter()
    team.around = meter.around
    try:
        solution = solve_task(team, workshop, job.task, job.method)
        passed, feedback = grade(workshop, solution, job.task.suite, job.method.eval_timeout)
    except (GaveUp, NeedsGrant) as error:
        passed, solution, feedback = False, "", str(error)
    if meter.stopped_by and team.spending.seconds_left > 0:
        raise meter.stopped_by
    return Answer.of([passed, solution, feedback])
