"""With --repo, a candidate is a patch that the repository's tests score."""

import json
import subprocess
from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent.jail.repo_copy import PrivateGit
from auto_tool_agent.solvers.repository import BadPatch, Repository

SETTINGS = "[tool.pytest.ini_options]\naddopts = '--disable-plugin-autoload'\n"
FILES = {
    "src/cart.py": "def total(prices):\n    return 0\n\n\ndef count(prices):\n    return 0\n",
    "tests/test_cart.py": (
        "from cart import count, total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n\n\n"
        "def test_count():\n    assert count([1, 2]) == 2\n"
    ),
    "pyproject.toml": f'[project]\nname = "shop"\n{SETTINGS}',
    "check.py": "import sys\n\nsys.path.insert(0, 'src')\nimport cart\n\nprint(cart.total([4, 3]))\n",
}
MEND_TOTAL = (
    """replace_on_file("src/cart.py", "total(prices):\\n    return 0", "total(prices):\\n    return sum(prices)")"""
)
MEND_COUNT = (
    """replace_on_file("src/cart.py", "count(prices):\\n    return 0", "count(prices):\\n    return len(prices)")"""
)


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink() if text is None else (folder / name).write_text(text)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def doing(*lines):
    return cell("\n".join([*lines, 'final_answer("done")']))


@pytest.fixture
def shop(tmp_path):
    fill(tmp_path / "shop", FILES)
    return tmp_path / "shop"


@pytest.fixture
def solve(scripted, command, shop, tmp_path):
    def run(words, *replies):
        scripted.replies[:], scripted.requests, report = replies, [], tmp_path / "report.json"
        given = ["--repo", shop, "--candidates", "1", "--report", report, "--files-dir", "out", "mend the cart"]
        return command("solve", *words, *given, report=report, requests=scripted.requests)

    return run


def test_a_child_builds_on_its_parents_patch_and_the_winner_applies(solve, shop):
    padding = """Path("tests/test_more.py").write_text("def test_more():\\n    pass\\n")"""

    result = solve(["evolve", "--refinements", "0"], doing(MEND_TOTAL, padding), doing(MEND_COUNT))

    assert (result.status, [one["score"] for one in result.report["candidates"]]) == (0, [0.5, 1]), result.err
    assert (contents(shop), result.out) == (FILES, Path("out/changes.patch").read_text())
    assert "repository" in json.loads(Path("out/lineage.jsonl").read_text().partition("\n")[0])
    subprocess.run(["git", "apply"], input=result.out, text=True, cwd=shop, check=True)
    assert contents(shop).keys() - FILES.keys() == {"tests/test_more.py"}
    assert "sum(prices)" in contents(shop)["src/cart.py"] and "len(prices)" in contents(shop)["src/cart.py"]


def test_deleting_the_tests_is_sent_back_and_a_half_mend_is_incomplete(solve):
    undo = """subprocess.run(["git", "checkout", "-q", "tests"], check=True)"""

    result = solve(["fast", "--refinements", "0"], doing('os.remove("tests/test_cart.py")'), doing(undo, MEND_TOTAL))

    assert "undo your changes to: tests/test_cart.py" in result.seen()
    assert (result.status, "test_cart" in result.out, "sum(prices)" in result.out) == (3, False, True)
    assert "Some tests fail" in result.err


def test_a_command_scores_the_patched_copy(solve):
    result = solve(["fast", "--test", "python check.py"], doing(MEND_TOTAL))

    assert (result.status, [one["score"] for one in result.report["candidates"]]) == (0, [7]), result.err


@pytest.mark.parametrize(
    ("change", "is_refused"),
    [
        ({"tests/test_cart.py": "def test_total():\n    pass\n"}, True),
        ({"tests/test_cart.py": None}, True),
        ({"conftest.py": "collect_ignore = ['tests']\n"}, True),
        ({"pytest.py": ""}, True),
        ({"src/sitecustomize.py": ""}, True),
        ({"check.py": "print(99)\n"}, True),
        ({"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--collect-only'\n"}, True),
        ({"setup.cfg": "[tool:pytest]\naddopts = --collect-only\n"}, True),
        ({"pyproject.toml": f'[project]\nname = "store"\n{SETTINGS}', "src/latest.py": ""}, False),
    ],
)
def test_a_patch_may_not_change_how_it_is_tested(shop, change, is_refused):
    git = PrivateGit(shop / ".git", shop)
    git.run("init")
    git.run("add", ".")
    git.run("commit", "-m", "first")
    fill(shop, change)
    git.run("add", ".")
    repository, patch = Repository(shop, "python -B check.py"), git.run("diff", "--cached").decode()

    if is_refused:
        with pytest.raises(BadPatch, match=next(iter(change))):
            repository.new_tests(patch)
    else:
        assert repository.new_tests(patch) == []
