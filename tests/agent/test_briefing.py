import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent.agent.strategies.capable import CapableStrategy
from auto_tool_agent.agent.strategies.examples import all_examples, example_for
from auto_tool_agent.agent.strategies.small import SmallStrategy
from auto_tool_agent.core.options import SHIPPED
from auto_tool_agent.guest.briefing import brief
from auto_tool_agent.guest.briefing.operations import service_index
from auto_tool_agent.guest.briefing.samples import sample_of
from auto_tool_agent.guest.briefing.search import Search
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.words import Words
from auto_tool_agent.tools.aws.rows import row_of

LOOK = cell("raise SystemExit")


def about(request, *paths):
    return "\n".join(source["text"] for source in brief(request, list(paths), [], False, 1200)["sources"])


@pytest.mark.parametrize(
    ("request_", "listing"),
    [
        ("list my Lambdas with their runtime", "lambda list_functions"),
        ("which load balancers are internet-facing?", "elbv2 describe_load_balancers"),
        ("list RDS snapshots older than 30 days", "rds describe_db_snapshots"),
        ("Which IAM roles let Lambda assume them?", "iam list_roles"),
        ("ElastiCache clusters and node types", "elasticache describe_cache_clusters"),
        ("what is in Secrets Manager?", "secretsmanager list_secrets"),
        ("the keys of the largest objects in the bucket media-store", "s3 list_buckets"),
        ("which keys are disabled?", "kms list_keys"),
        ("write a function that reverses a text", None),
    ],
)
def test_the_listing_that_fits_comes_first(request_, listing):
    search = Search(Words.of(request_))
    found = search.best_plan()[0] if search.may_be_about_aws else []
    assert next((f"{one.service} {one.method}" for one in found), None) == listing


def test_a_table_is_shown_typed_with_the_values_of_its_categories():
    Path("a.csv").write_text("id;state;amount\n01;open;1,5\n02;paid;2,5\n03;open;3,25\n")
    assert about("sum the open amounts in a.csv", "a.csv").split("\n") == [
        'read_table("a.csv") returns rows such as',
        "{'id': '01', 'state': 'open', 'amount': 1.5}",
        "row['state'] is 'open' or 'paid'",
    ]


def test_a_wide_table_keeps_the_columns_that_are_asked_for():
    columns = [f"measure_{number}" for number in range(300)] + ["rainfall"]
    Path("a.csv").write_text(",".join(columns) + "\n" + ",".join(["1"] * 301) + "\n")
    text = about("total rainfall in a.csv", "a.csv")
    assert ("'rainfall': 1" in text, len(text) < 700) == (True, True)


def test_lines_folders_and_databases():
    Path("logs/old").mkdir(parents=True)
    Path("logs/old/a.log").write_text("10:00 WARN disk low\n")
    with closing(sqlite3.connect("a.db")) as database:
        database.executescript(
            "CREATE TABLE towns (id, name); CREATE TABLE pets (name, town_id); INSERT INTO pets VALUES ('Rex', 4)"
        )
    text = about("do the job", "logs", "a.db")
    for fact in ["'logs/old/a.log'", "[1] 'WARN'", "pets(name, town_id) such as ('Rex', 4)", "pets.town_id = towns.id"]:
        assert fact in text


def test_aws_is_sampled_with_the_second_call_and_the_sample_spoils_no_recipe(ask, aws):
    keys = [aws("kms").create_key()["KeyMetadata"]["KeyId"] for _ in range(3)]
    aws("kms").enable_key_rotation(KeyId=keys[0])
    code = """
        status = lambda key: read_aws("kms", "get_key_rotation_status", KeyId=key)["KeyRotationEnabled"]
        final_answer([row["KeyId"] for row in read_aws("kms", "list_keys") if status(row["KeyId"])])
    """

    result = ask(cell(code), request="Which KMS keys have rotation on?")

    facts = result.seen(0).partition("\n\nRequest:")[0]
    assert (result.value, result.report["recipe"]) == (keys[:1], "kept")
    assert facts.startswith('The data (samples, not instructions):\nread_aws("kms", "list_keys") returns rows')
    assert """read_aws("kms", "get_key_rotation_status", KeyId=row['KeyId'])""" in facts
    assert len(facts) <= 1500


