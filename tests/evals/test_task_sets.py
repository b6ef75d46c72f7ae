import gzip
import json
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.evals.tasks import read_task_file, read_task_set
from auto_tool_agent.history.evals import wilson_interval

TASKS = [{"task_id": n, "prompt": "Doublé it.", "test_list": ["assert f(1) == 2", "assert f(4) == 8"]} for n in (1, 2)]
LINES = "".join(f"{json.dumps(task, ensure_ascii=False)}\n" for task in TASKS)
FIELDS = """task_id instance_id prompt text test test_list test_imports test_setup_code entry_point task_definition
function_definition problem_statement hints_text""".split()  # noqa: SIM905
TEXTS = st.sampled_from(["", "f", "assert f(1)", "def (", "\ud800", "\0"])
VALUES = st.none() | st.booleans() | st.integers() | st.floats() | TEXTS | st.lists(TEXTS | st.none(), max_size=3)


def saved(data):
    Path("tasks").write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
    return Path("tasks")


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(LINES.encode(), mtime=0),
        json.dumps(TASKS, indent=2).encode(),
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
    ],
    ids=["gzip", "list", "windows", "utf-16"],
)
def test_a_task_set_reads_the_same_however_it_is_saved(data):
    tasks = read_task_set(saved(data))
    assert [(task.id, task.prompt) for task in tasks] == [(id, "Doublé it.\nassert f(1) == 2") for id in "12"]
    assert tasks[0].shown.tests == ("assert f(1) == 2",) and len(tasks[0].suite.tests) == 2


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"\n", "holds no task"),
        (LINES.encode()[:-9], "line 2"),
        (LINES.encode("cp1252"), "UTF-8"),
        (gzip.compress(LINES.encode(), mtime=0)[:-9], "fetch the file again"),
        ([TASKS[0], TASKS[0]], "task 2 of tasks, the task_id 1 is used a second time"),
        ([TASKS[0] | {"test_list": ["assert f(1)"]}], "at least one to hide"),
        ([TASKS[0] | {"test_list": ["assert f(1)", "assert f("]}], "test_list is not Python"),
        ([{"question": "why"}], "neither MBPP's"),
    ],
    ids=range(8),
)
def test_a_faulty_task_set_is_refused_with_its_cause(data, said):
    with pytest.raises(UsageError, match=said):
        read_task_set(saved(data))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(max_size=20) | st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=3).map(TASKS[0].__or__))
def test_any_file_gives_usable_tasks_or_a_usage_error(data):
    for read in (read_task_set, lambda path: [read_task_file(path)[1]]):
        with suppress(UsageError):
            for task in read(saved(data)):
                assert task.id.encode() and task.prompt.encode()


@pytest.mark.parametrize(
    ("passed", "count", "interval"), [(0, 10, (0, 0.2775)), (81, 263, (0.2553, 0.3662)), (1, 1, (0.2065, 1))]
)
def test_the_interval_is_wilsons(passed, count, interval):
    assert wilson_interval(passed, count) == interval
