"""Under `--no-samples`, no value of the data reaches the model."""

from pathlib import Path

import pytest
from harness import cell

REQUEST = "the teams in a.csv with columns team, cost"
ANSWER = cell('final_answer([{"team": r["team"], "cost": r["cost"] + 1} for r in read_table("a.csv")])')


@pytest.fixture(autouse=True)
def table():
    Path("a.csv").write_text("team,cost\nhush,7351\n")


def test_prints_errors_hints_and_findings_hold_no_values(ask):
    cells = [
        'rows = read_table("a.csv")\nprint(rows)\nimport os\nos.write(1, rows[0]["team"].encode())\nrows',
        'int(rows[0]["team"])',
        "totl",
        'final_answer([{r["team"]: r["cost"]} for r in rows])',
        'print(search_tools("read a table"))',
    ]

    result = ask(*map(cell, cells), ANSWER, request=REQUEST, options=["--no-samples"])

    seen = "\n".join(map(result.seen, range(6)))
    assert result.value == [{"team": "hush", "cost": 7352}]
    assert "hush" not in seen and "7351" not in seen
    told = ["'team': text, 'cost': number", 'int(rows[0]["team"])\nValueError', "name 'totl'", "the form", "Output:\n["]
    assert [one for one in told if one not in seen] == []


def test_a_failed_replay_quotes_no_value(ask):
    ask(cell('final_answer([int(r["cost"]) for r in csv.DictReader(open("a.csv"))])'), request="the costs in a.csv")
    Path("a.csv").write_text("team,cost\nweb,hush\n")

    seen = ask(cell('give_up("seen")'), request="the costs in a.csv", options=["--no-samples"]).seen()

    assert "now fails" in seen and "hush" not in seen
