"""`--changes` and `--fail-if`. Where the jail is not the point, a run is handed its answer."""

import errno
import json
import os
import re
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import cell

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.events import Notice
from auto_tool_agent.core.options import Options
from auto_tool_agent.history import answers
from auto_tool_agent.output import delivery
from auto_tool_agent.runner.run import start_run
from auto_tool_agent.runner.watch import Watch

OUT = Path("out.json")
NOTHING_TO_COMPARE = "There is nothing to compare with"


def look(names, *, changes=False, fail_if=None, is_whole=True, listener=lambda _: None, provenance=(), **options):
    """A run whose answer has a row for each letter. Its changes are given as "+a -b"."""
    watch = Watch(changes, fail_if)
    OUT.unlink(missing_ok=True)
    with start_run("a request", Options(**{"output": OUT} | options), listener) as run:
        watch.start(run, "r")
        run.report.status = "answered" if is_whole else "incomplete"
        vars(run.provenance).update({"recipe": "r"}, **dict(provenance))
        names = names() if callable(names) else names
        watch.deliver(run, Answer.of([{"name": name} for name in names] if isinstance(names, str) else names))
    rows = json.loads(OUT.read_text()) if OUT.exists() else []
    signs = {"added": "+", "removed": "-", None: ""}
    given = " ".join(signs[row.get("change")] + row["name"] for row in rows)
    return SimpleNamespace(given=given, matched=watch.has_matched, warnings=" ".join(run.report.warnings))


def changes(names, **keywords):
    return look(names, changes=True, fail_if="changes", **keywords)


