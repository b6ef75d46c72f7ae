import pytest
from harness import cell

from auto_tool_agent.forge.extract import lost_tests

ONE, TWO = "def test_one():\n    assert f(1) == 2\n", "def test_two():\n    assert f(2) == WANTED\n"
TESTS = f"WANTED = 4\n{ONE}{TWO}"
CLASS = "class TestF:\n    def test_a(self):\n        assert f(1)\n"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (TESTS, TESTS.replace("assert f(1) == 2", '"Doubles."\n    assert (f( 1 )==2)  # so'), ""),
        (TESTS, TESTS.replace("test_one", "test_first"), ""),
        (ONE, f"import os\n{TESTS}", ""),
        ("", TESTS, ""),
        (CLASS, f"{CLASS}    def test_b(self):\n        assert f(2)\n", ""),
        (TESTS, ONE, "dropped test_two"),
        (TESTS, TESTS.replace("= 4", "= 5"), "changed test_two"),
        (ONE, f"@pytest.mark.skip\n{ONE}", "changed test_one"),
        (TESTS, ONE.replace("==", "<="), "changed test_one and dropped test_two"),
        (CLASS, CLASS.replace("f(1)", "True"), "changed TestF.test_a"),
    ],
)
def test_only_a_changed_or_dropped_test_is_warned_of(before, after, expected):
    assert lost_tests("f", before, after) == (expected and f"The model rewrote the tests of f: it {expected}.")


def test_failed_tests_show_their_values_and_a_rewrite_of_them_is_reported(ask):
    first = cell("""
        @tool
        def pets(): return [{"name": "Rex", "species": "dog", "weight": 31, "owner": "Ann"}]
        def test_count(): assert len(pets()) == 2
        def test_rows(): assert pets() == [{"name": "Rex", "species": "cat", "weight": 31, "owner": "Ann"}]
        def test_key(): assert pets()[0] and [pet["Name"] for pet in pets()]
    """)
    second = cell("def test_count(): assert len(pets()) == 1\nfinal_answer(len(pets()))")

    result = ask(first, second)

    assert "assert 1 == 2" in result.seen()
    assert "Left side: [{'name': 'Rex', 'species': 'dog', 'weight': 31, 'owner': 'Ann'}]" in result.seen()
    assert "Right side: [{'name': 'Rex', 'species': 'cat'" in result.seen()
    assert "Did you mean 'name'?" in result.seen()
    assert result.value == 1
    assert result.report["warnings"] == [
        "The model rewrote the tests of pets: it changed test_count and dropped test_rows, test_key."
    ]
