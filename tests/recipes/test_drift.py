"""A replay fails when a column that its code reads has another type."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent.broker.flow import Flow
from auto_tool_agent.recipes.drift import drifted, learnt

REQUEST = "the items of a.csv, dearest first"
SORTING = {
    "read_table": 'final_answer([r["item"] for r in sorted(read_table("a.csv"), key=lambda r: r["cost"])[::-1]])',
    "sql": """final_answer([r["item"] for r in sql("select item from 'a.csv' order by COST desc")])""",
    "pandas": 'final_answer(pd.read_csv("a.csv").sort_values("cost", ascending=False)["item"])',
}
BEFORE, NOW = {"a.csv": {"cost": ["number"]}}, {"a.csv": {"cost": ["text"]}}


def write_costs(*costs, note="1"):
    lines = [f"{item},{cost},{note}\n" for item, cost in zip("abcde", costs, strict=True)]
    Path("a.csv").write_text("".join(["item,cost,note\n", *lines]))


def replay(ask):
    return ask(request=REQUEST, options=["--replay-only"])


@pytest.mark.parametrize(
    ("reader", "odd", "held"),
    [
        ("read_table", "0950", "text"),
        ("read_table", "€5", "numbers and values in €"),
        ("read_table", "TBD", "text"),
        ("sql", "0950", "text"),
        ("sql", "€5", "numbers and values in €"),
        ("pandas", "€5", "text"),
    ],
)
def test_a_cost_that_is_no_longer_a_plain_number_fails_the_replay(ask, reader, odd, held):
    costs = [1, 20, 300, 4000, 5]
    write_costs(*costs)
    assert ask(cell(SORTING[reader]), request=REQUEST).value == list("dcbea")
    write_costs(*costs[:4], odd)

    failed = replay(ask)

    assert (failed.status, failed.out) == (1, "")
    assert f"In a.csv, the column 'cost' held numbers, and now holds {held}." in failed.err


def test_floats_times_empty_columns_and_columns_that_are_not_read_are_no_drift(ask):
    Path("a.csv").write_text("cost,day,tip,note\n1,2026-01-02,3,4\n")
    code = 'final_answer([[r["cost"] * 2, r["day"].year, r["tip"] or 0, len(r)] for r in read_table("a.csv")])'
    ask(cell(code), request=REQUEST)
    Path("a.csv").write_text("cost,day,tip,note\n1.5,2026-01-02 10:00,,soon\n")
    assert replay(ask).value == [[3, 2026, 0, 4]]

    Path("a.csv").write_text("cost,day,tip,note\n1.5,2026-01-02,generous,\n")

    assert "'tip' held numbers" in replay(ask).err


def test_a_recipe_of_the_first_format_learns_its_types_at_its_next_replay(ask, data_dir):
    write_costs(1, 20, 300, 4000, 5)
    ask(cell(SORTING["read_table"]), request=REQUEST)
    with closing(sqlite3.connect(data_dir / "state/library.db")) as database:
        database.executescript("UPDATE recipes SET types = '{}'")  # as the migration from that format leaves it
    assert replay(ask).value == list("dcbea")
    write_costs(1, 20, 300, 4000, "TBD")

    mended = ask(cell("final_answer(len(read_table('a.csv')))"), request=REQUEST)

    assert (mended.value, "'cost' held numbers" in mended.seen(0)) == (5, True)


@pytest.mark.parametrize(
    ("code", "is_read"),
    [
        ('row.get("cost")', True),
        ("frame.cost.max()", True),
        ('frame.agg({"cost": "max"})', True),
        ("frame.sum(numeric_only=True)", True),
        ("sql('select max(t.\"Cost\") from t')", True),
        ("sql(\"select * from 'a.csv' order by 2\")", True),
        ("sql(\"select sum(columns(*)) from 'a.csv'\")", True),
        ('[max(row.values()) for row in read_table("a.csv")]', True),
        ('[row[name] for row in read_table("a.csv") for name in row]', True),
        ('[{"cost": row["price"]} for row in read_table("a.csv")]', False),
        ('def total():\n    """Add up the cost."""\n    return read_table("a.csv")', False),
        ("sql(\"select count(*), sum(cost_usd) from 'cost.csv' order by 1\")", False),
    ],
)
def test_which_code_reads_a_column(code, is_read):
    assert bool(list(drifted(BEFORE, NOW, Flow([code], ())))) == is_read


def test_a_file_that_is_named_for_its_day_is_held_to_the_last_one():
    yesterday, today = {"costs-0301.csv": BEFORE["a.csv"]}, {"costs-0302.csv": NOW["a.csv"]}

    assert len(list(drifted(yesterday, today, Flow(['row["cost"]'], ())))) == 1
    assert learnt(yesterday, {"costs-0302.csv": {"cost": []}}) == {"costs-0302.csv": {"cost": ["number"]}}


def test_a_column_that_is_read_with_get_may_not_go_unless_it_is_of_json():
    def changes(source):
        return list(drifted({source: {"cost": [], "a": []}}, {source: {"a": []}}, Flow(['row.get("cost", 0)'], ())))

    assert (changes("s3://b/*.csv.gz"), changes("s3://b/*.json.gz")) == (["s3://b/*.csv.gz no longer has: cost"], [])


def test_one_late_cell_of_a_file_that_duckdb_reads_is_noticed(ask):
    rows = "".join(f"{'item ' * 20}{n},{n}\n" for n in range(25_000))
    Path("a.csv").write_text(f"item,cost\n{rows}")
    assert ask(cell("""final_answer(sql("select max(cost) as most from 'a.csv'"))"""), request=REQUEST).status == 0
    Path("a.csv").write_text(f"item,cost\n{rows}last,0950\n{rows[:5000].rpartition(chr(10))[0]}\n")

    assert "the column 'cost' held numbers, and now holds text" in replay(ask).err
