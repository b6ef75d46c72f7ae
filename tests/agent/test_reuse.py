"""A library that grows: which tools stay, which are offered, and when a small model may call one."""

import errno
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from harness import cell, doubling_tool

from auto_tool_agent.agent.briefing import Briefing, offer_for
from auto_tool_agent.agent.precedents import precedent_for
from auto_tool_agent.guest.briefing.files import describe_file
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.words import Words
from auto_tool_agent.library.recipes import Key, Recipe
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version

COSTS = "item,team,cost\nbolt,web,5\nnut,data,20\ngear,web,30\ncog,data,45\npin,web,2\naxle,data,1\n"
REQUEST = "Which items in costs.csv cost at least 20?"


def picking(name, condition):
    return cell(f'''
        @tool
        def {name}() -> list[str]:
            """List some items."""
            rows = read_table("costs.csv")
            return [row["item"] for row in rows if {condition}]

        final_answer({name}())
    ''')


@pytest.fixture
def sandbox(data_dir):
    Path("costs.csv").write_text(COSTS)
    with closing(Sandbox(data_dir, lambda _: None)) as opened:
        yield opened


def test_a_small_model_calls_the_tool_that_fits_and_writes_another_after_a_finding(embedded, ask, sandbox):
    first = ask(picking("items_over_20", 'row["cost"] >= 20'), request=REQUEST)
    assert (first.value, first.report["tools_written"]) == (["nut", "gear", "cog"], ["items_over_cost"])
    assert sandbox.recipes.all()[0].cells[0].endswith('final_answer(items_over_cost(path="costs.csv", min_cost=20))')

    call = cell('final_answer(items_over_cost(path="costs.csv", min_cost=40))')
    second = ask(call, request="List the items that cost at least 40, from costs.csv")
    assert (second.value, second.report["recipe"]) == (["cog"], "kept")
    assert (
        'root ::= "```python\\nfinal_answer(items_over_cost(path=\\"costs.csv\\", min_cost=40))\\n```" | "'
        in (second.requests[0]["grammar"])
    )
    assert "min_cost=20" in second.requests[0]["messages"][-2]["content"]

    other_prompt = ask(cell('give_up("no")'), request=REQUEST.replace("20", "30"), options=["-s", "generic.md"])
    assert "items_over_cost" not in str(other_prompt.requests)

    written = picking("costly_items", 'row["cost"] >= 99')
    third = ask(call.replace("40", "99"), written, written, request="List the items in costs.csv that cost at least 99")
    assert third.value == []
    assert "items_over_cost" not in str(third.requests[1])


def test_only_the_tool_of_the_accepted_attempt_stays(embedded, ask, sandbox):
    attempts = [("none", 'row["cost"] < 0'), ("some", 'row["cost"] > 40'), ("right", 'row["cost"] > 9')]
    replies = [picking(f"{name}_items", condition) for name, condition in attempts]
    failing = replies[1].replace("final_answer(some_items())", "final_answer(some_items()[7])")

    result = ask(replies[0], failing, replies[2], replies[2], request="the costly items in costs.csv")

    assert result.value == ["nut", "gear", "cog"]
    assert sandbox.names() == result.report["tools_written"] == ["right_items"]
    assert sandbox.current(["right_items"])["right_items"].record.calls == 2


def test_no_tool_stays_if_two_attempts_disagree(embedded, ask, sandbox):
    attempts = [("none", 'row["cost"] < 0'), ("some", 'row["cost"] > 40'), ("other", 'row["cost"] > 9')]

    result = ask(*(picking(f"{name}_items", test) for name, test in attempts), request="the costly items in costs.csv")

    assert (result.status, sandbox.names()) == (3, []) and "different answers" in result.err


@pytest.mark.parametrize(("status", "kept"), [(404, []), (403, ["count_pages"])])
def test_the_tool_of_an_incomplete_answer_stays_only_if_the_fault_is_not_its_own(ask, sandbox, site, status, kept):
    site.pages["/b"] = (status, {}, b"no")
    reply = cell(f'''
        import requests

        @tool
        def count_pages() -> int:
            """Count the pages."""
            return 2 + requests.get("{site.url}/b").ok

        final_answer(count_pages())
    ''')

    result = ask(reply, reply, request=f"count the pages of {site.url}")

    assert (result.status, sandbox.names()) == (3, kept), result.err


def test_a_rejected_rewrite_leaves_a_persons_tool_and_an_accepted_one_is_told(embedded, ask, sandbox):
    own = Version("pick", "def pick():\n    return 1\n")
    sandbox.save(own)
    wrong, right = picking("pick", 'row["cost"] < 0'), picking("pick", 'row["cost"] > 9')

    rejected = ask(wrong, cell('give_up("no way")'), request="the costly items in costs.csv")
    assert (rejected.status, sandbox.current(["pick"])["pick"].hash) == (1, own.hash)

    [warning] = ask(right, request="the costly items in costs.csv").report["warnings"]
    assert "replaced pick, which a person had written or edited" in warning
    assert warning.endswith(f"tools rollback pick {own.hash[:8]}")


def test_a_typo_is_a_failed_run_of_a_sound_tool(command, sandbox):
    source = "from auto_tool_agent.tools import read_table\ndef total(path: str, column: str = 'cost'):\n"
    sandbox.save(Version("total", f"{source}    return sum(row[column] for row in read_table(path))\n"))

    for arguments in (["cots.csv"], ["data/costs.csv"], ["costs.csv", "--column", "cots"]):
        assert command("tools", "run", "total", "--path", *arguments).status == 1
    record = sandbox.current(["total"])["total"].record
    assert (record.failures, record.failures_in_a_row) == (3, 0)

    command("tools", "run", "total", "--path", "costs.csv", "--column", "team")
    assert sandbox.current(["total"])["total"].record.failures_in_a_row == 1


