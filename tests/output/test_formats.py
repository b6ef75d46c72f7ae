import csv
import io
import json
import tracemalloc
from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from auto_tool_agent.core import FORMATS
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.output.formats import format_for, render

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
SCALARS = st.none() | st.booleans() | st.integers() | st.decimals(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda part: st.lists(part) | st.dictionaries(st.text(), part), max_leaves=8)
MARKUP = st.lists(st.sampled_from([*"\\|*_~`[]()<>!&#;:- \n\xa0aé1", "&lt;", "](x)", "<br>"])).map("".join)


def rendered(value, format):
    return "".join(render(Answer.of(value), format))


def csv_rows(value):
    return list(csv.reader(io.StringIO(rendered(value, "csv"), newline=""), strict=True))


def markdown_cells(value):
    """Each cell's text, with any markup other than a line break shown by its type."""
    cells = [token.children for token in MARKDOWN.parse(rendered(value, "markdown")) if token.type == "inline"]
    return [
        "".join(part.content if part.type == "text" else {"<br>": "\n"}.get(part.content, part.type) for part in cell)
        for cell in cells
    ]


@pytest.mark.parametrize(
    ("path", "format"),
    [(None, "markdown"), ("a.md", "markdown"), ("A.CSV", "csv"), ("a.json", "json"), ("a.py", "text"), ("a", "text")],
)
def test_the_ending_chooses_the_format(path, format):
    assert format_for(path and Path(path)) == format


def test_an_unknown_format_names_the_nearest():
    with pytest.raises(UsageError, match="Did you mean json"):
        render(Answer.of(1), "jsno")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([{"a": 1}, {"b": None, "a": True}, {"c": 1e-7}], "a,b,c\n1,,\ntrue,,\n,,0.0000001\n"),
        (["x", None], 'value\nx\n""\n'),
        ([["x", 1], ["y"]], "column_1,column_2\nx,1\ny,\n"),
        ([["name", "size"], ["x", 1]], "name,size\nx,1\n"),
        ([{"a": 1}, 2, [3]], "a,value\n1,\n,2\n,[3]\n"),
        ({"a": 1, "b": "x"}, "key,value\na,1\nb,x\n"),
        ({"x": {"key": 1}, "y": {"b": 2}}, "_key,key,b\nx,1,\ny,,2\n"),
        ({"name": ["x", "y"], "size": [1, 2]}, "name,size\nx,1\ny,2\n"),
        ({"eu": ["x", "y"], "us": []}, "key,value\neu,x\neu,y\nus,\n"),
        ({"eu": [{"a": 1}], "us": [{"a": 2}]}, "key,a\neu,1\nus,2\n"),
        ({"rows": [{"a": 1}]}, "a\n1\n"),
        ({"names": ["x"]}, "names\nx\n"),
        ({"count": 2, "rows": [{"a": 1}, {"a": 2}]}, "a,count\n1,2\n2,2\n"),
        ({"count": 0, "rows": []}, "key,value\ncount,0\nrows,[]\n"),
        ([{"tags": {"é": [Decimal("1.10")]}}], 'tags\n"{""é"": [1.10]}"\n'),
        (Decimal("1E+3"), "value\n1000\n"),
        ("Hello, world.\nBye, now.", 'value\n"Hello, world.\nBye, now."\n'),
        ([], ""),
        ({}, ""),
    ],
)
def test_any_value_is_laid_out_in_columns(value, expected):
    assert rendered(value, "csv") == expected


@pytest.mark.parametrize(
    ("value", "text", "markdown"),
    [
        (
            [{"a": "日本", "b": 1}, {"a": "x"}],
            "a     b\n----  -\n日本  1\nx\n",
            "| a | b |\n| --- | --- |\n| 日本 | 1 |\n| x |  |\n",
        ),
        (["x", "y"], "x\ny\n", "| value |\n| --- |\n| x |\n| y |\n"),
        (
            {"n": 1, "rows": [{"a": 2}]},
            "n: 1\n\na\n-\n2\n",
            "| key | value |\n| --- | --- |\n| n | 1 |\n\n| a |\n| --- |\n| 2 |\n",
        ),
        ("# Title\r\n*a|b* ", "# Title\r\n*a|b* ", "# Title\r\n*a|b* \n"),
        (-1.5, "-1.5\n", "-1.5\n"),
        (None, "null\n", "null\n"),
        ([], "", "No rows.\n"),
    ],
)
def test_text_and_markdown(value, text, markdown):
    assert (rendered(value, "text"), rendered(value, "markdown")) == (text, markdown)


def test_awkward_values_give_valid_json_and_csv():
    rows = [{"day": date(2026, 1, 2), "cost": Decimal("0.10")}, {"raw": b"\xff", "ids": {2, 1}, "cost": float("nan")}]
    assert rendered(iter(rows), "json") == (
        '[\n  {"day": "2026-01-02", "cost": 0.10},\n  {"raw": "/w==", "ids": [1, 2], "cost": null}\n]\n'
    )
    assert csv_rows(pd.DataFrame(rows)) == csv_rows(rows)
    assert csv_rows(rows) == [["day", "cost", "raw", "ids"], ["2026-01-02", "0.10", "", ""], ["", "", "/w==", "[1, 2]"]]


def test_json_is_readable_but_holds_no_control_character():
    assert rendered("é日\x1b\x9b\udc80", "json") == '"é日\\u001b\\u009b\\udc80"\n'


