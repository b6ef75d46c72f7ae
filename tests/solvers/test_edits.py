from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.solvers.submission import BadEdit, child_of, is_source, only_defines, program_in

HEAD, TAIL = "def f():\n    # EVOLVE-BLOCK-START\n", "    # EVOLVE-BLOCK-END\n    return a\n"
PARENT = f"{HEAD}    a = 1\n    aa = 1\n{TAIL}"


def edit(search, replacement):
    return f"<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "text",
    [
        edit("    a = 1", "    a = 2"),
        edit("    a = 1", "    a = 3") + edit("= 3", "= 2"),
        "a = 2\naa = 1",
        PARENT.replace(" a = 1", " a = 2").replace("return a", "return 999"),
    ],
)
def test_a_change_lands_inside_the_marks(text):
    assert child_of(PARENT, text) == f"{HEAD}    a = 2\n    aa = 1\n{TAIL}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (edit("    return a", "    return 999"), "matches nothing between"),
        (edit("= 1", "= 2"), "matches 2 places"),
        (edit("", "x"), "is empty"),
        (edit("    a = 1", "# EVOLVE-BLOCK-END"), "Keep the marks"),
        ("def f():\n    a = 2\n    return a\n", "Keep the marks"),
    ],
)
def test_a_bad_edit_says_what_is_wrong(text, said):
    with pytest.raises(BadEdit, match=said):
        child_of(PARENT, text)


PIECES = st.sampled_from([*PARENT.split("\n"), *edit("a", "").split("\n"), edit("aa", "b"), edit("def f():", "")])


@given(st.lists(PIECES, max_size=8).map("\n".join))
def test_no_text_changes_what_is_outside_the_marks(text):
    child = PARENT
    with suppress(BadEdit):
        child = child_of(PARENT, text)
    assert child.startswith(HEAD) and child.endswith(f"\n{TAIL}") and child.count("EVOLVE-BLOCK") == 2


STATEMENTS = [
    "N = 3",
    "@tool\ndef g(x):\n    # stays\n    return x",
    "from smolagents import tool",
    "assert f() == 0",
    "print(f())",
    "result = f()",
    "final_answer(f())",
    "if True:\n    final_answer(1)",
]


@given(st.lists(st.sampled_from(STATEMENTS), max_size=6))
def test_the_program_in_a_cell_runs_with_nothing_of_the_jail(statements):
    program = program_in("\n".join(["N = 3", "@tool()\ndef f():\n    return math.factorial(N)", *statements]))
    names = {"print": lambda _: None}
    exec(program, names)
    assert names["f"]() == 6
    assert ("# stays" in program) == (STATEMENTS[1] in statements)
    assert "print" not in program or not any("final_answer" in one for one in statements)


def test_a_trial_and_a_result_are_no_program():
    assert only_defines("import re\ndef f(): pass") and not only_defines("def f(): pass\nprint(f())")
    assert is_source("print(1)") and not any(map(is_source, ["42", "done", "It works.", "[1, 2]"]))
