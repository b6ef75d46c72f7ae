"""Programming tasks with tests, and the MBPP, HumanEval and SWE-bench files that hold them."""

from dataclasses import dataclass, replace
from pathlib import Path

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.evals.records import JsonRecord, read_records


@dataclass(frozen=True)
class Suite:
    tests: tuple[str, ...]
    before: str = ""
    after: str = ""
    """Code that runs before the candidate, and between it and the tests."""

    @property
    def evaluator(self) -> str:
        """The source of one that gives 1 if all the tests pass."""
        return (
            "from auto_tool_agent.guest.evaluator import run_tests\n\n"
            f"def evaluate(path):\n    return run_tests(path, {self.before!r}, {self.after!r}, {list(self.tests)!r})\n"
        )


@dataclass(frozen=True)
class Task:
    id: str
    prompt: str
    shown: Suite | None
    """What the solver may be measured by."""
    suite: Suite | None
    """What decides whether it passed."""


def read_task_set(path: Path) -> list[Task]:
    tasks: dict[str, Task] = {}
    for record in read_records(path):
        task = _human_eval(record) if "entry_point" in record.fields else _mbpp(record)
        if tasks.setdefault(task.id, task) is not task:
            raise record.fault(f"the task_id {task.id} is used a second time")
    return list(tasks.values())


def prompt_for(description: str, shown: Suite | None) -> str:
    lines = [shown.after.strip(), *shown.tests] if shown else []
    return "\n".join(filter(None, [description.strip(), *lines]))


def suite_of(record: JsonRecord) -> Suite:
    imports = "\n".join(record.statements("test_imports"))
    return Suite(record.statements("test_list"), imports, record.code("test_setup_code", optional=True))


def _mbpp(record: JsonRecord) -> Task:
    if "test_list" not in record.fields:
        raise record.fault("there is neither MBPP's test_list nor HumanEval's entry_point")
    suite = suite_of(record)
    if len(suite.tests) < 2:
        raise record.fault("test_list needs a test to show and at least one to hide")
    shown = replace(suite, tests=suite.tests[:1])
    description = record.text("text" if "text" in record.fields else "prompt")
    return Task(record.id("task_id"), prompt_for(description, shown), shown, suite)


def _human_eval(record: JsonRecord) -> Task:
    """The prompt runs first, since tests and solutions use its imports and helpers."""
    start, name = record.code("prompt"), record.text("entry_point").strip()
    if not name.isidentifier():
        raise record.fault("entry_point is not the name of a function")
    suite = Suite((f"check({name})",), before=start, after=record.code("test"))
    return Task(record.id("task_id"), f"Write this Python function in full:\n{start.strip()}", None, suite)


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
