"""What the import contracts in pyproject.toml cannot see."""

import re
from pathlib import Path

import pytest

import auto_tool_agent

SOURCE = Path(auto_tool_agent.__file__).parent


def files_that_say(pattern, glob="**/*.py"):
    files = list(SOURCE.glob(glob))
    assert files
    return {str(file.relative_to(SOURCE)) for file in files if re.search(pattern, file.read_text())}


@pytest.mark.parametrize(
    "glob", ["agent/loop.py", "agent/code_agent.py", "recipes/*.py", "runner/*.py", "runtime/*.py"]
)
def test_the_loop_the_recipes_and_the_runner_do_not_name_aws(glob):
    assert files_that_say(r"(?i)aws|boto", glob) == set()


def test_one_file_asks_whether_the_model_is_the_embedded_one():
    asking = {name for name in files_that_say(r"\.embedded\b") if not name.startswith("models/")}

    assert asking == {"agent/strategies/__init__.py", "evals/attempt.py"}  # the latter only passes it on


def test_one_file_makes_runs():
    assert files_that_say(r"\bRun\(") == {"runner/run.py"}
