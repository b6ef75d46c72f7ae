"""The file that `solve task` is given: one MBPP or SWE-bench task."""

from dataclasses import dataclass
from pathlib import Path

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.solvers.task_records import read_records
from auto_tool_agent.solvers.task_sets import Task, prompt_for, suite_of


@dataclass(frozen=True)
class Limits:
    """For a whole task."""

    steps: int
    input_tokens: int
    output_tokens: int
    seconds: float


GRADERS_LIMITS = {"mbpp": Limits(10, 6_000, 1_500, 120), "swebench": Limits(30, 300_000, 10_000, 900)}


def read_task_file(path: Path) -> tuple[str, Task]:
    """Gives the name of its benchmark too."""
    record, *others = read_records(path)
    if others:
        raise UsageError(f"{path} holds {len(others) + 1} tasks. Give one, or use: auto_tool_agent eval")
    if "instance_id" in record.fields:
        hints = record.text("hints_text", optional=True).strip()
        issue = record.text("problem_statement").strip() + (hints and f"\n\nHints:\n{hints}")
        return "swebench", Task(record.id("instance_id"), issue, None, None)
    if "task_id" not in record.fields:
        raise record.fault("there is neither MBPP's task_id nor SWE-bench's instance_id")
    suite = suite_of(record)
    shown = suite if suite.tests else None
    description = f"{record.text('task_definition').strip()}\n{record.text('function_definition').strip()}"
    return "mbpp", Task(record.id("task_id"), prompt_for(description, shown), shown, shown)
