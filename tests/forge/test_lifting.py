"""The request's values become parameters, and the cell does what it did."""

import ast
import textwrap
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.forge.lifting import Lifter, as_called, with_own_name


def cell_of(body, name="pick", doc="Pick rows."):
    lines = textwrap.indent(body if "return " in body else f"return [r for r in rows if {body}]", "    ")
    return f'def {name}():\n    """{doc}"""\n{lines}\nfinal_answer({name}())'


def lifted(request, code, taken=()):
    tools = [node.name for node in ast.parse(code).body if isinstance(node, ast.FunctionDef)]
    return Lifter(lambda name: name in taken, lambda _: False).lifted(code, tools[:1], request)


def answer_of(code, rows):
    answers = []
    exec(code, {"rows": rows, "date": date, "timedelta": timedelta, "final_answer": answers.append})
    return answers


def test_the_signature_the_name_the_docstring_and_the_call_become_general():
    code = '''@tool
def items_over_20(path: str) -> list[str]:
    """List the items in costs.csv that cost at least $20."""
    # é stays
    return [row["item"] for row in read_table(path) if row["cost"] >= 20]
final_answer(items_over_20("costs.csv"))'''

    assert (
        lifted("Which items in costs.csv cost at least 20?", code)
        == '''@tool
def items_over_cost(path: str, min_cost: float) -> list[str]:
    """List the items in `path` that cost at least `min_cost`."""
    # é stays
    return [row["item"] for row in read_table(path) if row["cost"] >= min_cost]
final_answer(items_over_cost(path="costs.csv", min_cost=20))'''
    )


def test_a_date_is_lifted_though_the_tool_imports_its_type_and_words_it_otherwise():
    body = 'from datetime import date\nreturn [r for r in rows if r["day"] > date(2025, 3, 1)]'

    code = lifted("rows after 2025-03-01", cell_of(body, doc="Pick the rows after March 1, 2025."))

    assert "Pick the rows after `start`." in code
    assert code.endswith("final_answer(pick(start=date(2025, 3, 1)))")
    assert "start" not in lifted("rows after 2025-03-01", cell_of(body.replace("import date", "import time as date")))


@pytest.mark.parametrize(
    ("request_", "body", "arguments"),
    [
        ("between 5 and 10", '5 <= r["n"] <= 10', "min_n=5, max_n=10"),
        ("top 2", 'return [round(r["n"], 2) for r in rows[:2]]', "count=2"),
        ("more than 1", 'n = 0\nfor r in rows:\n    if r["n"] > 1:\n        n += 1\nreturn [n, rows[1]]', "min_n=1"),
        ("over 100 GB", 'r["Size"] > 100 * 1024**3', "min_size=100"),
        ("last 30 days", 'r["day"] > date.today() - timedelta(days=30)', "days=30"),
        ("over 20", 'limit = 20\nreturn [r for r in rows if r["n"] > limit]', "limit=20"),
        ("in 2024", 'date(2024, 1, 1) <= r["day"] < date(2025, 1, 1)', "year=2024"),
        ("in 2024", 'r["day"].year == 2024', "year=2024"),
        ("since 1 March 2025", 'r["day"] >= date(2025, 3, 1)', "start=date(2025, 3, 1)"),
        ("until 2025-03-01", 'r["day"] <= date.fromisoformat("2025-03-01")', 'end="2025-03-01"'),
        ("of the web team", 'r["team"] == "web"', 'team="web"'),
        ("sold in Leeds", 'r["town"] == "Leeds"', 'town="Leeds"'),
        ("with no Owner tag", '"Owner" not in r["Tags"]', 'tag="Owner"'),
        (
            "under s3://b-1/logs/",
            'return read_aws("s3", "x", Bucket="b-1", Prefix="logs/")',
            'bucket="b-1", prefix="logs/"',
        ),
        ("a.csv and b.csv", 'return read_table("a.csv") + read_table("b.csv")', 'a_path="a.csv", b_path="b.csv"'),
        ("of type 't3.nano'", 'r["type"] == "t3.nano"', 'wanted_type="t3.nano"'),
    ],
)
def test_a_value_whose_role_is_known_is_passed(request_, body, arguments):
    assert lifted(request_, cell_of(body)).endswith(f"final_answer(pick({arguments}))")


@pytest.mark.parametrize(
    ("request_", "body"),
    [
        ("column 2", "return [r[2] for r in rows]"),
        ("to 2 places", 'return [round(r["n"], 2) for r in rows]'),
        ("top 3", "return [r for r in rows if len(r) == 3][:3]"),
        ("top 5 of those over 5", 'r["n"] > 5'),
        ("top 5", "return [r for r in rows[:5] if r >= rows[4]]"),
        ("over 20%", 'r["percent"] > 20 or r["share"] > 0.2'),
        ("over 20", 'return {"over_20": [r for r in rows if r["n"] > 20]}'),
        ("over 20", "return [f\"{r['n'] > 20}\" for r in rows if r['n'] > 20]"),
        ("February 2024", 'date(2024, 2, 1) <= r["day"] <= date(2024, 2, 29)'),
        ("in 2024", 'r["day"].year >= 2024 and r["day"].year < 2025'),
        ("on 2025-03-01", 'date(2025, 3, 1) <= r["day"] < date(2025, 3, 2)'),
        ("before 2025-06-01", 'r["day"] < date(2025, 6, 1) and r["day"].month < 6'),
        ("the 'cost' of each", 'return [r["cost"] for r in rows]'),
        ("named 'a.b'", 'r["name"] == "a.b" or re.match(r"a\\.b-", r["name"])'),
        ("named prod-1", 'r["name"] in ("prod-1", "PROD-1")'),
        ("running instances", 'r["state"] == "running"'),
        ("in 2024", "return sql(\"select * from t where year(d) = 2024 and d < '2025-01-01'\")"),
        ("over 20", 'return sql(f"select * from {table} where n > 20")'),
        ("over 20", 'return sql("select n > 20, count(*) from t group by 1")'),
    ],
)
def test_a_value_stays_where_a_parameter_would_mislead(request_, body):
    assert lifted(request_, cell_of(body)) == cell_of(body)


