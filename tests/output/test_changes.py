from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.output.changes import compare, has_rows
from auto_tool_agent.output.formats import render


def changes(old, new, *arguments, **keywords):
    return compare(Answer.of(old), Answer.of(new), *arguments, **keywords)


def rows(header, *lines):
    return [dict(zip(header.split(), line, strict=True)) for line in lines]


def as_lines(found):
    return "".join(render(found.answer, "csv")).splitlines()


def test_rows_are_added_removed_and_changed_with_their_old_values():
    old = rows("name size owner", ("a", 1, "ann"), ("b", 2, "bob"), ("c", 3, "cy"), ("d", 4, "di"))
    new = rows("name size owner", ("e", 5, "ed"), ("d", 4, None), ("b", 7, "bob"), ("a", 1, "ann"))

    found = changes(old, new)

    assert as_lines(found) == [
        "change,name,size,old_size,owner,old_owner",
        "added,e,5,,ed,",
        "changed,d,4,4,,di",
        "changed,b,7,2,bob,bob",
        "removed,c,3,,cy,",
    ]
    assert (found.counts, found.key, found.notes) == ({"added": 1, "changed": 2, "removed": 1}, ["name"], [])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([{"a": 1}, {"a": 2}], [{"a": 2}, {"a": 1}]),
        ([{"a": 1, "b": 2}], [{"b": 2, "a": 1}]),
        ([{"a": 1, "b": Decimal("2.50"), "c": 0, "d": 10**30}], [{"a": 1.0, "b": 2.5, "c": -0.0, "d": 1e30}]),
        ([{"tags": [{"k": "a", "v": [1, 2]}, {"k": "b"}]}], [{"tags": [{"k": "b"}, {"v": [2, 1], "k": "a"}]}]),
        ([{"a": 1, "b": None}, {"b": 2}], [{"a": 1}, {"b": 2}]),
        ("one\ntwo\n", "two\none"),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        ([], []),
        (None, None),
    ],
)
def test_order_and_the_spelling_of_a_number_are_no_change(old, new):
    found = changes(old, new)

    assert (found.answer.value, found.counts) == ([], {})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (1, True),
        (0, False),
        (1, "1"),
        (None, ""),
        (None, []),
        ([], {}),
        (2**64, 2**64 + 1),
        (Decimal("0." + "1" * 60), Decimal("0." + "1" * 59 + "2")),
        (Decimal("1e99999"), Decimal("2e99999")),
        ([1, 1, 2], [1, 2, 2]),
        ({"a": 1}, [["a", 1]]),
        ("\ud800", "\ud801"),
    ],
)
def test_values_that_only_look_alike_are_a_change(old, new):
    [row] = changes([{"id": 1, "v": old}], [{"id": 1, "v": new}]).answer.value

    assert repr([row["old_v"], row["v"]]) == repr(Answer.of([old, new]).value)


@pytest.mark.parametrize(
    ("header", "old", "new", "key"),
    [
        ("cost team", [(1, "web")], [(2, "web")], ["team"]),
        ("port UserId", [(1, 7)], [(2, 7)], ["UserId"]),
        ("State Created InstanceId", [("on", "2030-01-01", "i-1")], [("off", "2030-01-02", "i-1")], ["InstanceId"]),
        ("status count", [("on", 1), ("off", 2)], [("on", 3), ("off", 2)], ["status"]),
        ("day cost", [("2030-01-01", 1)], [("2030-01-01", 2)], ["day"]),
        ("name id n", [("a", "1", 1), ("a", "2", 1)], [("a", "1", 2)], ["id"]),
        ("name id n", [("a", "1", 1)], [("a", "1", 2), ("a", "2", 1)], ["id"]),
        ("name id n", [(None, "1", 1), ("a", "2", 1)], [("a", "2", 2)], ["id"]),
        ("Region name n", [("x", "a", 1), ("y", "a", 1)], [("x", "a", 1), ("y", "a", 2)], ["name", "Region"]),
        ("name account_id n", [("a", "1", 1)], [("a", "1", 2)], ["name", "account_id"]),
        ("Account Region n", [("1", "x", 1), ("2", "x", 1)], [("1", "x", 2)], ["Account", "Region"]),
        ("team month n", [("a", "May", 1), ("a", "June", 1), ("b", "May", 1)], [("a", "May", 2)], ["team", "month"]),
    ],
)
def test_rows_are_matched_by_the_first_ids_or_names_that_are_unique_in_both(header, old, new, key):
    found = changes(rows(header, *old), rows(header, *new), key if "month" in key else ())

    assert (list(found.key), found.counts["changed"]) == (key, 1)


def test_a_name_in_another_region_is_another_row():
    found = changes(rows("name Region", ("a", "x")), rows("name Region", ("a", "y")))

    assert as_lines(found)[1:] == ["added,a,y", "removed,a,x"]


def test_with_no_key_whole_rows_are_compared_and_repeats_count():
    found = changes(rows("team n", ("a", 1), ("a", 1), ("a", 2)), rows("team n", ("a", 1), ("a", 3)))

    assert (as_lines(found)[1:], found.key) == (["removed,a,1", "removed,a,2", "added,a,3"], [])


def test_a_named_key_that_repeats_or_is_empty_pairs_no_rows():
    old = rows("id n", (1, 1), (1, 2), (2, 1), (None, 1))
    new = rows("id n", (1, 1), (1, 3), (2.0, 5), (None, 2))

    found = changes(old, new, ["id"])

    assert sorted(as_lines(found)[1:]) == ["added,,2,", "added,1,3,", "changed,2.0,5,1", "removed,,1,", "removed,1,2,"]
    assert "Some rows have the same id" in found.notes[0]


