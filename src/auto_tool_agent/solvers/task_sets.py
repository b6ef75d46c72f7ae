"""Programming tasks with tests, and the MBPP and HumanEval files that hold them."""

from dataclasses import dataclass, replace
from pathlib import Path

from auto_tool_agent.solvers.task_records import Record, read_records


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
            "from auto_tool_agent.guest.asserting import run_tests\n\n"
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


def suite_of(record: Record) -> Suite:
    imports = "\n".join(record.statements("test_imports"))
    return Suite(record.statements("test_list"), imports, record.code("test_setup_code", optional=True))


def _mbpp(record: Record) -> Task:
    if "test_list" not in record.fields:
        raise record.fault("there is neither MBPP's test_list nor HumanEval's entry_point")
    suite = suite_of(record)
    if len(suite.tests) < 2:
        raise record.fault("test_list needs a test to show and at least one to hide")
    shown = replace(suite, tests=suite.tests[:1])
    description = record.text("text" if "text" in record.fields else "prompt")
    return Task(record.id("task_id"), prompt_for(description, shown), shown, suite)


def _human_eval(record: Record) -> Task:
    """The prompt runs first, since tests and solutions use its imports and helpers."""
    start, name = record.code("prompt"), record.text("entry_point").strip()
    if not name.isidentifier():
        raise record.fault("entry_point is not the name of a function")
    suite = Suite((f"check({name})",), before=start, after=record.code("test"))
    return Task(record.id("task_id"), f"Write this Python function in full:\n{start.strip()}", None, suite)
