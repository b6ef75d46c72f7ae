import json
import sqlite3
from contextlib import closing

import pytest
from harness import cell

from auto_tool_agent.core.events import CallMade, StepFinished, Warned
from auto_tool_agent.core.report import Report
from auto_tool_agent.history.recorder import Recorder
from auto_tool_agent.history.schema import open_history

SUM = cell("final_answer(sum(range(10)))")


@pytest.fixture
def shown(command):
    return lambda *which: command("runs", "show", "-f", "json", *which).value


def test_keeps_each_step_with_its_calls_and_tokens_and_then_the_replay(ask, shown, site):
    site.pages["/n"] = [1, 2]
    fetch = "import json, urllib.request\nfinal_answer(sum(json.load(urllib.request.urlopen({!r}))))"
    replies = [cell(fetch.format(f"{site.url}/{page}")) for page in ("gone", "n")]
    request = f"add up {site.url}/n"
    first, again = ask(*replies, request=request), ask(request=request)

    run = shown(first.report["run_id"])
    assert (run["request"], run["status"], run["report"]) == (request, "answered", first.report)
    assert [(step["reply"], step["failed"]) for step in run["steps"]] == [(replies[0], True), (replies[1], False)]
    assert "404" in run["steps"][0]["observation"]
    for tokens in ("input_tokens", "output_tokens"):
        assert sum(step[tokens] for step in run["steps"]) == first.report[tokens] > 0
    calls = [(call["step"], call["target"], call["error"]) for call in run["calls"]]
    assert calls == [(1, f"GET {site.url}/n", ""), (1, f"GET {site.url}/gone", "404"), (2, f"GET {site.url}/n", "")]

    replay = shown()
    assert (replay["id"], replay["report"]["replayed"]) == (again.report["run_id"], True)
    assert [(step["reply"], step["input_tokens"]) for step in replay["steps"]] == [("", 0)]
    assert "final_answer" in replay["steps"][0]["cell"]
    assert [call["target"] for call in replay["calls"]] == [f"GET {site.url}/n"]


def test_a_step_can_be_read_before_the_next_begins(ask, data_dir):
    def peek(_request):
        with closing(sqlite3.connect(data_dir / "state" / "history.db")) as reader:
            seen = reader.execute("SELECT status, cell FROM runs JOIN steps ON run = id").fetchall()
        return cell(f"final_answer({json.dumps(seen)})")

    assert ask(cell("print(6 * 7)"), peek).value == [["unfinished", "print(6 * 7)"]]


def test_keeps_why_a_run_failed(ask, shown):
    assert ask(cell("1 / 0"), options=["-i", "1"]).status == 1
    run = shown()
    assert run["status"] == "failed"
    assert "ZeroDivisionError" in run["report"]["error"]


def test_a_damaged_history_costs_a_warning_and_not_the_answer(ask, data_dir):
    (data_dir / "state").mkdir(parents=True)
    (data_dir / "state" / "history.db").write_text("not a database" * 100)
    result = ask(SUM)
    assert result.value == 45
    assert result.err.count("The history of this run is not kept") == 1
    assert any("history.db" in warning for warning in result.report["warnings"])


def test_warns_once_if_writing_fails_halfway(data_dir):
    heard, step = [], StepFinished(1, "reply", "", "", failed=False)
    recorder = Recorder(Report(), heard.append)
    recorder.start("a request", data_dir)
    with closing(open_history(data_dir)) as other:
        other.query("DROP TABLE steps")
    recorder(step)
    recorder(step)
    recorder.finish()
    assert [type(event) for event in heard] == [Warned, StepFinished, StepFinished]


def test_shares_the_cost_out_and_keeps_the_calls_of_a_last_broken_cell(data_dir, shown, command):
    report = Report()
    recorder = Recorder(report, lambda event: None)
    recorder.start("a request", data_dir)
    for total in (0.0, 0.1, 0.3, None):
        report.cost_usd = total
        recorder(StepFinished(1, "reply", "", "", failed=False))
    for _ in range(2):
        recorder(CallMade("aws", "s3:DeleteBucket", "123456789012", "us-east-1", "refused"))
    recorder.finish()
    assert [(step["number"], step["cost_usd"]) for step in shown()["steps"]] == [(1, 0), (2, 0.1), (3, 0.2), (4, None)]
    ending = "After the last step:\n  Calls:\n    s3:DeleteBucket in 123456789012 us-east-1: refused (2 times)\n"
    assert command("runs", "show").out.endswith(ending)