def test_a_value_in_a_query_is_bound():
    body = 'return sql("select * from t where team = \'a-1\' and n > 20 limit 5", db="SHOP")'

    code = lifted("5 rows over 20 for a-1", cell_of(body))

    assert '"select * from t where team = ? and n > ? limit ?", db="SHOP", params=[team, min_n, count])' in code


def test_a_value_that_a_helper_holds_too_stays():
    code = cell_of('r["n"] > 20 and is_large(r)') + '\ndef is_large(r): return r["n"] > 20'
    assert lifted("over 20", code) == code


def test_a_tested_tool_gets_a_default_so_that_its_tests_stay_as_they_are():
    code = cell_of('r["n"] > 20', "over_20") + "\ndef test_it(): assert over_20() == []"

    general = lifted("over 20", code, taken={"over_n"})

    assert "def over_min_n(min_n: float = 20):" in general
    assert general.endswith("final_answer(over_min_n(min_n=20))\ndef test_it(): assert over_min_n() == []")


def test_a_name_that_the_cell_uses_is_not_taken():
    code = cell_of('miles = sum(r["n"] for r in rows if r["day"].year == 2023)\nreturn miles', "miles_2023")
    assert lifted("miles in 2023", code).endswith("final_answer(miles_for_year(year=2023))")


def test_a_later_cell_may_call_the_tool_as_it_was_written_or_as_it_is():
    lifter = Lifter(lambda _: False, lambda _: False)
    lifter.lifted(cell_of('r["n"] > 20', "over_20"), ["over_20"], "over 20")

    assert lifter.lifted("print(over_20(), over_n(3))", [], "over 20") == "print(over_n(min_n=20), over_n(3))"


def test_a_tool_that_the_request_names_keeps_its_signature():
    code = cell_of('r["n"] > 20', "large_rows")
    assert lifted("large_rows should start at 20", code) == code


CONDITIONS = [
    'r["n"] >= {n}',
    '{n} > r["n"] and r["team"] != {team!r}',
    'round(r["n"] / 3, {n}) < {m} or r["team"].startswith({team!r})',
    'date({year}, 1, 1) <= r["day"] < date({next_year}, 1, 1) and r["n"] != {m}',
    '"{year}-01-01" <= str(r["day"]) <= "{year}-12-31"',
    'r["day"].year == {year} and r in rows[:{n}]',
    'limit = {n}\nmin_n = 4  # taken\nreturn [r for r in rows if limit < r["n"] + min_n and r["n"] > {m}]',
]
TEAMS = st.sampled_from(["a-1", "it's", 'say "é"', "x{0}", "n", "b\\1"])
VALUES = st.fixed_dictionaries(
    {"n": st.integers(0, 12), "m": st.integers(0, 12), "year": st.integers(2022, 2025), "team": TEAMS}
)
DAYS = st.dates(date(2022, 1, 1), date(2025, 12, 31))
ROWS = st.lists(st.fixed_dictionaries({"n": st.integers(0, 12), "team": TEAMS, "day": DAYS}), max_size=6)


def written_for(condition, values):
    return cell_of(condition.format(**values, next_year=values["year"] + 1), f"over_{values['n']}", "Of 3 in 2024.")


@given(st.sampled_from(CONDITIONS), VALUES, ROWS)
def test_lifting_keeps_the_result(condition, values, rows):
    code = written_for(condition, values)

    general = lifted("{n} to {m} in {year} for `{team}`".format(**values), code)

    assert answer_of(general, rows) == answer_of(code, rows)


@given(st.sampled_from(CONDITIONS[3:6]), st.integers(2022, 2025), ROWS)
def test_another_year_gives_what_code_written_for_that_year_gives(condition, year, rows):
    values = {"n": 4, "m": 9, "year": 2024}

    general = lifted("in 2024", written_for(condition, values)).replace("(year=2024)", f"(year={year})")

    assert answer_of(general, rows) == answer_of(written_for(condition, values | {"year": year}), rows)


def test_a_check_sees_the_values_in_their_places():
    code = cell_of('r["team"] == "a-1" and r["day"] > date(2025, 3, 1)')
    tool, _, call = lifted("a-1 after 2025-03-01", code).rpartition("\n")

    assert ast.dump(ast.parse(as_called(tool, "pick", [call])).body[0].body[1]) == ast.dump(
        ast.parse(code).body[0].body[1]
    )


@pytest.mark.parametrize(
    ("called", "expected"),
    [("list_old_user", "list_old_users"), ("list_old_roles", "list_old_roles"), ("summary", "summary")],
)
def test_a_mistyped_call_of_the_cells_one_tool_is_mended(called, expected):
    code = f"def list_old_users(): return []\nfinal_answer({called}())"
    assert with_own_name(code, ["list_old_users"], {"list_old_roles"}.__contains__).endswith(f"({expected}())")
