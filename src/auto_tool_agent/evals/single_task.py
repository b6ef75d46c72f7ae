"""Solves the task of a file, and keeps what its solution file must say however that ends."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from pathlib import Path
from typing import Any

from auto_tool_agent.agent.model_pool import ModelPool
from auto_tool_agent.agent.subagent import Role, Subagent
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, GaveUp, UsageError
from auto_tool_agent.core.events import Event
from auto_tool_agent.core.report import Report
from auto_tool_agent.evals.attempt import Meter, SolverChoice, grade, solve_task, timestamp
from auto_tool_agent.evals.tasks import GRADERS_LIMITS, Limits, Task, read_task_file
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.jail.repo_copy import PATCH
from auto_tool_agent.runner.run import Run
from auto_tool_agent.runtime.runtime import Runtime
from auto_tool_agent.solvers.fitness import TrialRights
from auto_tool_agent.solvers.problem import SolverConfig

_TIME_FOR_WORK = 0.95  # the rest is for the last tests, the patch and the file
_REPAIR = (
    "You are a careful programmer. Resolve the issue with the smallest change to the repository's source. "
    "Find the code with search_in_files, read it with print_source_code_lines and edit it with replace_on_file. "
    "Check with run_os_command, though the project's dependencies may be missing. Then answer with one sentence."
)


@dataclass
class TaskRecord:
    """What is known so far."""

    benchmark: str
    task_id: str = ""
    solution: str = ""
    meter: Meter = field(default_factory=Meter)
    report: Report = field(default_factory=lambda: Report(error="The run could not start."))


def solve_task_file(run: Run, file: Path, given: Sequence[Any], eval_timeout: float, record: TaskRecord) -> Answer:
    """`given` holds the fields of `Limits`, with None for each that keeps its default."""
    record.report = run.report
    record.benchmark, task = read_task_file(file)
    record.task_id, is_repair = task.id, record.benchmark == "swebench"
    if is_repair and not run.options.repo:
        raise UsageError("A SWE-bench task's image is not run. Check its repository out, and name it with --repo DIR.")
    if run.options.repo and not is_repair:
        raise UsageError("An MBPP task has no repository. Leave out --repo.")
    usual = astuple(GRADERS_LIMITS[record.benchmark])
    limits = Limits(*(one or other for one, other in zip(given, usual, strict=True)))
    meter = record.meter = Meter(limits)
    options = replace(
        run.options,
        max_steps=limits.steps,
        deadline=limits.seconds * _TIME_FOR_WORK,
        closed=(file.resolve(),),
    )

    def listen(event: Event) -> None:
        meter.hear(event)
        run.listener(event)

    def work(runtime: Runtime, model_pool: ModelPool) -> Answer:
        model_pool.around = meter.around
        if is_repair:
            return Subagent(model_pool, runtime, Role("solver", _REPAIR)).answer(task.prompt)
        return _write_function(model_pool, runtime, task, eval_timeout, record)

    try:
        # An empty request, since the paths and hosts that a request names are opened to its code.
        replace(run, intent=Intent(""), options=options, listener=listen).in_runtime(work)
    except GaveUp as error:
        raise meter.stopped_by or error from None
    finally:
        if is_repair:
            folder = run.options.files_dir or options.working_dir / "outputs" / run.report.run_id
            record.solution = _read_patch(folder.resolve() / PATCH, run.report)
    if not record.solution:
        raise AgentError("The agent changed no file, so there is no patch. Try another --model.")
    run.report.status = "answered"  # findings about the agent's closing words say nothing about the solution
    return Answer.of(record.solution)


def _write_function(model_pool: ModelPool, runtime: Runtime, task: Task, seconds: float, record: TaskRecord) -> Answer:
    steps = runtime.options.max_steps
    solver_choice = SolverChoice(
        "fast", SolverConfig(candidates=1, agent_steps=steps, refinements=steps), seconds
    )  # "single" never mends
    record.solution = solve_task(model_pool, runtime, task, solver_choice)
    if task.suite:
        passed, said = grade(TrialRights.of(runtime.options, runtime.workspace), record.solution, task.suite, seconds)
        if not passed:
            raise GaveUp(f"The best solution fails the task's tests. Try another --model.\n{said}")
    return Answer.of(record.solution)


def _read_patch(path: Path, report: Report) -> str:
    """Not one that an earlier run left there."""
    return path.read_bytes().decode(errors="surrogateescape") if str(path) in report.files else ""


def solution_file(record: TaskRecord, seconds: float) -> dict[str, object]:
    report, steps = record.report, record.meter.steps
    return {
        "task_id": record.task_id,
        "benchmark": record.benchmark,
        "success": report.status == "answered",
        "solution": record.solution,
        "iterations": len(steps),
        "total_requests": report.model_requests,
        "total_input_tokens": sum(step.input_tokens for step in steps),
        "total_output_tokens": sum(step.output_tokens for step in steps),
        "total_time_seconds": round(seconds, 3),
        "steps": [asdict(step) for step in steps],
        "system_prompt": record.meter.system_prompt,
        "error": report.error,
        "timestamp": timestamp(),
    }