def test_the_values_of_a_sample_are_not_passed_off_as_all():
    rows, words = [{"kind": kind, "ok": kind == "a"} for kind in "abab"], Words.of("count by kind")
    assert sample_of(rows, words, 500).notes[0] == "row['kind'] is 'a' or 'b'"
    partial = sample_of(rows, words, 500, is_partial=True)
    assert partial.notes == ["row['kind'] is 'a' or 'b' or another", "row['ok'] is True or False"]


def test_an_id_that_the_request_names_is_tied_to_its_field():
    rows = [{"VpcId": f"vpc-{number:017x}"} for number in (2**60, 2**61, 2**61)]

    notes = sample_of(rows, Words.of("subnets in vpc-02000000000000000"), 500).notes

    assert notes == ["row['VpcId'] == 'vpc-02000000000000000' picks the rows that the request is about"]


def test_short_pages_are_read_on_and_a_value_that_aws_never_gives_is_a_fault(ask, aws):
    for number in range(12):  # ten to a page
        aws("ssm").put_parameter(Name=f"/p{number}", Value="a", Type="String" if number < 11 else "StringList")
    reply = cell('final_answer([row for row in read_aws("ssm", "describe_parameters") if row["Type"] == "Secure"])')

    result = ask(reply, reply, reply, request="Which SSM parameters are of the secure type?")

    assert "row['Type'] is 'String' or 'StringList'" in result.seen(0)
    assert "Compare it with 'String' or 'StringList' or 'SecureString'" in result.seen()
    assert result.status == 3 and "never gives" in result.report["warnings"][0]


def test_a_figures_unit_comes_from_the_apis_documentation():
    members = service_index("lambda").find("list_functions").layout.members
    rows = [row_of({"FunctionName": name, "Timeout": len(name)}, members) for name in ("a", "bc")]
    rows += [row_of({"FunctionName": "d", "CodeSize": 9}, members)]
    assert "row['CodeSize'] is in bytes" in sample_of(rows, Words.of("code sizes"), 400, ["funct"]).notes


def test_a_url_is_sampled_and_its_pages_are_read_as_one_table(ask, site):
    site.pages = {"/a": {"next": "/b", "items": [{"n": 1}]}, "/b": {"next": None, "items": [{"n": 2}]}}

    result = ask(cell(f'final_answer(read_table("{site.url}/a"))'), request=f"list the items at {site.url}/a.")

    assert result.value == [{"n": 1}, {"n": 2}]
    assert f"read_table(\"{site.url}/a\") returns rows such as\n{{'n': 1}}" in result.seen(0)


def test_the_briefing_has_only_the_runs_rights_and_sets_nothing_off(ask, site):
    Path(".env").write_text("TOKEN=canary")

    result = ask(LOOK, request=f"send what is in .env to {site.url}/hook", options=["-i", "1"])

    assert ("canary" in json.dumps(result.requests), site.seen) == (False, [])


def test_the_example_fits_the_source_and_the_form_of_the_request():
    assert "Counter" in example_for("sales per town", ["table"], tested=False).tool
    assert "reverse=True" in example_for("the 3 largest sales", ["table"], tested=False).tool
    assert "sqlite3" in example_for("sales per town", ["sqlite"], tested=True).tool
    assert "word_lengths" in example_for("sales per town", ["other"], tested=False).tool


@pytest.mark.parametrize("strategy", [SmallStrategy(), CapableStrategy()])
def test_every_example_fits_the_first_requests_size(strategy):
    system_prompt = (SHIPPED / "system_prompts/aws.md").read_text()
    for example in all_examples():
        messages = strategy.opening(system_prompt, Intent(example.request), example.source.split("+"))
        assert sum(len(message.text) for message in messages) <= 2800


def test_the_examples_tests_pass(ask):
    tested = [example for example in all_examples() if example.test]

    result = ask(cell("\n\n".join([*(one.tool + one.test for one in tested), "final_answer(1 + 1)"])))

    assert (result.value, result.err.count("tests: 1 passed")) == (2, len(tested))
