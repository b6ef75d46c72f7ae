"""Solves the task of a file, and writes the solution file however that ends."""

import argparse
import json
import time
from dataclasses import asdict, astuple, dataclass, field, replace
from pathlib import Path

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.subagent import Role, Subagent
from auto_tool_agent.cli.running import run_and_deliver
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, GaveUp, UsageError
from auto_tool_agent.core.events import Event
from auto_tool_agent.core.report import Report
from auto_tool_agent.evals.attempt import Method, grade, solve_task
from auto_tool_agent.evals.metering import Meter, timestamp
from auto_tool_agent.evals.tasks import GRADERS_LIMITS, Limits, Task, read_task_file
from auto_tool_agent.jail.repo_copy import PATCH
from auto_tool_agent.output.delivery import check_destination, deliver
from auto_tool_agent.runner.run import Run
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers.problem import SolverConfig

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


def solve_and_write(args: argparse.Namespace) -> int:
    check_destination(args.solution)
    if args.solution.resolve() == args.task_file.resolve():
        raise UsageError("--output would replace the task file. Name another file.")
    progress, started = _Progress("swebench" if args.repo else "mbpp"), time.monotonic()
    request = f"solve task {args.task_file.name}".encode(errors="replace").decode()
    try:
        return run_and_deliver(args, lambda: request, lambda run: _solve(run, args, progress))
    finally:
        text = json.dumps(_solution_file(progress, time.monotonic() - started), indent=2)
        deliver(Answer.of(f"{text}\n"), "text", args.solution)


def _solve(run: Run, args: argparse.Namespace, progress: _Progress) -> Answer:
    progress.report = run.report
    progress.benchmark, task = read_task_file(args.task_file)
    progress.task_id, is_repair = task.id, progress.benchmark == "swebench"
    if is_repair and not args.repo:
        raise UsageError("A SWE-bench task's image is not run. Check its repository out, and name it with --repo DIR.")
    if args.repo and not is_repair:
        raise UsageError("An MBPP task has no repository. Leave out --repo.")
    given = (args.max_steps, args.max_input_tokens, args.max_output_tokens, args.deadline)
    usual = astuple(GRADERS_LIMITS[progress.benchmark])
    limits = Limits(*(one or other for one, other in zip(given, usual, strict=True)))
    meter = progress.meter = Meter(limits)
    options = replace(
        run.options,
        max_steps=limits.steps,
        deadline=limits.seconds * _TIME_FOR_WORK,
        closed=(args.task_file.resolve(),),
    )

    def listen(event: Event) -> None:
        meter.hear(event)
        run.listener(event)

    def work(runtime: Runtime, model_pool: ModelPool) -> Answer:
        model_pool.around = meter.around
        if is_repair:
            return Subagent(model_pool, runtime, Role("solver", _REPAIR)).answer(task.prompt)
        return _write_function(model_pool, runtime, task, args.eval_timeout, progress)

    try:
        # An empty request, since the paths and hosts that a request names are opened to its code.
        replace(run, request="", options=options, listener=listen).in_runtime(work)
    except GaveUp as error:
        raise meter.stopped_by or error from None
    finally:
        if is_repair:
            folder = args.files_dir or options.working_dir / "outputs" / run.report.run_id
            progress.solution = _read_patch(folder.resolve() / PATCH, run.report)
    if not progress.solution:
        raise AgentError("The agent changed no file, so there is no patch. Try another --model.")
    run.report.status = "answered"  # doubts about the agent's closing words say nothing about the solution
    return Answer.of(progress.solution)


def _write_function(model_pool: ModelPool, runtime: Runtime, task: Task, seconds: float, progress: _Progress) -> Answer:
    steps = runtime.options.max_steps
    method = Method(
        "fast", SolverConfig(candidates=1, agent_steps=steps, refinements=steps), seconds
    )  # "single" never mends
    progress.solution = solve_task(model_pool, runtime, task, method)
    if task.suite:
        passed, said = grade(runtime, progress.solution, task.suite, seconds)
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
