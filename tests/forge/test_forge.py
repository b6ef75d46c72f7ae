import pytest
from harness import cell, doubling_tool

DONE = cell("final_answer(0)")


@pytest.fixture
def sandbox(data_dir):
    (data_dir / "sandbox").mkdir(parents=True)
    return data_dir / "sandbox"


def test_style_and_missing_imports_cost_no_request(ask, sandbox):
    reply = cell("""
        from langchain_core.tools import tool
        import os,sys
        @tool
        def year( d ):
          unused=1
          return json.loads(str(datetime.strptime(d,'%Y').year))
        final_answer(year('2020'))
    """)

    assert ask(reply).value == 2020
    assert (
        (sandbox / "year.py")
        .read_text()
        .startswith(
            "import json\nfrom datetime import datetime\n\nfrom auto_tool_agent.tools import tool\n\n\n"
            "@tool\ndef year(d):\n"
        )
    )


def test_every_fault_is_reported_at_once_and_the_rest_does_not_run(ask, sandbox):
    reply = cell("""
        @tool
        def one(): return missing_a + missing_b
        @tool
        def two(): return "%s %s" % (1,)
        @tool
        def three(): return one()
        final_answer(1)
    """)

    result = ask(reply, DONE)

    assert result.value == 0
    assert all(text in result.seen() for text in ["missing_a", "missing_b", "placeholder", "It needs one"])
    assert list(sandbox.iterdir()) == []


@pytest.mark.parametrize("name", ["json", "final_answer", "list", "tool", "boto3"])
def test_a_tool_shadows_nothing(ask, name):
    result = ask(cell(f"@tool\ndef {name}(): return 1"), cell("final_answer(json.loads('[1]') + list('a'))"))

    assert result.value == [1, "a"]
    assert f"`{name}` would hide" in result.seen()


def test_a_tool_rewritten_at_once_at_the_same_length_runs_its_new_code_in_its_callers_too(ask):
    caller = cell("@tool\ndef more(n): return double(n) + 1\nprint(more(1))")
    first, second = (doubling_tool(f"return {k} * n", test="", then="print(double(1))") for k in (2, 3))

    assert ask(first, caller, second, cell("final_answer([double(1), more(1)])")).value == [3, 4]


def test_an_untested_tool_is_saved_only_after_a_call_has_returned(ask, sandbox):
    ask(doubling_tool("return 2 / n", test="", then="double(0)"), DONE)
    assert not (sandbox / "double.py").exists()

    result = ask(doubling_tool(test=""), request="again")
    assert (sandbox / "double.py").exists()
    assert "untested" in result.err


def test_the_last_good_version_stays_and_its_tests_guard_a_rewrite(ask, sandbox):
    ask(doubling_tool())

    result = ask(doubling_tool("return n", test=""), cell("final_answer(double(4))"), request="again")

    assert result.value == 8
    assert "test_double failed" in result.seen()
    assert "2 * n" in (sandbox / "double.py").read_text()


def test_a_wrong_test_can_be_written_again_alone(ask):
    again = cell("def test_double(): assert double(2) == 4\nfinal_answer(double(1))")

    result = ask(doubling_tool(test="assert double(2) == 5"), again)

    assert (result.value, result.report["tools_written"]) == (2, ["double"])


def test_the_model_can_read_a_tools_source(ask):
    ask(doubling_tool())

    assert "return 2 * n" in ask(cell('print(tool_source("double"))'), DONE, request="look").seen()


def test_a_test_that_needs_the_network_or_more_than_moto_has_is_skipped(ask, site):
    site.pages["/n"] = 5
    reply = cell(f"""
        @tool
        def fetch():
            try:
                return requests.get("{site.url}/n").json()
            except Exception:
                return None
        def test_web(): assert fetch() == 1
        def test_aws():
            boto3.client("sqs").list_message_move_tasks(SourceArn="a")
            assert fetch()
        def test_folder(): assert fetch and os.listdir() == []
        final_answer(fetch())
    """)

    result = ask(reply, request=f"read {site.url}/n")

    assert result.value == 5
    assert "tests: 1 passed, 2 skipped" in result.err
    assert len(site.seen) == 2  # the briefing and the cell


def test_a_test_that_kills_its_process_fails_only_its_own_tool(ask):
    reply = cell("""
        @tool
        def bad(): os._exit(0)
        def test_bad(): bad()
        @tool
        def good(): return 1
        def test_good(): assert good()
    """)

    result = ask(reply, DONE)

    assert "Its tests were stopped" in result.seen()
    assert result.report["tools_written"] == ["good"]


def test_a_missing_package_is_named(ask):
    result = ask(cell("import nope\n@tool\ndef f(): return nope\ndef test_f(): assert f()"), DONE)

    assert "No module named 'nope'" in result.seen()


def test_a_persons_tool_is_picked_up_at_the_next_step_and_their_file_left_alone(ask, sandbox):
    theirs = '\ufeff@tool\r\ndef greet( ):\r\n    """Say héllo."""\r\n    return "hi"\r\n'.encode()

    def drop(_request):
        (sandbox / "greet.py").write_bytes(theirs)
        return cell("first = greet()")

    def edit(_request):
        (sandbox / "greet.py").write_bytes(theirs.replace(b'"hi"', b'"ho"'))
        return cell("final_answer([first, greet()])")

    result = ask(drop, edit)

    assert result.value == ["hi", "ho"]
    assert "greet()  # Say héllo." in result.seen()
    assert (sandbox / "greet.py").read_bytes() == theirs.replace(b'"hi"', b'"ho"')


@pytest.mark.parametrize("broken", [b"def broken(:\n", b"def other(): pass\n", b"\xff\xfe\x00"])
def test_one_broken_file_is_reported_and_the_others_load(ask, sandbox, broken):
    (sandbox / "broken.py").write_bytes(broken)
    (sandbox / "fine.py").write_text("def fine(): return 1\n")

    result = ask(cell("final_answer(fine())"))

    assert result.value == 1
    assert [warning.split()[0] for warning in result.report["warnings"]] == ["sandbox/broken.py"]


def test_a_persons_broken_edit_leaves_the_last_good_version_and_a_removed_file_removes_the_tool(ask, sandbox):
    ask(doubling_tool())
    (sandbox / "double.py").write_text("def double(n): return 0\n")
    assert ask(cell("final_answer(double(1))"), request="second").value == 2

    (sandbox / "double.py").unlink()
    assert "NameError" in ask(cell("double(1)"), DONE, request="third").seen()


def test_a_new_tool_replaces_a_plain_function_and_follows_a_later_mend_of_its_constant(ask):
    plain, tool = cell("def top(): return 0"), cell("STEP = 1\n@tool\ndef top(): return STEP\nfirst = top()")

    assert ask(plain, tool, cell("STEP = 2\nfinal_answer([first, top()])")).value == [1, 2]


def test_the_cell_and_its_tool_share_one_class(ask):
    reply = cell("""
        class Missing(Exception): pass
        @tool
        def find(): raise Missing
        try:
            find()
        except Missing:
            final_answer(value=1)
    """)

    assert ask(reply).value == 1
