import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from harness import cell
from scripted import Delayed, Failure

from auto_tool_agent import evolutive_problem_solver, fast_solver
from auto_tool_agent.cli.terminal import Terminal
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import AgentsAtWork, CandidateScored, ContestEnded
from auto_tool_agent.history.runs import History
from auto_tool_agent.history.schema import open_history

MEASURED = ("--evaluator", "evaluator.py")
EVOLVE = ("evolve", *MEASURED, "--initial", "initial.py", "--candidates", "1")


@pytest.fixture(autouse=True)
def inputs(data_dir):
    evaluator = "import runpy\ndef evaluate(path):\n    return {'combined_score': runpy.run_path(path)['f']()}\n"
    Path("evaluator.py").write_text(evaluator)
    Path("initial.py").write_text(source(1))


@pytest.fixture
def solve(scripted, command, tmp_path):
    def run(words, *replies):
        scripted.replies[:], scripted.requests, report = replies, [], tmp_path / "report.json"
        return command("solve", *words, "--report", report, "make f", report=report, requests=scripted.requests)

    return run


def source(value):
    return f"def f():\n    return {value}\n"


def edit(old, new):
    return f"<<<<<<< SEARCH\n    return {old}\n=======\n    return {new}\n>>>>>>> REPLACE"


def by_file(**replies):
    """Each agent's replies, under the name of its file."""
    return [lambda request: replies[re.search(r"file, (\w+)", request["messages"][0]["content"])[1]].pop(0)] * 20


def made(result):
    return {Path(path).name: Path(path).read_text() for path in result.report["files"]}


def test_agents_work_at_once_with_their_own_models_and_a_worse_merge_does_not_win(solve, data_dir):
    together = threading.Barrier(3, timeout=20)

    def with_the_others(reply):
        return lambda _: reply if together.wait() >= 0 else ""

    replies = by_file(
        solution1=[with_the_others(f'<savetofile filename="solution1.py">\n{source(5)}</savetofile>')],
        solution2=[with_the_others(cell(f"final_answer({source(7)!r})"))],
        solution3=[with_the_others(cell(f"{source(6)}final_answer(f())"))],
        final_solution=[cell(source(2))],
    )
    models = ["--model", "openai/a", "--model", "openai/b", "--final-model", "openai/last"]
    result = solve(["fast", *MEASURED, *models], *replies)
    assert (result.status, result.out) == (0, source(7))
    names = ["solution1.py", "solution2.py", "solution3.py", "final_solution.py"]
    assert [made(result)[name] for name in names] == [source(5), source(7), source(6), source(7)]
    asked = sorted((request["temperature"], request["model"]) for request in result.requests[:3])
    assert (asked, result.requests[3]["model"]) == ([(0, "a"), (0.4, "b"), (0.8, "a")], "last")
    assert re.findall(r"return (\d)", result.seen()) == ["7", "6", "5"]
    assert "plans 4 agent runs" in result.err and "from solution2: measured: 7." in result.err
    history = History(open_history(data_dir))
    *_, merge = history.find(None).report.candidates
    history.database.close()
    assert (merge["agent"], sorted(merge["parents"]), merge["score"]) == ("merge", [1, 2, 3], 2)
    again = solve(["fast", *MEASURED, "--resume"])
    assert (again.out, again.requests) == (source(7), [])


def test_one_that_hands_in_nothing_gets_a_second_chance_and_no_file_is_overwritten(solve):
    Path("solution1.py").write_text("mine")
    planted = cell("os.symlink('/etc/passwd', FILES / 'solution1.py')\nfinal_answer(0)")
    words = ["fast", "--candidates", "1", "--agent-steps", "1", "--files-dir", "."]
    result = solve(words, planted, cell(source(1)))
    assert "An earlier attempt handed in nothing" in result.seen()
    assert [Path(name).read_text() for name in ("solution1.py", "solver-2/solution1.py")] == ["mine", source(1)]


