import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.forge.extract import take_apart
from auto_tool_agent.forge.statements import cells_behind, statements_of


def parts(code, earlier="", existing=()):
    return take_apart(textwrap.dedent(code), statements_of(earlier), lambda names: names & set(existing))


def test_a_tool_takes_what_it_uses_and_its_tests_take_theirs():
    found = parts("""
        import json, os
        import pytest
        RATE = 2; UNUSED = 3
        def helper(n): return n * RATE
        @pytest.fixture
        def number(): return 1
        @tool
        def scale(n): return json.dumps(helper(n))
        def test_scale(number): assert scale(number) == str(RATE)
        test_scale()
        final_answer(scale(UNUSED))
    """)

    [draft] = found.drafts
    assert all(text in draft.source for text in ["import json", "RATE = 2", "def helper", "@tool"])
    assert not any(text in draft.source for text in ["import os", "UNUSED", "pytest", "final_answer"])
    assert all(text in draft.tests for text in ["import pytest", "def number", "from sandbox.scale import RATE"])
    assert not any(text in found.code for text in ["pytest", "test_scale", "def scale"])
    assert found.code.endswith("final_answer(scale(UNUSED))")


def test_a_tool_takes_helpers_from_earlier_cells():
    [draft] = parts("@tool\ndef f(): return helper()", earlier="import zlib\ndef helper(): return zlib").drafts

    assert draft.source.startswith("import zlib\n\n\ndef helper")


@pytest.mark.parametrize(
    "code",
    [
        "rows = []\nfor n in range(3): rows.append(n)\n@tool\ndef f(): return rows",
        "rows = []\n@tool\ndef f(): rows.append(1)\nf()\nfinal_answer(rows)",
        "with open('a') as rows: pass\n@tool\ndef f(): return rows",
        "rows = client.send_message()\n@tool\ndef f(): return rows",
        "rows = requests.Session()\nrows.headers.update(a=1)\n@tool\ndef f(): return rows",
        "rows = 1\nrows = 2\n@tool\ndef f(): return rows",
    ],
)
def test_a_variable_that_changes_cannot_be_shared_with_a_tool(code):
    assert "`rows` is a variable of the cell" in parts(code).drafts[0].faults[0]


def test_a_cache_of_the_tools_own_is_no_fault():
    assert parts("seen = {}\n@tool\ndef f(n): return seen.setdefault(n, n)\nf(1)").drafts[0].faults == ()


@pytest.mark.parametrize(
    ("code", "tools"),
    [
        ('def f():\n    """Doc."""\n    return 1', ["f"]),
        ("def f(): return 1\ndef test_f(): assert f()", ["f"]),
        ("def f(): return 1", []),
        ('def f():\n    """Doc."""\n    final_answer(1)', []),
        ('def f():\n    """Doc."""\n@tool\ndef g(): return f()', ["g"]),
        ("def test_old(): assert old()", ["old"]),
    ],
)
def test_a_forgotten_decorator_is_forgiven_where_a_tool_was_clearly_meant(code, tools):
    assert [draft.name for draft in parts(code, existing=["old"]).drafts] == tools


LINES = ["a = 1", "b = a + 1; c = [b]", "s = '''x\n  y\x0c'''", "def g(): return a", "import os.path, re", "é = 'é'"]


@given(st.permutations(LINES))
def test_a_cell_with_no_tool_does_the_same_after_it_is_taken_apart(lines):
    code = "\n".join(["a = 0", *lines, "out = (a, b, c, s, g(), os.sep, é)"])
    before, after = {}, {}

    exec(code, before)
    exec(take_apart(code, [], lambda _: ()).code, after)

    assert after["out"] == before["out"]


def test_no_test_is_run_by_the_cell_and_what_stood_beside_its_call_stays():
    found = parts("""
        @tool
        def f(): return 1
        class Checks(unittest.TestCase):
            def test_f(self): assert f()
        def test_more(): assert f()
        def main():
            test_more()
            final_answer(f())
        unittest.main(exit=False)
        main()
    """)

    assert "class Checks" in found.drafts[0].tests
    assert found.code == "from sandbox.f import f\ndef main():\n    pass\n    final_answer(f())\nmain()"


def test_a_name_that_a_plain_condition_binds_ties_a_cell_to_no_earlier_one():
    polling = "while (reply := poll()).is_running:\n    pass\nfinal_answer(reply)"

    assert cells_behind([polling, polling]) == [1]
    assert cells_behind([polling, polling.replace("while", "while ready and")]) == [0, 1]