def test_a_change_tests_the_importers_and_says_what_it_breaks(ask, command, sandbox):
    imports = "from sandbox.{0} import {0}\n".format
    sandbox.save(Version("double", "def double(n):\n    return 2 * n\n", model="scripted"))
    sandbox.save(Version("quadruple", f"{imports('double')}def quadruple(n):\n    return double(double(n))\n"))
    test = f"{imports('eight')}def test_eight():\n    assert eight() == 8\n"
    sandbox.save(Version("eight", f"{imports('quadruple')}def eight():\n    return quadruple(2)\n", test, "passed"))

    def verdicts():
        return {name: one.verdict for name, one in sandbox.current(["quadruple", "eight"]).items()}

    sandbox.folder.paths("double")[0].write_text("def double(n, times):\n    return times * n\n")
    said = command("tools", "list").err
    assert "quadruple is broken by the change of double. It calls double(double(n)), which does not fit" in said
    assert verdicts() == {"quadruple": "failed", "eight": "failed"}

    assert "broken" not in command("tools", "rollback", "double").err
    assert verdicts() == {"quadruple": "untested", "eight": "passed"}

    [warning] = ask(doubling_tool("return 3 * n", test="")).report["warnings"]
    assert warning.startswith("eight is broken by the change of double. test_eight failed.")


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("Summary of our security posture", "public_buckets"),
        ("which grantees are there", "public_buckets"),
        ("where does the money go", "sum_up"),
        ("what will payroll be", "sum_up"),
    ],
)
def test_a_tool_is_offered_for_its_topic_its_reads_and_the_requests_that_it_answered(sandbox, request_, expected):
    source = 'def public_buckets():\n    return read_aws("s3", "get_bucket_acl")["Grantee"]\n'
    sandbox.save(Version("public_buckets", source))
    sandbox.save(Version("sum_up", "def sum_up():\n    return 1\n", request="money by team in a.csv", model="m"))
    sandbox.index.note_answer("sum_up", "payroll in b.csv")

    offered = offer_for(Intent(request_), "", sandbox, {}, has_repo=False).fitting

    assert {"public_buckets()", "sum_up()"}.intersection(offered) == {f"{expected}()"}


def call_for(request, sandbox, body='r["cost"] >= min_cost and r["team"] == team', more=""):
    earlier = "Which items of team web in costs.csv cost at least 20?"
    source = (
        f"def items(path: str, team: str, min_cost: float{more}):\n    return [r for r in read_table(path) if {body}]\n"
    )
    sandbox.save(tool := Version("items", source, request=earlier, model="local"))
    cells = ['from sandbox.items import items\nfinal_answer(items("costs.csv", "web", min_cost=20))']
    types = {"costs.csv": {"item": ["text"], "team": ["text"], "cost": ["number"]}}
    sandbox.recipes.replace(
        Key("", ""), Recipe("1", earlier, "", "local", cells, {"items": tool.hash}, {}, 1, 1, types=types)
    )
    sources = tuple(describe_file(path.name, Words.of(request), 600) for path in Intent(request).paths(Path.cwd()))
    found = precedent_for(Intent(request), Briefing(sources, "\n".join(one.text for one in sources)), sandbox, bool)
    return found and found.call


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("team web in costs.csv cost at least 2.5", 'path="costs.csv", team="web", min_cost=2.5'),
        ("team data in same.csv cost at least 20", 'path="same.csv", team="data", min_cost=20'),
        ("team 'a\")+x(' in costs.csv cost at least 20", 'path="costs.csv", team=\'a")+x(\', min_cost=20'),
        ("team web in costs.csv cost at least 20", None),  # asked afresh
        ("team web in costs.csv cost at most 30", None),
        ("team web in costs.csv weigh at least 30", None),
        ("team web in costs.csv cost at least twenty", None),
        ("team other in costs.csv cost at least 30", None),
        ("team web in renamed.csv cost at least 30", None),
        ("team web in texts.csv cost at least 30", None),
        ("team web in absent.csv cost at least 30", None),
    ],
)
def test_a_call_is_found_only_where_the_tool_surely_fits(sandbox, words, arguments):
    Path("same.csv").write_text(COSTS)
    Path("renamed.csv").write_text(COSTS.replace("cost", "price"))
    Path("texts.csv").write_text("item,team,cost\nbolt,web,high\n")

    assert call_for(f"Which items of {words}?", sandbox) == (arguments and f"items({arguments})")


@pytest.mark.parametrize(
    "tool",
    [{"body": 'r["cost"] >= 20'}, {"body": 'min_cost and r["cost"] > 19'}, {"body": "r"}, {"more": ", cents=2000"}],
)
def test_no_call_is_found_for_a_tool_that_keeps_the_old_value(sandbox, tool):
    assert call_for("Which items of team web in costs.csv cost at least 30?", sandbox, **tool) is None


def test_a_bracket_in_the_temporary_folders_name_does_no_harm(ask, monkeypatch, tmp_path):
    (folder := tmp_path / "tmp [1]").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))

    assert ask(doubling_tool()).value == 42


def test_a_full_temporary_folder_is_named(ask, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", refuse)  # as a write fails, with no file's name

    result = ask(doubling_tool())

    assert result.status == 1
    assert f"The temporary folder, {tempfile.gettempdir()}, " in result.err and "TMPDIR" in result.err