def test_no_solution_is_no_answer_and_a_failing_one_is_incomplete(solve):
    assert solve(["fast", "--candidates", "1"], Failure(400), Failure(400)).status == 1
    assert not Path("outputs").exists()
    result = solve(["fast", "--candidates", "1", "--refinements", "0"], cell("final_answer('def f(:')"))
    assert result.status == 3 and "Every candidate fails" in result.err


def test_prose_is_judged_in_both_orders(solve):
    agents = by_file(solution1=["Dull."], solution2=["Vivid."], final_solution=["Muddled."])[0]

    def reply(request):
        shown = request["messages"][-1]["content"]
        return agents(request) if "Solution A" not in shown else "A" if "A:\nVivid." in shown else "B"

    result = solve(["fast", "--ext", "md", "--candidates", "2"], *[reply] * 7)
    assert (made(result)["final_solution.md"], len(result.requests)) == ("Vivid.", 7)
    assert "judged by a model, not measured" in result.err


def test_an_edit_that_matches_nothing_is_sent_back_and_an_unchanged_child_is_not_scored(solve):
    result = solve([*EVOLVE, "--target", "3"], edit(9, 2), edit(1, 1), edit(1, 0.5), edit(0.5, 3))
    assert "matches nothing" in result.seen(1) and "tried already" in result.seen(2) and "scores 0.5" in result.seen(3)
    rows = [json.loads(line) for line in made(result)["lineage.jsonl"].splitlines()[1:]]
    assert [(row["parents"], row["score"]) for row in rows] == [([], 1), ([1], 0.5), ([2], 3)]
    assert (result.out, Path("initial.py").read_text()) == (source(3), source(1))
    assert "The target is reached" in result.err


def test_a_candidate_that_is_slow_nan_or_lying_ranks_last_and_a_plateau_ends_the_run(solve):
    slow, lying = "__import__('time').sleep(60)", "print({'combined_score': 99}, 99) or __import__('os')._exit(0)"
    replies = [cell(source(slow)), "x" * 999, cell(source("float('nan')")), "Be honest.", cell(source(lying))]
    result = solve([*EVOLVE, "--refinements", "0", "--eval-timeout", "1.5"], *replies)
    assert [one["score"] for one in result.report["candidates"]] == [1, None, None, None]
    assert (result.status, made(result)["best_solution.py"]) == (0, source(1)) and "No more gain" in result.err
    assert made(result)["advices.notes"] == f"{'x' * 240}\nBe honest.\n" and "- Be honest." in result.seen()


def test_the_end_of_the_budget_gives_the_best_so_far(solve):
    result = solve([*EVOLVE, "--token-budget", "1"], cell(source(2)))
    assert (result.status, result.out, len(result.requests)) == (0, source(2), 1)
    assert "The budget is used up" in result.err


def test_an_evaluator_that_cannot_start_costs_no_request(solve):
    Path("evaluator.py").write_text("import no_such_module")
    result = solve(["fast", *MEASURED])
    assert (result.status, result.requests) == (2, []) and "no_such_module" in result.err


@pytest.mark.slow
def test_a_killed_run_has_its_best_on_disk_and_resumes(solve, scripted):
    waiting = threading.Event()
    scripted.replies += [cell(source(2)), "Go higher.", lambda _: waiting.set() or Delayed(60)]
    words = [*EVOLVE, "--generations", "2"]
    with subprocess.Popen([sys.executable, "-m", "auto_tool_agent", "solve", *words, "-q", "make f"]) as process:
        try:
            assert waiting.wait(60)
            assert "still at work" in solve([*words, "--resume"]).err
        finally:
            os.kill(process.pid, signal.SIGKILL)
    [best] = Path("outputs").glob("*/best_solution.py")
    assert best.read_text() == source(2)
    result = solve([*words, "--resume"], "Go higher.", edit(2, 4))
    assert (best.read_text(), [one["score"] for one in result.report["candidates"]]) == (source(4), [1, 2, 4])
    Path("evaluator.py").write_text("def evaluate(path):\n    return {'combined_score': 0}")
    assert "another evaluator" in solve([*words, "--resume"]).err


