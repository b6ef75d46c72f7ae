import json
import zipfile
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from arro3.core import Array, DataType
from arro3.core import Table as ArrowTable
from arro3.io import write_parquet
from openpyxl import Workbook

from auto_tool_agent.tools.tables import Table, peek_tables, read_table


def workbook(name="book.xlsx", **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def rewrite_sheet(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts["xl/worksheets/sheet1.xml"]
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data.replace(old, new))


def saved(text, name="table.json"):
    Path(name).write_text(text, encoding="utf-8-sig")
    return name


def test_a_sheet_mixes_stored_values_with_typed_ones():
    rows = [
        ["Orders"],
        [],
        [None, " day ", "amount", "code", "paid"],
        [None, datetime(2024, 1, 15), 1.234, 7, True],
        [None, "31.01.2024", "2,5", "007", None],
        [None, "Total", "=SUM(C4:C5)"],
    ]
    assert read_table(workbook(Empty=[], Orders=rows)) == [
        {"day": date(2024, 1, 15), "amount": 1.234, "code": "7", "paid": True},
        {"day": date(2024, 1, 31), "amount": 2.5, "code": "007", "paid": None},
    ]


def test_zeros_that_a_cell_shows_are_kept():
    book = Workbook()
    book.active["A1"], book.active["A2"] = "code", 501
    book.active["A2"].number_format = "00000"
    book.save("book.xlsx")
    assert read_table("book.xlsx") == [{"code": "00501"}]


def test_a_formula_gives_its_result_or_else_stays_visible():
    path = workbook(Sums=[["a", "b"], [1, "=A2*2"]])
    assert read_table(path) == [{"a": 1, "b": "=A2*2"}]
    rewrite_sheet(path, b"</f><v />", b"</f><v>2</v>")
    assert read_table(path) == [{"a": 1, "b": 2}]


def test_a_wrong_declared_size_hides_no_row():
    path = workbook(Data=[["a", "b"], [1, 2]])
    rewrite_sheet(path, b'ref="A1:B2"', b'ref="A1:A1"')
    assert read_table(path) == [{"a": 1, "b": 2}]


def test_several_sheets_need_a_choice():
    path = workbook(Notes=[["note"], ["hello"]], Data=[["a", "b"], [1, 2], [3, 4]], Blank=[])
    with pytest.raises(ValueError, match=r"\['Data', 'Notes'\].*sheet='Data'"):
        read_table(path)
    with pytest.raises(ValueError, match=r"no sheet 'Dta'.*'Data'"):
        read_table(path, "Dta")
    assert read_table(path, "data") == read_table(path, 1) == [{"a": 1, "b": 2}, {"a": 3, "b": 4}]
    assert peek_tables(path, 1) == {
        "Notes": Table(["note"], [{"note": "hello"}]),
        "Data": Table(["a", "b"], [{"a": 1, "b": 2}]),
    }


def test_a_renamed_workbook_is_still_a_workbook():
    assert read_table(workbook("book.CSV", Data=[["a"], [1]])) == [{"a": 1}]


FIRST, SECOND = '{"id": "7", "day": "2024-01-15", "tags": {"a": [1]}}', '{"id": "8", "n": 1.5}'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", f"[{FIRST},\n{SECOND}]"),
        ("a.json", f'{{"count": 2, "errors": [], "data": {{"items": [{FIRST}, {SECOND}]}}}}'),
        ("a.json", f"{FIRST}\n{SECOND}\n"),
        ("a.jsonl", f"{FIRST}\r\n\r\n{SECOND}"),
    ],
)
def test_json_keeps_its_types_and_gains_dates(name, text):
    assert read_table(saved(text, name)) == [
        {"id": "7", "day": date(2024, 1, 15), "tags": {"a": [1]}, "n": None},
        {"id": "8", "day": None, "tags": None, "n": 1.5},
    ]


def test_the_keys_of_several_json_lists_are_sheets():
    path = saved('{"cats": [{"a": 1}], "dogs": [{"b": 2}]}')
    with pytest.raises(ValueError, match="sheet='cats'"):
        read_table(path)
    assert read_table(path, "dogs") == [{"b": 2}]
    assert list(peek_tables(path)) == ["cats", "dogs"]


def test_a_peek_at_large_json_reads_only_whole_rows_of_its_start():
    row = {"text": "x" * 100_000, "n": 12345}
    path = saved(json.dumps({"items": [row] * 30}) + " broken")
    assert peek_tables(path)[""].rows == [row] * 19


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '{"debug": true}', r"keys \['debug'\].*json.load"),
        ("a.json", "[1, 2]", "json.load"),
        ("a.json", '[\n{"a": 1},\n]', "not JSON.*line 3"),
        ("a.jsonl", '{"a": 1}\n{"a": \n', "Line 2 is not JSON"),
        ("a.xlsx", "a,b\n", "not a sound workbook"),
        ("a.parquet", "a,b\n1,2\n3,4\n", "not a sound Parquet file"),
    ],
)
@pytest.mark.parametrize("read", [read_table, peek_tables])
def test_refuses_what_is_no_table(read, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(saved(text, name))


def test_parquet_values_are_plain_python():
    columns = {
        "code": Array(["007", None], DataType.string()),
        "price": Array(["1.50", "2.25"], DataType.string()).cast(DataType.decimal128(9, 2)),
        "score": Array([0.5, float("nan")], DataType.float64()),
        "day": Array([19737, None], DataType.int32()).cast(DataType.date32()),
        "seen": Array([0, None], DataType.int64()).cast(DataType.timestamp("us", tz="UTC")),
    }
    write_parquet(ArrowTable.from_pydict(columns), "a.parquet", compression="snappy")
    first = {
        "code": "007",
        "price": 1.5,
        "score": 0.5,
        "day": date(2024, 1, 15),
        "seen": datetime(1970, 1, 1, tzinfo=UTC),
    }
    rows = read_table("a.parquet")
    assert rows == [first, dict.fromkeys(columns) | {"price": 2.25}]
    assert type(rows[0]["price"]) is float
    assert peek_tables("a.parquet", 1) == {"": Table(list(columns), [first])}


def test_every_format_is_read_inside_the_jail(ask):
    write_parquet(ArrowTable.from_pydict({"n": Array([1], DataType.int64())}), "a.parquet")
    paths = ["a.parquet", workbook(Data=[["n"], [1]]), saved('[{"n": 1}]'), saved("n\n1\n", "a.csv")]
    cell = f"from auto_tool_agent.tools.tables import read_table\nfinal_answer([read_table(p)[0] for p in {paths}])"
    assert ask(f"```python\n{cell}\n```").value == [{"n": 1}] * 4