def fill_the_disk(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_the_baseline_is_the_first_answer_and_then_each_run_with_changes():
    look("ab")

    first, again, later = changes("bc"), changes("cb"), changes("bcd")

    assert [(one.given, one.matched) for one in (first, again, later)] == [("+c -a", True), ("", False), ("+d", True)]
    assert first.warnings == again.warnings == ""


def test_no_other_run_moves_it(capsys):
    look("a")

    assert look("ab").given == "a b"
    assert vars(look("ab", fail_if="changes")) == {"given": "a b", "matched": True, "warnings": ""}
    assert changes("ab", dry_run=True).matched and '"added"' in capsys.readouterr().out
    assert changes("ab").given == "+b"


def test_a_page_of_no_changes_cannot_pass_for_an_empty_answer():
    look("a")

    changes("a", output=Path("changes.html"))

    assert re.search(r"Only the changes are shown. Since .*: no change.", Path("changes.html").read_text())


def test_it_outlasts_the_answers_and_the_history(data_dir):
    look("a")
    for file in [*data_dir.glob("state/answers/*"), *data_dir.glob("state/history.db*")]:
        file.unlink()

    assert changes("ab").given == "+b"


def test_a_recipe_that_is_written_anew_starts_afresh():
    look("wrong")
    look("a", provenance={"is_new_recipe": True})

    assert changes("ab").given == "+b"


@pytest.mark.parametrize("other", [{"parameters": {"least": 25}}, {"scope": {"folder": "elsewhere"}}])
def test_other_parameters_or_another_scope_have_a_baseline_of_their_own(other):
    look("a")

    first = changes("xy", provenance=other)

    assert (first.given, first.matched, NOTHING_TO_COMPARE in first.warnings) == ("", False, True)
    assert (changes("xyz", provenance=other).given, changes("ab").given) == ("+z", "+b")


def test_an_incomplete_run_removes_nothing_and_is_never_the_baseline():
    look("x", is_whole=False)
    assert "This run cannot be the baseline" in changes("y", is_whole=False).warnings
    look("ab")

    short = changes("bc", is_whole=False)

    assert (short.given, "no row is shown as removed" in short.warnings) == ("+c", True)
    assert changes("bc").given == "+c -a"


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_changes_that_were_not_written_are_given_again(fault, monkeypatch):
    def fail(*_):
        raise fault

    look("a")
    with monkeypatch.context() as patch, pytest.raises((AgentError, KeyboardInterrupt)):
        patch.setattr(delivery, "_write", fail)
        changes("ab")

    assert changes("ab").given == "+b"


def test_so_are_those_whose_reader_left(monkeypatch):
    look("a")
    reader, writer = os.pipe()

    def leave(*_):
        """Once the pipe holds the rows, so that no write fails."""
        os.close(reader)

    with monkeypatch.context() as patch, os.fdopen(writer, "w") as pipe:
        patch.setattr(sys, "stdout", pipe)
        patch.setattr(delivery, "_write", leave)
        assert "the reader of the output left" in changes("ab", output=None).warnings

    assert changes("ab").given == "+b"


def test_two_runs_take_turns_so_that_a_change_is_given_once():
    look("a")
    is_waiting, second = threading.Event(), []

    def note(event):
        if isinstance(event, Notice) and event.text.startswith("Waiting"):
            is_waiting.set()

    other = threading.Thread(target=lambda: second.append(changes("ab", listener=note, output=Path("other.json"))))

    def read_slowly():
        with pytest.raises(AgentError, match="outlasted this one's --deadline"):
            changes("ab", deadline=1e-9)
        other.start()
        assert is_waiting.wait(60)
        return "ab"

    first = changes(read_slowly)
    other.join()

    assert (first.given, second[0].matched, Path("other.json").read_text()) == ("+b", False, "[]\n")


def test_a_run_that_compares_keeps_an_answer_of_any_size(monkeypatch):
    monkeypatch.setattr(answers, "LARGEST_ANSWER", 1)

    assert "is not kept" in look("a").warnings
    assert NOTHING_TO_COMPARE in changes("ab").warnings
    assert changes("abc").given == "+c"


def test_on_a_full_disk_the_changes_are_given_and_a_first_run_fails(monkeypatch):
    look("a")
    with monkeypatch.context() as patch:
        patch.setattr(Answer, "in_pieces", fill_the_disk)
        full = changes("ab")
        with pytest.raises(AgentError, match="There is no baseline, and this answer could not be kept"):
            changes("ab", provenance={"parameters": {"n": 1}})

    assert (full.given, "The baseline stays as it was" in full.warnings) == ("+b", True)
    assert changes("ab").given == "+b"


def test_what_cannot_be_compared_is_an_error_and_never_no_change(data_dir, monkeypatch):
    look("a")
    with pytest.raises(AgentError, match="shown secrets, by kms:Decrypt"):
        changes("a", provenance={"secrets": {"kms:Decrypt"}})

    [baseline] = data_dir.glob("state/baselines/r/*.gz")
    baseline.write_bytes(b"")
    with pytest.raises(AgentError, match=f"{baseline} is damaged. Delete it"):
        changes("a")

    monkeypatch.setenv("AUTO_TOOL_AGENT_KEEP_ANSWERS", "0")
    with pytest.raises(UsageError, match="answers must be kept"):
        changes(pytest.fail)
    assert look("a", fail_if="rows").matched


def test_fail_if_rows_is_about_the_whole_answer():
    assert [look(names, fail_if="rows").matched for names in ("a", "")] == [True, False]
    assert vars(look("a", changes=True, fail_if="rows")) == {"given": "", "matched": True, "warnings": ""}
    with pytest.raises(UsageError, match="a single value or a text"):
        look(3, fail_if="rows")


def test_the_command_from_a_first_answer_that_is_named_later_to_a_forgotten_recipe(ask, command, data_dir):
    def run(costs, *options):
        Path("costs.csv").write_text("team,cost,age\n" + costs.replace(" ", "\n"))
        return command("recipes", "run", "dear", "-f", "csv", *options)

    reply = cell("""
        @tool
        def dear(path: str, least: int) -> list[dict]:
            "The teams that cost at least so much."
            return [row for row in read_table(path) if row["cost"] >= least]

        final_answer(dear("costs.csv", 20))
    """)
    request, watching = "teams in costs.csv that cost at least 20", ["--changes", "--fail-if", "changes"]
    Path("costs.csv").write_text("team,cost,age\nweb,30,1\nops,21,1\ndb,22,1\n")
    ask(reply, request=request, options=["-s", "generic"])
    Path("costs.csv").write_text("team,cost,age\nweb,45,2\nops,21,2\ndb,22,2\n")
    assert ask(request=request, options=["-s", "generic", "--save-as", "dear"]).report["replayed"]

    night = run("web,45,3 ml,80,3 db,22,3", *watching, "--ignore", "age", "--key", "team")
    other = run("web,45,4 ml,80,4 db,22,4", *watching, "--set", "least=50")

    assert night.status == 4 and "1 added, 1 changed, 1 removed. Rows were matched by team." in night.err
    assert night.out.split() == [
        "change,team,cost,old_cost,age",
        "changed,web,45,30,3",
        "added,ml,80,,3",
        "removed,ops,21,,1",
    ]
    assert (other.status, other.out, NOTHING_TO_COMPARE in other.err) == (0, "change,team,cost,age\n", True)
    whole = command("runs", "answer", "-f", "json")
    assert whole.value == [{"team": "ml", "cost": 80, "age": 4}]
    assert f"in the folder {Path.cwd()}" in whole.err and "least=50" in whole.err
    assert "Add --changes" in run("", "--key", "team").err
    command("runs", "prune", "--all")
    assert len(list(data_dir.glob("state/baselines/*/*.gz"))) == 2
    command("recipes", "forget", "dear")
    assert list(data_dir.glob("state/baselines/*")) == []


def test_a_denied_region_removes_nothing_and_exit_3_outranks_4(fake_aws, ask, command):
    queues = {"us-east-1": ["a"], "eu-west-1": ["b"]}
    fake_aws.serve("sqs", "ListQueues", lambda account, region, params: {"QueueUrls": queues[region]})
    reply = cell("final_answer(read_aws('sqs', 'ListQueues'))")
    ask(reply, request="list the queues", options=["--region", "us-east-1", "--region", "eu-west-1", "--save-as", "q"])
    queues["us-east-1"].append("c")
    fake_aws.deny(region="eu-west-1", service="sqs")

    watching = ["--changes", "--fail-if", "changes", "-f", "json"]
    short = command("recipes", "run", "q", *watching, "--region", "eu-west-1", "--region", "us-east-1")

    assert (short.status, [(row["change"], "c" in row.values()) for row in json.loads(short.out)]) == (
        3,
        [("added", True)],
    )
