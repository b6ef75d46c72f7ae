"""Solves the task of a file, and writes the solution file however that ends."""

import argparse
import json
import time
from dataclasses import asdict, astuple, dataclass, field, replace
from pathlib import Path

from auto_tool_agent.agent.child import Child, Role
from auto_tool_agent.agent.team import Team
from auto_tool_agent.api import Run
from auto_tool_agent.cli.running import run_and_deliver
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, GaveUp, UsageError
from auto_tool_agent.core.events import Event
from auto_tool_agent.core.report import Report
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.jail.repo_copy import PATCH
from auto_tool_agent.output.delivery import check_destination, deliver
from auto_tool_agent.solvers.grading import grade
from auto_tool_agent.solvers.metering import Meter, timestamp
from auto_tool_agent.solvers.methods import Method, solve_task
from auto_tool_agent.solvers.problem import Effort
from auto_tool_agent.solvers.task_files import GRADERS_LIMITS, Limits, read_task_file
from auto_tool_agent.solvers.task_sets import Task

_TIME_FOR_WORK = 0.95  # the rest is for the last tests, the patch and the file
_REPAIR = (
    "You are a careful programmer. Resolve the issue with the smallest change to the repository's source. "
    "Find the code with search_in_files, read it with print_source_code_lines and edit it with replace_on_file. "
    "Check with run_os_command, though the project's dependencies may be missing. Then answer with one sentence."
)


@dataclass
class _Progress:
    """What is known so far."""

    benchmark: str
    task_id: str = ""
    solution: str = ""
    meter: Meter = field(default_factory=Meter)
    report: Report = field(default_factory=lambda: Report(error="The run could not start."))


def solve_and_write(options: argparse.Namespace) -> int:
    check_destination(options.solution)
    if options.solution.resolve() == options.task_file.resolve():
        raise UsageError("--output would replace the task file. Name another file.")
    progress, started = _Progress("swebench" if options.repo else "mbpp"), time.monotonic()
    request = f"solve task {options.task_file.name}".encode(errors="replace").decode()
    try:
        return run_and_deliver(options, lambda: request, lambda run: _solve(run, options, progress))
    finally:
        text = json.dumps(_solution_file(progress, time.monotonic() - started), indent=2)
        deliver(Answer.of(f"{text}\n"), "text", options.solution)


def _solve(run: Run, options: argparse.Namespace, progress: _Progress) -> Answer:
    progress.report = run.report
    progress.benchmark, task = read_task_file(options.task_file)
    progress.task_id, is_repair = task.id, progress.benchmark == "swebench"
    if is_repair and not options.repo:
        raise UsageError("A SWE-bench task's image is not run. Check its repository out, and name it with --repo DIR.")
    if options.repo and not is_repair:
        raise UsageError("An MBPP task has no repository. Leave out --repo.")
    given = (options.max_steps, options.max_input_tokens, options.max_output_tokens, options.deadline)
    usual = astuple(GRADERS_LIMITS[progress.benchmark])
    limits = Limits(*(one or other for one, other in zip(given, usual, strict=True)))
    meter = progress.meter = Meter(limits)
    settings = replace(
        run.settings,
        max_steps=limits.steps,
        deadline=limits.seconds * _TIME_FOR_WORK,
        closed=(options.task_file.resolve(),),
    )

    def listen(event: Event) -> None:
        meter.hear(event)
        run.listener(event)

    def work(workshop: Workshop, team: Team) -> Answer:
        team.around = meter.around
        if is_repair:
            return Child(team, workshop, Role("solver", _REPAIR)).answer(task.prompt)
        return _write_function(team, workshop, task, options.eval_timeout, progress)

    try:
        # An empty request, since the paths and hosts that a request names are opened to its code.
        replace(run, request="", settings=settings, listener=listen).in_workshop(work)
    except GaveUp as error:
        raise meter.stopped_by or error from None
    finally:
        if is_repair:
            folder = options.files_dir or settings.working_dir / "outputs" / run.report.run_id
            progress.solution = _read_patch(folder.resolve() / PATCH, run.report)
    if not progress.solution:
        raise AgentError("The agent changed no file, so there is no patch. Try another --model.")
    run.report.status = "answered"  # doubts about the agent's closing words say nothing about the solution
    return Answer.of(progress.solution)


def _write_function(team: Team, workshop: Workshop, task: Task, seconds: float, progress: _Progress) -> Answer:
    steps = workshop.settings.max_steps
    method = Method("fast", Effort(candidates=1, agent_steps=steps, refinements=steps), seconds)  # "single" never mends
    progress.solution = solve_task(team, workshop, task, method)
    if task.suite:
        passed, said = grade(workshop, progress.solution, task.suite, seconds)
        if not passed:
            raise GaveUp(f"The best solution fails the task's tests. Try another --model.\n{said}")
    return Answer.of(progress.solution)


def _read_patch(path: Path, report: Report) -> str:
    """Not one that an earlier run left there."""
    return path.read_bytes().decode(errors="surrogateescape") if str(path) in report.files else ""


def _solution_file(progress: _Progress, seconds: float) -> dict[str, object]:
    report, steps = progress.report, progress.meter.steps
    return {
        "task_id": progress.task_id,
        "benchmark": progress.benchmark,
        "success": report.status == "answered",
        "solution": progress.solution,
        "iterations": len(steps),
        "total_requests": report.model_requests,
        "total_input_tokens": sum(step.input_tokens for step in steps),
        "total_output_tokens": sum(step.output_tokens for step in steps),
        "total_time_seconds": round(seconds, 3),
        "steps": [asdict(step) for step in steps],
        "system_prompt": progress.meter.system_prompt,
        "error": report.error,
        "timestamp": timestamp(),
    }