@pytest.mark.parametrize(
    "text",
    [
        'Sure! Here it is:\n\n```csv\nname,note\nx,"a, b"\ny,=1\n```\n\nAnything else?',
        'Hi,\n```\nname,note\nx,"a, b"\ny,=1\n```',
        "```tsv\nname\tnote\nx\ta, b\ny\t=1\n```",
        'name,note\r\nx,"a, b"\r\ny,=1\r\n',
        'Here you are:\n\nname,note\nx,"a, b"\ny,=1',
        "Hello!\n| name | note |\n|---|--:|\n| **x** | `a, b` |\n| y | =1 |\n\nBye",
        "```markdown\n| name | note |\n|-|-|\n| x | a, b |\n| y | =1 |\n```",
        "| name | note |\n|-|-|\n| x | a, b |\n\nAnd:\n\n| name | note |\n|-|-|\n| y | =1 |",
        'Done:\n```json\n[{"name": "x", "note": "a, b"}, {"name": "y", "note": "=1"}]\n```',
    ],
)
def test_csv_takes_only_the_table_from_text(text):
    assert csv_rows(text) == [["name", "note"], ["x", "a, b"], ["y", "'=1"]]


def test_a_table_in_text_loses_no_cell():
    assert csv_rows("```csv\na,a\n1,2,3\n4\n```") == [["a", "a_2", "column_3"], ["1", "2", "3"], ["4", "", ""]]
    assert csv_rows("|a|\n|-|\n|[x](http://y)<br>1\\|2|") == [["a"], ["x (http://y)\n1|2"]]


@pytest.mark.parametrize("text", ['{"a": [1]}', 'Here:\n```json\n{"a": [1]}\n```\nBye', '```\n{"a": [1]}\n```'])
def test_json_takes_an_object_from_text(text):
    assert json.loads(rendered(text, "json")) == {"a": [1]}


@pytest.mark.parametrize("text", ["123", "true", "null", '"a"', "[/x]", "{a}", "```json\n[1]\n```\n```json\n[2]\n```"])
def test_json_leaves_other_text_alone(text):
    assert json.loads(rendered(text, "json")) == text


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", "\t=1", " =1", "\r1", "\uff1d1"])
def test_a_formula_stays_text(text):
    assert csv_rows([{text: text}]) == [[f"'{text}"], [f"'{text}"]]


@pytest.mark.parametrize("number", [-5, -0.5, "-5", "-1,200.50", "-1e-3", "+3", "-4%", "-"])
def test_a_signed_number_stays_a_number(number):
    assert csv_rows([number]) == [["value"], [str(number)]]


@pytest.mark.parametrize(
    "text",
    [
        "my_bucket-1",
        "a__b_c",
        "_id",
        "arn:aws:s3:::b/*",
        "https://x.io/~a_b?c=1&d=2#e",
        "2026-01-02T03:04:05+00:00",
        "[/x]",
    ],
)
def test_ordinary_names_are_not_escaped(text):
    assert rendered([text], "markdown").endswith(f"| {text} |\n")


def test_control_characters_are_spelt_out_in_tables():
    value = [{"a": "\x1b[31m<b>\x9b\n[/x]"}]
    assert rendered(value, "text").splitlines()[2:] == [r"\x1b[31m<b>\x9b\n[/x]"]
    assert markdown_cells(value) == ["a", "\\x1b[31m<b>\\x9b\n[/x]"]


@given(MARKUP, MARKUP)
@example("a|b \\| <b> [a](b) ![a](b) &amp;", "*a* _a_ __a__ ~~a~~ `a` <http://x> \\")
def test_markdown_cells_read_back_as_the_same_text(header, cell):
    assert markdown_cells([{header: cell}]) == [header, cell]


@given(st.lists(st.tuples(st.text(), st.text(',"\r\n=-1 ')), min_size=1))
def test_csv_reads_back_equal_but_for_the_apostrophe(rows):
    for cells, row in zip(csv_rows(rows)[1:], rows, strict=True):
        for cell, text in zip(cells, row, strict=True):
            assert cell == text or (cell == f"'{text}" and not text[0].isalnum())


@given(VALUES.filter(lambda value: not isinstance(value, str)))
def test_json_reads_back_equal_and_every_table_is_a_rectangle(value):
    assert json.loads(rendered(value, "json"), parse_float=Decimal) == value
    assert len(set(map(len, csv_rows(value)))) <= 1
    assert "\x1b" not in rendered(value, "text") + rendered(value, "markdown")


@pytest.fixture(scope="module")
def large():
    return Answer.of({"n": n} if n < 99_999 else {"n": n, "late": "x"} for n in range(100_000))


@pytest.mark.parametrize(
    ("format", "other_lines", "end"),
    [("text", 2, "99999  x\n"), ("markdown", 2, "| 99999 | x |\n"), ("csv", 1, "99999,x\n"), ("json", 2, '"x"}\n]\n')],
)
def test_100_000_rows_arrive_whole(large, format, other_lines, end):
    output = "".join(render(large, format))
    assert output.count("\n") == 100_000 + other_lines
    assert output.endswith(end)


@pytest.mark.parametrize("format", [one for one in FORMATS if one != "xlsx"])
def test_a_list_is_never_held_in_memory(format):
    answer = Answer.of([{"a": "x" * 5000}] * 1000)
    tracemalloc.start()
    size = sum(map(len, render(answer, format)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < size / 5
