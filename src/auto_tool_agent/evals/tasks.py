"""Programming tasks with tests, and reading them from MBPP, HumanEval and SWE-bench files."""

import ast
import gzip
import json
import re
import warnings
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import UsageError

_SPACE = re.compile(r"\s*")
_HELP = "See docs/guides/evals.md."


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


@dataclass(frozen=True)
class Limits:
    """For a whole task."""

    steps: int
    input_tokens: int
    output_tokens: int
    seconds: float


GRADERS_LIMITS = {"mbpp": Limits(10, 6_000, 1_500, 120), "swebench": Limits(30, 300_000, 10_000, 900)}


@dataclass(frozen=True)
class JsonRecord:
    fields: dict[str, Any]
    place: str

    def id(self, name: str) -> str:
        value = self.fields.get(name)
        if isinstance(value, float) and value.is_integer():  # as a data frame writes it
            value = int(value)
        return str(value) if type(value) is int else self.text(name).strip()

    def text(self, name: str, optional: bool = False) -> str:
        value = self.fields.get(name)
        if optional and value in (None, ""):
            return ""
        if not isinstance(value, str) or not (optional or value.strip()):
            raise self.fault(f"{name} is missing" if value is None else f"{name} must be a text that is not empty")
        return _clean(value)

    def code(self, name: str, optional: bool = False) -> str:
        return self._parsed(name, self.text(name, optional))

    def statements(self, name: str) -> tuple[str, ...]:
        """An optional list of Python."""
        items = [] if self.fields.get(name) is None else self.fields[name]
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise self.fault(f"{name} must be a list of texts")
        return tuple(self._parsed(name, _clean(item).strip()) for item in items if item.strip())

    def fault(self, text: str) -> UsageError:
        return UsageError(f"In {self.place}, {text}. {_HELP}")

    def _parsed(self, name: str, code: str) -> str:
        """A test that cannot run would fail every solution, and nobody would see why."""
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self.fault(f"{name} is not Python: {error}") from None
        return code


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


def read_records(path: Path) -> list[JsonRecord]:
    """From one object, a list of them or one to a line, gzipped or not, whatever the file's ending."""
    try:
        data = path.read_bytes()
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        values = _values_in(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        raise UsageError(f"Cannot read {path}: {error}. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"Cannot read {path}: {error}. Check the name, or fetch the file again.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is neither JSON nor JSON lines: {error}. {_HELP}") from None
    if not values:
        raise UsageError(f"{path} holds no task. {_HELP}")
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict):
            raise UsageError(f"In {path}, task {number} is not a JSON object. {_HELP}")
    return [JsonRecord(value, f"task {number} of {path}") for number, value in enumerate(values, 1)]


def _values_in(text: str) -> list[Any]:
    values, position, decoder = [], 0, json.JSONDecoder()
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        values += value if isinstance(value, list) else [value]
    return values


def _clean(text: str) -> str:
    """JSON can hold a lone surrogate, which neither SQLite nor a model's server takes."""
    return text.replace("\r\n", "\n").encode(errors="replace").decode()
