"""A correct cell costs one request, exits 0 and is kept. Beside each kind stands the wrong cell that resembles it."""

from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent.agent.checks.columns import is_read_soundly
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.recipes.literals import copied_values, dates_in

INCIDENTS = """id,urgency,env,state,team,closed
inc-a,high,prod,open,red,
inc-b,low,prod,done,red,
inc-c,high,dev,open,blue,
inc-d,low,dev,done,red,
"""
READ = 'rows = read_table("incidents.csv")\n'


@pytest.fixture
def outcome(ask):
    Path("incidents.csv").write_text(INCIDENTS)

    def run(request, *cells):
        result = ask(*map(cell, cells), request=request)
        assert (result.status, len(result.requests)) == (0, len(cells)), result.err
        return result.value, result.report["recipe"]

    return run


def ids_where(condition):
    return f'{READ}final_answer([row["id"] for row in rows if {condition}])'


@pytest.mark.parametrize(
    ("request_", "condition", "ids"),
    [
        ("high-urgency incidents", 'row["urgency"] == "high"', ["inc-a", "inc-c"]),
        ("production incidents", 'row["env"] == "prod"', ["inc-a", "inc-b"]),
        ("ungelöste Vorfälle", 'row["state"] == "open"', ["inc-a", "inc-c"]),
        ("incidents of the green team", 'row["team"] == "green"', []),
    ],
)
def test_a_term_of_the_question_and_a_true_none_cost_nothing(outcome, request_, condition, ids):
    assert outcome(f"{request_} in incidents.csv", ids_where(condition)) == (ids, "kept")


@pytest.mark.parametrize(
    ("look", "then", "value"),
    [
        ("rows", 'final_answer([row for row in rows if row["id"] in ["inc-b", "inc-d"]])', "inc-b"),
        ("rows", ids_where('row["id"] not in ["inc-b", "inc-d"]'), "inc-b"),
        ('Counter(row["team"] for row in rows)', ids_where('row["team"] == "red"'), "red"),
        ("rows", 'final_answer({t: sum(r["team"] == t for r in rows) for t in ["red", "blue"]})', "red"),
    ],
)
def test_a_step_done_by_eye_is_not_kept(outcome, look, then, value):
    _, recipe = outcome("look into incidents.csv", f"from collections import Counter\n{READ}print({look})", then)

    assert recipe == f'its code holds the data value "{value}"'


@pytest.mark.parametrize(
    ("condition", "warning"),
    [
        ('row["env"] == "production"', "It compares env with a value that the data spells 'prod'."),
        ('row.get("stage") == "prod"', "It reads a key that the data does not have."),
    ],
)
def test_a_none_that_rests_on_a_wrong_spelling_or_key_is_incomplete(outcome, ask, condition, warning):
    result = ask(*[cell(ids_where(condition))] * 3, request="production incidents in incidents.csv")

    assert (result.status, result.report["warnings"][0]) == (3, warning)


def test_a_total_may_be_left_out(outcome):
    Path("costs.csv").write_text("Service,cost\nService total,7\nS3,1\nEC2,2\nRDS,3\n")
    code = 'final_answer(sum(row["cost"] for row in read_table("costs.csv") if row["Service"] != "Service total"))'

    assert outcome("what did we spend, by costs.csv?", code) == (6, "kept")


def test_the_advice_of_an_error_may_be_followed(outcome):
    Path("bills.csv").write_text("id,cost\n" + "".join(f"b{n},{n}\n" for n in range(40)) + "late,pending\n")
    code = 'final_answer(sum(row["cost"] or 0 for row in read_table("bills.csv"{})))'

    assert outcome("sum bills.csv", code.format(""), code.format(', missing=["pending"]')) == (780, "kept")


def test_a_mended_tool_may_keep_its_constants(outcome):
    source = '@tool\ndef price(n: int) -> int:\n    """Give the price."""\n    return n * 4711 {}\n'
    outcome("the price of 1", source.format("- 1") + "final_answer(price(1))")
    look = "print(inspect.getsource(price))"

    mended = outcome("fix the tool price", f"import inspect\n{look}", source.format("") + "final_answer(price(2))")

    assert mended == (9422, "kept")


def test_keys_that_were_never_used_are_a_finding(outcome, aws):
    for name in ("ada", "bob"):
        aws("iam").create_user(UserName=name)
        aws("iam").create_access_key(UserName=name)
    code = """
        iam, rows = boto3.client("iam"), []
        for key in read_aws("iam", "list_access_keys"):
            used = iam.get_access_key_last_used(AccessKeyId=key["AccessKeyId"])["AccessKeyLastUsed"]
            rows.append({"user": key["UserName"], "last_used": used.get("LastUsedDate")})
        final_answer(rows)
    """

    rows, recipe = outcome("Each access key and when it was last used", code)

    assert (rows, recipe) == ([{"user": name, "last_used": None} for name in ("ada", "bob")], "kept")


def test_athenas_own_workgroup_is_no_sample(outcome, aws):
    aws("athena").create_work_group(Name="reports")
    code = """
        def state(workgroup="primary"):
            return boto3.client("athena").get_work_group(WorkGroup=workgroup)["WorkGroup"]["State"]
        final_answer(state(workgroup="primary"))
    """

    assert outcome("Is the standard Athena work group of my AWS account on?", code) == ("ENABLED", "kept")


def test_an_empty_column_of_a_file_stands_and_a_wrong_key_does_not(outcome, ask):
    code = READ + 'final_answer([{{"id": row["id"], "end": row.get("{}")}} for row in rows])'

    assert outcome("when each of incidents.csv ended", code.format("closed"))[1] == "kept"
    wrong = ask(*[cell(code.format("ended"))] * 3, request="the ends of incidents.csv")
    assert (wrong.status, "The column 'end' is empty in every row." in wrong.report["warnings"]) == (3, True)


@pytest.mark.parametrize(
    ("value", "is_sound"),
    [
        ('row.get("KeyName")', True),
        ('row["State"].get("Name")', True),
        ('row.get("Name")', False),
        ('row.get("Owner", "N/A")', False),
        ('"N/A"', False),
        ('tags.get("Owner")', True),
        ('tags.get("team")', False),
        ('owners.get(row["Id"])', False),
    ],
)
def test_where_an_empty_column_was_read(value, is_sound):
    code = f'[{{"id": row["Id"], "column": {value}}} for row in rows]'

    assert is_read_soundly("column", [code], [{"Id", "KeyName", "State"}, {"Name"}], "{'Key': 'Team'}") is is_sound


@pytest.mark.parametrize(
    "code",
    [
        'read_aws("acm", "list_certificates"), boto3.client("acm")',
        '[{"kind": "acm", "state": "pending" if late else "done"} for late in rows]',
        'query(workgroup="primary"), row["state"] == "FAILED"',
    ],
)
def test_settings_and_labels_are_no_copies(code):
    assert not copied_values(code, "['acm', 'pending', 'primary', 'FAILED']", "the failures", ())


@pytest.mark.parametrize(
    ("request_", "dates"),
    [("in March 2025", []), ("im März 2025", []), ("in March", ["2025-03-01"]), ("2025 to last month", ["2025-03-01"])],
)
def test_a_request_that_names_the_year_gives_its_dates(request_, dates):
    assert dates_in('day >= "2025-03-01"', Intent(request_)) == dates
