import pytest
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.output.formats import render
from auto_tool_agent.output.spec import OutputSpec, described, output_spec

COLUMNS = output_spec(Intent("List buckets with columns bucket_name, region"))
NESTED = output_spec(
    Intent('List buckets as {"buckets": [{"name": "string", "size": "integer", "tags": {"env": "prod"}}]}')
)


@pytest.mark.parametrize(
    "wording",
    [
        "with columns bucket_name, region",
        "with columns bucket_name,region.",
        "With The Columns bucket_name and region",
        "as a CSV file with the following columns: bucket_name, and region",
        "with only the fields `bucket_name` and `region`",
        "with two columns: \"bucket_name\", 'region'. Skip empty ones, and old ones.",
        "with columns [bucket_name, region]",
        "(columns: bucket_name, region)",
        "in us-east-1. Columns: bucket_name, region",
        "that have versioning, columns: bucket_name & region",
        "with these columns:\n- bucket_name\n- region\n\nThanks",
        "with columns bucket_name (its name), region",
        "with columns bucket_name, region sorted by region, bucket_name",
        "with columns bucket_name, region, and sort by name",
        "with columns bucket_name, region, newest first",
        "with columns bucket_name and region for each account",
        "with columns bucket_name, region in region us-east-1",
        "with columns bucket_name, region please",
        "with columns bucket_name, region and nothing else",
        "with columns bucket_name, region, top 5",
        "from buckets.csv with columns bucket_name, region",
        "and return the fields bucket_name, region as CSV",
        "now. The columns should be bucket_name, region",
    ],
)
def test_everyday_spellings_of_columns(wording):
    assert output_spec(Intent(f"List all s3 buckets {wording}")).columns == ("bucket_name", "region")


@pytest.mark.parametrize(
    ("request_", "columns"),
    [
        ("List buckets, columns: a, b and c", ("a", "b", "c")),
        ("List users with columns first name, last name and age", ("first name", "last name", "age")),
        ("List mails with fields from, to, order id, sort key", ("from", "to", "order id", "sort key")),
        ('List files with columns "Size, in MB" and "the name"', ("Size, in MB", "the name")),
        ("List DynamoDB tables with columns name, item_count", ("name", "item_count")),
        ("Liste with columns größe, 名前", ("größe", "名前")),
        ("List buckets with only the column name", ("name",)),
        ("List buckets with columns bucket_name", ("bucket_name",)),
    ],
)
def test_names_of_columns(request_, columns):
    assert output_spec(Intent(request_)).columns == columns


@pytest.mark.parametrize(
    ("wording", "shape"),
    [
        ('as [{"bucket_name": "string"}]', '[{"bucket_name": string}]'),
        ('[{"bucket_name": "string"}]', '[{"bucket_name": string}]'),
        ('in us-east-1. Output in the following json format:\n[{"a": "string"}]', '[{"a": string}]'),
        ('that are public. Use this schema:\n```json\n[\n  {"a": "<int>"}\n]\n```', '[{"a": integer}]'),
        ("in the shape [{a: str, 'b': [bool]}, ...]", '[{"a": string, "b": [boolean]}]'),
        (
            'as JSON like [{"name": "logs", "size": 12, "open": true}]',
            '[{"name": ..., "size": number, "open": boolean}]',
        ),
        ('now. The output should look like [{"name": "logs"}]', '[{"name": ...}]'),
        ('in the following format: [{"name": "logs"}]', '[{"name": ...}]'),
        ('now. Format: [{"name": "logs"}]', '[{"name": ...}]'),
        ('from data.csv as [{"name": "logs"}]', '[{"name": ...}]'),
        ('and return {"owner": {"id": "string"}, "n": "number"}', '{"owner": {"id": string}, "n": number}'),
        ('as {"<region>": "number"}', "{...}"),
        ('as [{"a": "string", ...}]', '[{"a": string, ...}]'),
    ],
)
def test_everyday_spellings_of_a_shape(wording, shape):
    assert described(output_spec(Intent(f"List all s3 buckets {wording}")).shape) == shape


@pytest.mark.parametrize(
    "request_",
    [
        "which columns are in sales.csv",
        "show the columns of sales.csv",
        "show the columns in sales.csv and stock.csv",
        "drop the columns a, b",
        "drop these columns: a, b",
        "sum the columns a and b",
        "sum the following columns: a and b",
        "don't show the columns a, b",
        "sales.csv has the columns: a, b. What is the total?",
        "I have a file with columns a, b. What is the total?",
        "Here is sales.csv. Columns: a, b. What is the total?",
        "sales.csv with columns a, b: what is the total?",
        "Read sales.csv with columns a, b and total b",
        "How many records in a.json with fields email and phone",
        "Find all files with columns a and b",
        "Write a SQL query for a table with columns a, b",
        "Print sales.csv with columns a and b swapped",
        "List rows with fields name and email missing",
        "List buckets with columns aligned",
        "List buckets with one column per region",
        "List buckets with columns for the name and the region",
        "List buckets with columns name, region, etc.",
        "List buckets with columns name, region, ...",
        "List buckets with columns name, size in bytes, region",
        "List buckets with columns bucket_name, region and highlight errors",
        "List users with columns a, b. Then list roles with columns c, d.",
        'Sum the sizes in [{"size": 1}, {"size": 2}]',
        'Convert this JSON to CSV: [{"a": 1}]',
        'Convert to CSV format: [{"a": 1}]',
        'Format this JSON: {"a": 1, "b": "x"}',
        'Format as JSON: [{"a": 1}]',
        'Sort these rows and output as JSON: [{"a": 2}, {"a": 1}]',
        'What is the shape of [{"a": 1}]?',
        'Count log events like {"level": "error", "code": 5}',
        'data.json has the format [{"a": "string"}]. Count its rows.',
        'My records look like [{"a": "string"}]. Count them.',
        'Validate data.json against the schema {"a": "string"}',
        'Is {"a": "string"} valid JSON?',
        'Write a function that returns data like [{"a": "string"}]',
        'POST {"kind": "text"} to the API',
        'Answer as {"type": "object", "properties": {"a": {"type": "string"}}}',
    ],
)
def test_talk_of_columns_and_data_sets_no_spec(request_):
    assert output_spec(Intent(request_)) == OutputSpec()