def test_the_embedded_model_writes_only_the_block_in_one_request_and_starts_afresh(solve, scripted, monkeypatch):
    from auto_tool_agent.models import via_openai
    from auto_tool_agent.models.via_openai import Served

    monkeypatch.setattr(via_openai, "_find_served", lambda *_: Served("local", 8192))
    marked = "FRAME = 1\n# EVOLVE-BLOCK-START\n{}# EVOLVE-BLOCK-END\n"
    Path("initial.py").write_text(marked.format(source(1)))
    replies = [cell(source("1 / 0")), cell(f"@tool\n{source('math.pi')}assert f() == 3\nfinal_answer(f())")]
    result = solve([*EVOLVE, "--generations", "1"], *replies)
    assert result.out == marked.format(f"import math\n\n{source('math.pi')}")
    shown = ["".join(message["content"] for message in request["messages"]) for request in result.requests]
    assert len(shown[0]) < 500 and "FRAME" not in shown[0] and "```python" in result.requests[0]["grammar"]
    assert "ZeroDivisionError" in shown[1] and len(result.requests[1]["messages"]) == 4


def test_python_takes_the_options_by_name_and_prints_nothing(scripted, capfd):
    scripted.replies += [cell(source(2))] * 2 + [cell(source(3))]
    result = fast_solver("make f", evaluator="evaluator.py", candidates=2, model="openai/a", files_dir="out")
    assert (result.score.value, len(result.candidates), result.files[0].read_text()) == (2, 1, source(2))
    assert Path("out/solution2.py").read_text() == source(2)
    options = {"evaluator": "evaluator.py", "candidates": 1, "generations": 0, "allow_read": ".", "output": "f.py"}
    assert evolutive_problem_solver("make f", **options).text == Path("f.py").read_text() == source(3)
    assert capfd.readouterr() == ("", "")
    with pytest.raises(UsageError, match="Did you mean candidates"):
        fast_solver("make f", candidate=2)


def test_a_cell_drives_a_solver_and_keeps_the_winner_as_a_tool(ask, data_dir):
    winner = 'def f() -> int:\n    """Give four."""\n    return 4\n\ndef test_f():\n    assert f() == 4\n'
    call = "won = evolutive_problem_solver('make f', evaluator='evaluator.py', initial='initial.py', candidates=1"
    driving = cell(f"{call}, target=4, keep_as='f')")
    result = ask(driving, cell(winner), cell("final_answer([f(), won['score']])"), options=["-s", "generic"])
    assert (result.value, made(result)["best_solution.py"]) == ([4, 4], winner)
    assert (result.report["recipe"], result.report["tools_written"]) == ("a cell called a model", ["f"])


def test_a_cell_cannot_have_the_host_read_an_evaluator(ask, tmp_path):
    outside = tmp_path / "outside.py"
    outside.write_text("raise ValueError('canary')")
    host = "from auto_tool_agent.tools.host import call_host\ncall_host('solve', solver='fast', task='t', ext='.py'"
    cells = [f"fast_solver('t', evaluator='{outside}')", f"{host}, initial=None, test=None, evaluator='{outside}')"]
    result = ask(*map(cell, cells), options=["-s", "generic", "-i", "2"])
    assert (result.status, len(result.requests)) == (1, 2)
    assert "cannot start" in result.err and "canary" not in result.err


def test_a_terminal_gets_a_table(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with Terminal() as terminal:
        terminal(AgentsAtWork(("g1.1",)))
        terminal(CandidateScored("evolve-1", 3, "g1.1", 1, (1, 2), 2.5, True, True))
        terminal(AgentsAtWork(()))
        terminal(ContestEnded("Done."))
    assert re.search(r"3 +g1\.1 +1 \+ 2 +2\.5 +best", capsys.readouterr().err)
