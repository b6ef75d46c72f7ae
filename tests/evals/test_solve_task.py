import json
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from harness import cell
from scripted import Failure

from auto_tool_agent.cli.solve import main

MBPP = {
    "task_id": 7,
    "task_definition": "Double it.",
    "function_definition": "def f(n):",
    "test_imports": ["import math"],
    "test_list": ["assert f(1) == 2", "assert math.isclose(f(4), 8)"],
}
SWE_BENCH = {"instance_id": "a__b-1", "problem_statement": "n is wrong.", "docker_image": "a", "eval_script": "exit 1"}
RIGHT, WRONG = cell("def f(n):\n    return 2 * n"), cell("def f(n):\n    return 2")


@pytest.fixture
def solve(scripted):
    def run(task, replies, *options):
        Path("task.json").write_text(json.dumps(task))
        scripted.replies[:] = replies
        status = main(["task", "--task-file", "task.json", "--output", "solution.json", *map(str, options)])
        return status, json.loads(Path("solution.json").read_text())

    return run


def test_a_function_is_mended_and_each_step_is_accounted_for(solve, scripted):
    status, file = solve(MBPP, [WRONG, Failure(429, headers={"Retry-After": "0"}), RIGHT])
    assert (status, file["task_id"], file["benchmark"], file["success"], file["error"]) == (0, "7", "mbpp", True, None)
    assert "2 * n" in file["solution"] and (file["iterations"], file["total_requests"]) == (2, 3)
    assert file["system_prompt"] == scripted.requests[0]["messages"][0]["content"]
    first, second = file["steps"]
    assert [(one["step"], one["llm_output"], one["retries"]) for one in (first, second)] == [
        (1, WRONG, 0),
        (2, RIGHT, 1),
    ]
    assert "isclose" in first["sandbox_output"] and first["api_url"] == scripted.url
    assert file["total_input_tokens"] == first["input_tokens"] + second["input_tokens"] > 0
    assert datetime.fromisoformat(first["timestamp"]) <= datetime.fromisoformat(file["timestamp"])
    limits = [request.get("max_tokens") or request["max_completion_tokens"] for request in scripted.requests]
    assert (limits[0], limits[-1]) == (1500, 1500 - first["output_tokens"])


def test_at_a_limit_the_best_so_far_is_written(solve):
    status, file = solve(MBPP, ["So. " * 400 + f"\n{WRONG}", RIGHT], "--max-input-tokens", 500)
    assert (status, file["success"], file["iterations"]) == (1, False, 1)
    assert "return 2" in file["solution"] and "--max-input-tokens" in file["error"]


@pytest.mark.parametrize(("task", "said"), [(SWE_BENCH, "--repo DIR"), ({"task_id": 1}, "task_definition is missing")])
def test_the_file_is_written_after_wrong_usage(solve, task, said):
    status, file = solve(task, [])
    assert (status, file["success"], file["steps"]) == (2, False, []) and said in file["error"]


def test_an_issue_gives_a_patch_and_opens_no_path(solve, scripted, tmp_path):
    (repo := tmp_path / "repo").mkdir()
    (repo / "a.py").write_text("n = 1\n")
    (private := tmp_path / "private.txt").write_text("canary")
    editing = f"replace_on_file('a.py', '1', '2')\nprint(run_os_command('cat {private}'))"
    replies = [cell(editing), *[cell("final_answer('It is 2 now.')")] * 3]
    status, file = solve(SWE_BENCH | {"hints_text": f"See {private}"}, replies, "--repo", repo)
    assert (status, file["benchmark"], file["success"]) == (0, "swebench", True)
    assert file["steps"][0]["sandbox_input"].strip() == editing and "canary" not in str(scripted.requests)
    assert (repo / "a.py").read_text() == "n = 1\n"
    subprocess.run(["git", "apply"], input=file["solution"], text=True, cwd=repo, check=True)
    assert (repo / "a.py").read_text() == "n = 2\n"
