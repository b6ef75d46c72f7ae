from pathlib import Path

import pytest
from harness import cell
from scripted import Call, calls

from auto_tool_agent import Agent, GaveUp
from auto_tool_agent.host_tools.signatures import is_reserved

REASON = "There is no such ledger."
CHECKED_SIZE = cell('''
    @tool
    def checked_size(path: str) -> int:
        """Count the rows of an export that is not empty."""
        try:
            return len(read_table(path)) or give_up("The export is empty.")
        except Exception:
            return 0

    def test_refuses_an_empty_export():
        Path("empty.csv").write_text("id,size\\n")
        with pytest.raises(SystemExit):
            checked_size("empty.csv")

    final_answer(checked_size("export.csv"))
''')


@pytest.mark.parametrize(
    "code",
    [
        f"give_up({REASON!r})",
        f"from auto_tool_agent.tools import give_up as stop\nstop(reason={REASON!r})",
        f"try:\n    give_up({REASON!r})\nexcept:\n    pass\nfinal_answer(1 + 1)",
        f"thread = threading.Thread(target=give_up, args=[{REASON!r}])\nthread.start()\nthread.join()",
    ],
)
def test_giving_up_exits_1_at_once_and_leaves_the_output_alone(ask, code):
    Path("out.json").write_text("last week")

    result = ask(cell(code), options=["-o", "out.json"])

    assert (result.status, len(result.requests), result.report["error"]) == (1, 1, f"Gave up: {REASON}")
    assert (Path("out.json").read_text(), REASON in result.err) == ("last week", True)
    assert "give_up(reason)" in result.requests[0]["messages"][0]["content"]


def test_an_answer_that_was_sent_back_is_not_delivered_after_giving_up(ask):
    result = ask(cell("final_answer(None)"), cell(f"give_up({REASON!r})"))

    assert (result.status, result.out) == (1, "")


def test_a_tool_may_give_up_and_a_replay_that_does_keeps_its_recipe(ask):
    def count(rows, *replies):
        Path("export.csv").write_text(f"id,size\n{rows}")
        return ask(*replies, request="count the rows of export.csv")

    first, empty, later = count("a,1\n", CHECKED_SIZE), count(""), count("a,1\nb,2\n")

    assert (first.value, later.value, later.report["replayed"]) == (1, 2, True)
    assert (empty.status, empty.requests, "The export is empty." in empty.report["error"]) == (1, [], True)


def test_it_is_a_function_in_the_function_calling_style(ask):
    result = ask(calls(Call("give_up", {"reason": REASON})), options=["--style", "tools"])

    assert (result.status, result.report["error"]) == (1, f"Gave up: {REASON}")
    assert "give_up" in [one["function"]["name"] for one in result.requests[0]["tools"]]


def test_a_subagent_that_gives_up_tells_its_parent_why(ask):
    result = ask(cell('subassistant("find the ledger")'), cell(f"give_up({REASON!r})"), cell("final_answer(1 + 1)"))

    assert (result.value, REASON in result.seen(), REASON in result.report["warnings"][0]) == (2, True, True)


@pytest.mark.parametrize(
    "own",
    [
        "give_up = lambda seat: seat + 1",
        '@tool\ndef give_up(seat: int) -> int:\n    """Release a seat."""\n    return seat + 1',
    ],
)
def test_a_variable_or_tool_of_that_name_wins(ask, own):
    assert ask(cell(f"{own}\nfinal_answer(give_up(1))")).value == 2


def test_a_plug_in_or_mcp_tool_of_that_name_is_not_renamed():
    assert not is_reserved("give_up")


def test_python_raises_gave_up_unless_the_caller_has_a_function_of_that_name(scripted):
    def give_up(seat: str) -> int:
        """Release a seat."""
        return len(seat)

    scripted.replies[:] = [cell(f"final_answer(give_up({REASON!r}))")] * 2

    with Agent() as agent, pytest.raises(GaveUp, match=REASON):
        agent.run("do the job")
    with Agent(tools=[give_up]) as agent:
        assert agent.run("do the job").value == len(REASON)
