from contextlib import closing

import pytest

from auto_tool_agent.core.events import CallMade, StepFinished
from auto_tool_agent.core.report import Report
from auto_tool_agent.history.recorder import Recorder
from auto_tool_agent.history.schema import open_history


@pytest.fixture
def record(data_dir):
    def write(request="count", text="some text", **facts):
        report = Report(**{"status": "answered", "model": "small", "steps": 1, "seconds": 1.0} | facts)
        recorder = Recorder(report, lambda event: None)
        recorder.start(request, data_dir)
        recorder(CallMade("http", f"GET {text}", "", "", ""))
        recorder(StepFinished(1, text, text, text, failed=False))
        recorder.finish()

    return write


@pytest.fixture
def listed(command):
    return lambda *options: [run["id"] for run in command("runs", "list", "-f", "json", *options).value]


def test_lists_the_newest_first(record, listed):
    for run_id, request in [("c", "count Buckets"), ("a", "count 100% of queues"), ("b", "name buckets")]:
        record(request, run_id=run_id)
    assert listed() == ["b", "a", "c"]
    assert listed("-n", "2") == ["b", "a"]
    assert listed("buckets") == ["b", "c"]
    assert listed("%") == ["a"]


def test_an_empty_history(command, listed):
    assert listed() == []
    assert command("runs", "stats").out == "There are no such runs.\n"
    assert "There is no run yet" in command("runs", "show").err


def test_finds_a_run_by_either_end_of_its_id(record, command):
    record("first", run_id="2030-abc")
    record("second", run_id="2031-def")
    assert "Request: first" in command("runs", "show", "abc").out
    assert "Request: second" in command("runs", "show", "2031").out
    for wrong, message in [("203", "Give more of it"), ("xyz", 'no run "xyz"'), ("\udcff", 'no run "?"')]:
        result = command("runs", "show", wrong)
        assert result.status == 2
        assert message in result.err


def test_compares_models_on_the_same_request_and_adds_up_savings(record, command):
    record("count  them", input_tokens=100, cost_usd=None, seconds=2.0)
    record("count them", input_tokens=300, steps=4, status="failed", seconds=4.0)
    record("count them", status="interrupted")
    record("count them", model="large", input_tokens=40, output_tokens=10, cost_usd=0.5)
    for _ in range(2):
        record("count them", model=None, replayed=True, steps=0, seconds=0.2, saved_tokens=50, saved_seconds=0.8)
    record("another job")
    rows = [list(row.values())[1:] for row in command("runs", "stats", "-f", "json", "count").value]
    assert rows == [
        ["(replay)", 2, 2, 0, 0, 0, 0.2, 100, 1.6],
        ["large", 1, 1, 1, 50, 0.5, 1, 0, 0],
        ["small", 2, 1, 2.5, 200, None, 3, 0, 0],
    ]
    assert command("runs", "stats").out.endswith("Replays saved 100 tokens and 1.6 s.\n")


@pytest.mark.parametrize("words", ["list", "list -f markdown", "show", "stats"])
def test_prints_no_control_characters(record, command, words):
    text = "a\x1b[2J\x07\x9b\r\x00\udc80z"
    record(text, text, model=text, error=text, warnings=[text])
    out = command("runs", *words.split()).out
    assert "x1b" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize(("options", "left"), [("--older-than 30", "cb"), ("--keep 1", "c"), ("--all", "")])
def test_prunes_runs_with_all_their_text(record, command, listed, data_dir, options, left):
    for run_id in "abc":
        record(text=f"private to {run_id}", run_id=run_id)
    with closing(open_history(data_dir)) as database:
        database.query("UPDATE runs SET started = '2001-01-01T00:00:00Z' WHERE id = 'a'")
    assert command("runs", "prune", *options.split()).out.startswith(f"Deleted {3 - len(left)} run")
    assert listed() == list(left)
    stored = b"".join(path.read_bytes() for path in (data_dir / "state").iterdir())
    assert {run_id for run_id in "abc" if f"private to {run_id}".encode() in stored} == set(left)


@pytest.mark.parametrize("options", ["", "--keep 0", "--older-than -1", "--all --keep 1"])
def test_prunes_nothing_unless_told_what(record, command, listed, options):
    record(run_id="a")
    assert command("runs", "prune", *options.split()).status == 2
    assert listed() == ["a"]