def test_an_ignored_column_is_shown_and_never_counts():
    old, new = rows("name age n", ("a", 1, 1), ("b", 1, 1)), rows("name age n", ("a", 2, 1), ("b", 2, 5))

    assert as_lines(changes(old, new, ignored=["age"])) == ["change,name,age,n,old_n", "changed,b,2,5,1"]
    assert changes({"at": 1, "rows": old}, {"at": 2, "rows": old}, ignored=["at"]).counts == {}
    assert changes({"at": 1, "n": 1}, {"at": 2, "n": 1}, ignored=["at"]).counts == {}


def test_a_column_that_comes_or_goes_counts_as_empty_on_the_other_side():
    found = changes([{"id": 1, "went": "x"}, {"id": 2}], [{"id": 1, "came": "y"}, {"id": 2}])

    assert as_lines(found) == ["change,id,came,old_came,went,old_went", "changed,1,y,,,x"]
    assert ["earlier answer has no column came" in found.notes[0], "no column went" in found.notes[1]] == [True, True]


def test_the_answers_own_columns_are_never_overwritten():
    old, new = rows("id change n old_n", (1, "up", 1, "x")), rows("id change n old_n", (1, "down", 2, "x"))

    assert as_lines(changes(old, new)) == ["change,id,change_2,old_change,n,old_n_2,old_n", "changed,1,down,up,2,1,x"]


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        (3, 4, ["change,value,old_value", "changed,4,3"]),
        ("fine", "broken", ["change,value,old_value", "changed,broken,fine"]),
        ("a\nb", "b\nc", ["change,line", "added,c", "removed,a"]),
        (["a", "b"], ["b", "c"], ["change,value", "added,c", "removed,a"]),
        ([1, 2], [2, 3], ["change,value", "removed,1", "added,3"]),
        ([["a", "x"]], [["a", "y"]], ["change,column_1,column_2,old_column_2", "changed,a,y,x"]),
        ({"a": 1, "b": 2}, {"a": 5}, ["change,key,value,old_value", "changed,a,5,1", "removed,b,2,"]),
        ({}, {"a": {"key": 1}}, ["change,key_2,key", "added,a,1"]),
        ({"a": {"n": 1}}, {"a": {"n": 2}}, ["change,key,n,old_n", "changed,a,2,1"]),
        ({"a": [1, 2], "b": [3, 4]}, {"a": [1, 2, 5], "b": [3, 4]}, ["change,key,value", "added,a,5"]),
        ({"a": [{"id": 1}]}, {"a": [{"id": 1}], "b": [{"id": 2}]}, ["change,key,id", "added,b,2"]),
        (
            {"team": ["a", "b"], "n": [1, 2]},
            {"team": ["a", "b"], "n": [2, 1]},
            ["change,team,n,old_n", "changed,a,2,1", "changed,b,1,2"],
        ),
        (
            {"count": 0, "found": []},
            {"count": 1, "found": [{"id": 7}]},
            ["change,id,key,value,old_value", "added,7,,,", "changed,,count,1,0"],
        ),
        ("None found.", [{"id": 7}], ["change,id,value", "removed,,None found.", "added,7,"]),
        ([{"a": 1}], [], ["change,a", "removed,1"]),
        ([{"a": 1}], [{"a": 1}], ["change,a"]),
    ],
)
def test_an_answer_of_any_shape_is_compared(old, new, lines):
    assert as_lines(changes(old, new)) == lines


def test_an_incomplete_answer_removes_nothing():
    old, new = rows("id n", (1, 1), (2, 1), (None, 1)), rows("id n", (1, 2), (3, 1))

    assert changes(old, new, ["id"], is_complete=False).counts == {"changed": 1, "added": 1}


@pytest.mark.parametrize(
    ("key", "ignored", "message"),
    [
        (["nme"], [], '--key: there is no column "nme". Did you mean name\\? There are: name, age.'),
        ([], ["Age"], '--ignore: there is no column "Age"'),
        (["name"], ["name"], "cannot both match rows and be ignored"),
        ([], ["name", "age"], "leaves no column to compare"),
    ],
)
def test_a_wrong_column_is_an_error_even_if_nothing_changed(key, ignored, message):
    same = rows("name age", ("a", 1))

    with pytest.raises(UsageError, match=message):
        changes(same, same, key, ignored)
    assert changes([], [], key, ignored).counts == {}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *((one, False) for one in ([], {}, {"count": 0, "found": []}, {"a": [], "b": []})),
        *((one, True) for one in ([0], [{}], {"a": 0}, {"count": 1, "found": ["x"]})),
        *((one, None) for one in (0, 3, "None found.", False, None)),
    ],
)
def test_whether_an_answer_has_rows(value, expected):
    assert has_rows(Answer.of(value)) is expected


TABLES = st.lists(st.tuples(st.sampled_from([None, "a", "b", "c"]), st.sampled_from([None, 0, 1])), max_size=5)


@given(TABLES, TABLES, st.booleans())
def test_the_changes_turn_the_old_rows_into_the_new(old, new, is_keyed):
    table = Counter(old)
    for row in changes(rows("name n", *old), rows("name n", *new), ["name"] * is_keyed).answer.items():
        table[row["name"], row["n"]] += -1 if row["change"] == "removed" else 1
        if row["change"] == "changed":
            table[row["name"], row["old_n"]] -= 1

    assert table == Counter(new)