@pytest.mark.parametrize(
    "value",
    [
        [{"Size": 1, "REGION": "eu", "BucketName": "x"}],
        [{"Region": "other", "region": "eu", "bucket name": "x"}],
        {"count": 1, "buckets": [{"region": "eu", "bucket_name": "x"}]},
        {"region": "eu", "bucket_name": "x"},
        "Here:\n\n| Region | Bucket Name |\n|-|-|\n| eu | x |",
    ],
)
def test_code_mends_what_needs_no_model(value):
    answer = Answer.of(value)
    assert COLUMNS.unmet(answer) is None
    assert "".join(render(COLUMNS.applied(answer), "csv")) == "bucket_name,region\nx,eu\n"


def test_bare_values_fill_the_only_column():
    assert output_spec(Intent('List as [{"name": "string"}]')).applied(Answer.of(["x"])).value == [{"name": "x"}]


def test_the_last_row_is_checked_too():
    answer = Answer.of([{"bucket_name": "x", "region": None}] * 5000 + [{"Name": "x", "region": "eu"}])
    assert COLUMNS.unmet(answer) == (
        'answer[5000] lacks "bucket_name" (it has "region", "Name"). '
        'The request wants [{"bucket_name": ..., "region": ...}]. Pass that to final_answer.'
    )
    assert COLUMNS.applied(answer).value[-1] == {"Name": "x", "region": "eu"}


@pytest.mark.parametrize(
    ("spec", "value", "complaint"),
    [
        (COLUMNS, ["x"], "answer[0] has type string, not dict."),
        (COLUMNS, [("x", "eu")], "answer[0] has type list, not dict."),
        (COLUMNS, [None], "answer[0] is None."),
        (COLUMNS, "There are two.", "answer has type string, not list."),
        (COLUMNS, None, "answer is None."),
        (NESTED, [{"name": "x"}], "answer has type list, not dict."),
        (NESTED, {"buckets": [{"name": "x", "size": "1", "tags": {}}]}, 'answer["buckets"][0]["size"] has type string'),
        (NESTED, {"buckets": [{"name": "x", "size": 1.5, "tags": {}}]}, 'answer["buckets"][0]["size"] has type number'),
    ],
)
def test_an_unmet_spec_says_where(spec, value, complaint):
    assert spec.unmet(Answer.of(value)).startswith(complaint)


def test_a_nested_shape_is_applied_and_a_mapping_keeps_its_keys():
    answer = Answer.of({"Buckets": [{"Tags": {"team": "a"}, "Size": 1, "Name": "x", "Arn": "y"}], "Owner": "me"})
    assert NESTED.unmet(answer) is None
    assert "".join(render(NESTED.applied(answer), "csv")) == 'name,size,tags\nx,1,"{""team"": ""a""}"\n'


@pytest.mark.parametrize(
    ("format", "expected"),
    [("csv", "bucket_name,region\n"), ("markdown", "| bucket_name | region |\n| --- | --- |\n"), ("json", "[]\n")],
)
def test_an_empty_list_meets_any_spec_and_keeps_its_header(format, expected):
    empty = Answer.of([])
    assert (COLUMNS.unmet(empty), NESTED.unmet(empty)) == (None, None)
    assert "".join(render(COLUMNS.applied(empty), format)) == expected


def test_an_empty_spec_changes_nothing():
    answer = Answer.of(None)
    assert OutputSpec().unmet(answer) is None
    assert OutputSpec().applied(answer) is answer


PIECES = [*"[]{}:,.'\"`()\n\0 -*", "with columns ", "fields:", " as ", "json ", " and ", "a", '"a"', '{"a": "string"}']


@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_request_can_be_read(request_):
    assert output_spec(Intent(request_)).unmet(Answer.of([])) is None


@pytest.mark.parametrize(
    "piece", ["[", '{"a":', '"', " ", "json ", "a", "(", "with columns a, ", "as [{}] ", "i have "]
)
def test_a_long_repetitive_request_is_read_without_backtracking(piece):
    request = f'{piece * 20_000}? with columns {piece * 2000}% {piece * 40} x {{"a": 1}}'
    assert described(output_spec(Intent(request)).shape) in ("...", '[{"a": ...}]')
