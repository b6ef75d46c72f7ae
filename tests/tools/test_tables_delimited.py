import csv
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.tools.tables import Table, peek_tables, read_table

PETS = [{"name": "Zoë", "weight": 4.5}, {"name": "Rex", "weight": 30.0}]


def saved(text, name="table.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def column(*cells, name="value", **options):
    text = f"{name};note\n" + "".join(f"{cell};x\n" for cell in cells)
    return [row[name] for row in read_table(saved(text), **options)]


@pytest.mark.parametrize(
    "text",
    [
        "name,weight\nZoë,4.5\nRex,30",
        "name;weight\r\nZoë;4,5\r\nRex;30\r\n",
        "name\tweight\rZoë\t4.5\rRex\t30\r",
        "name|weight\nZoë|4.5\nRex|30\n",
        "sep=;\nname;weight\nZoë;4,5\nRex;30\n",
        ' name , weight \n "Zoe\u0308" , "4.5"\n Rex , 30 \n',
        "Pets\n\nname,weight\nZoë,4.5\nRex,30\n",
        "Pets, all of them\nname;weight\nZoë;4,5\nRex;30\n",
        ",Pets,,\n,,,\n,name,weight,\n,Zoë,4.5,\n,,,\n,Rex,30,\n,,,\n",
        "# Exported: today, at noon\n# By: Ann\n\nname,weight\nZoë,4.5\nRex,30\n",
        "Pets\nExported:,2024-01-31\nname,weight\nZoë,4.5\nRex,30\n",
        "Report,Pets\nOwner,Ann\n\nname,weight\nZoë,4.5\nRex,30\n",
        "Pet,Pet\nname,weight\nZoë,4.5\nRex,30\n",
        "name,weight\n,kg\nZoë,4.5\nRex,30\n",
        "name,weight\nZoë,4.5\nname,weight\nRex,30\n",
        "name,weight\nZoë,4.5\nRex,30\nTotal,34.5\n\nSource: the vet\n",
        "name,weight\nZoë,4.5\nRex,30\nTotal (all pets),34.5\n",
        "name,weight\nZoë,4.5\nRex,30\n(2 rows)\n",
        "name,weight\nZoë,4.5\nRex,30\n\n2 records exported\n",
        "```csv\nname,weight\nZoë,4.5\nRex,30\n```\n",
    ],
)
def test_finds_the_same_table_however_it_was_saved(text):
    assert read_table(saved(text)) == PETS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_reads_common_encodings(encoding):
    assert read_table(saved("name,weight\nZoë,4.5\nRex,30\n", encoding=encoding)) == PETS


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("", []),
        ("a,b\n", []),
        ("amount\n1,5\n2,25\n", [{"amount": 1.5}, {"amount": 2.25}]),
        ("name\nAnn Lee\nBob\n", [{"name": "Ann Lee"}, {"name": "Bob"}]),
        ("a,b,c\n1,2\n3,4,5\n", [{"a": 1, "b": 2, "c": None}, {"a": 3, "b": 4, "c": 5}]),
        ("a,a,\n1,2,3\n", [{"a": 1, "a_2": 2, "column_3": 3}]),
        (",name\n0,Ann\n", [{"column_1": 0, "name": "Ann"}]),
        ("a,,c\nx,y,z\n", [{"a": "x", "column_2": "y", "c": "z"}]),
        ("Ann,1\nBob,2\n", [{"column_1": "Ann", "column_2": 1}, {"column_1": "Bob", "column_2": 2}]),
        ("land,2023,2024\nPeru,1,2\n", [{"land": "Peru", "2023": 1, "2024": 2}]),
        (
            "name,tags\nAnn,a|b|c|d\nBob,a|b|c|e\n",
            [{"name": "Ann", "tags": "a|b|c|d"}, {"name": "Bob", "tags": "a|b|c|e"}],
        ),
        ("name;cost, net\nAnn;1,5\nBob;2,5\n", [{"name": "Ann", "cost, net": 1.5}, {"name": "Bob", "cost, net": 2.5}]),
        ("When,What\nday,n\n2024-01-15,1\n", [{"day": date(2024, 1, 15), "n": 1}]),
        ("kind,n\nused,3\ntotal,10\n", [{"kind": "used", "n": 3}, {"kind": "total", "n": 10}]),
        ("a,n\n\nAnn,n/a\nBob,3\n", [{"a": "Ann", "n": None}, {"a": "Bob", "n": 3}]),
    ],
)
def test_keeps_every_row_of_an_unusual_shape(text, rows):
    assert read_table(saved(text)) == rows


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "", "-3"], [1, None, -3]),
        (["1", "2.5", "1e3", "n/a", "#DIV/0!"], [1.0, 2.5, 1000.0, None, None]),
        (["1.234", "5,5"], [1234.0, 5.5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1\u202f234,5", "2'000"], [1234.5, 2000.0]),
        (["$1,234", "-$5", "$-6", "($7)", "$ (8)"], [1234, -5, -6, -7, -8]),
        (["1.234,50 €", "−2,00 €", "3,00-"], [1234.5, -2.0, -3.0]),
        (["12%", "7.5 %"], [12.0, 7.5]),
        (["0.125", "1.250"], [0.125, 1.25]),
        (["TRUE", "false", ""], [True, False, None]),
        (["01/02/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["1/2/24", "2/13/24"], [date(2024, 1, 2), date(2024, 2, 13)]),
        (["01.02.2024", "2024/2/1", "1 Feb 2024", "February 1st, 2024", "01-FEB-24"], [date(2024, 2, 1)] * 5),
        (["2024-02-01", "2/13/2024 12:05 AM"], [datetime(2024, 2, 1), datetime(2024, 2, 13, 0, 5)]),
        (["2024-02-01T10:00:00Z", "2024-02-01 10:00:00 UTC"], [datetime(2024, 2, 1, 10, tzinfo=UTC)] * 2),
    ],
)
def test_types_a_whole_column(cells, values):
    assert repr(column(*cells)) == repr(values)  # repr tells 1 from 1.0


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("value", ["01234", "75001"]),
        ("value", ["12345678901234567890", "1"]),
        ("value", ["123456789012", "210987654321"]),
        ("value", ["1.2", "1.10", "1.2.10"]),
        ("value", ["+4930123456", "+15551234567"]),
        ("value", ["192.168.100.200", "172.116.254.100"]),
        ("value", ["12", "14", "16", "12a"]),
        ("value", ["$5", "€4"]),
        ("value", ["NA", "DE"]),
        ("appVersion", ["1.10", "1.9"]),
        ("Phone Number", ["5551234567"]),
        ("zip", ["75001"]),
    ],
)
def test_what_is_no_quantity_stays_text(name, cells):
    assert column(*cells, name=name) == cells


def test_day_numbers_are_dates_only_under_a_date_name():
    assert column("45306", name="Order Date") == [date(2024, 1, 15)]
    assert column("45306.5", name="date") == [datetime(2024, 1, 15, 12)]
    assert column("45306", name="sales_to_date") == [45306]


def test_other_columns_and_the_separator_settle_an_ambiguous_cell():
    assert read_table(saved("a;b\n1.234;5,5\n")) == [{"a": 1234, "b": 5.5}]
    assert read_table(saved('a,b\n1.234,"1,234"\n')) == [{"a": 1.234, "b": 1234}]
    assert read_table(saved("a,b\n01/02/2024,01/13/2024\n"))[0]["a"] == date(2024, 1, 2)


@pytest.mark.parametrize(
    ("cells", "message", "remedy", "last"),
    [
        (["01/01/2024", "01/02/2024"], "line 3: '01/02/2024'.*dayfirst=True", {"dayfirst": True}, date(2024, 2, 1)),
        (["7", "1.234"], "line 3: '1.234'.*decimal=','", {"decimal": ","}, 1234),
        (["1,5", "2.5"], r"line 3: '2.5'.*text=\['value'\]", {"text": ["value"]}, "2.5"),
        (["13/01/2024", "01/13/2024"], "line 3: '01/13/2024'", {"text": "value"}, "01/13/2024"),
        (["1.5", "2.5", "soon"], r"line 4: 'soon' is no number.*missing=\['soon'\]", {"missing": ["soon"]}, None),
    ],
)
def test_an_ambiguous_cell_names_its_place_and_a_remedy_that_works(cells, message, remedy, last):
    with pytest.raises(ValueError, match=f"Column 'value', {message}"):
        column(*cells)
    assert [row["value"] for row in peek_tables("table.csv")[""].rows] == cells
    assert column(*cells, **remedy)[-1] == last


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", 'a,b\n"x\ny",1\n"open,2\nz,3\n', "Line 4 opens a quote"),
        ("a.csv", "a,b\nx,1\nLee, Ann,2\n", "Line 3 has 3 cells but the header has 2"),
        ("a.csv", "\0\1\2\3" * 20, "binary"),
        ("a.db", "SQLite format 3\0", "sqlite3"),
        ("a.log", "a,b\n1,2\n", r"open\(path\)"),
        ("a.txt", "Dear Ann,\nhow are you?\nBob\n", r"open\(path\)"),
    ],
)
@pytest.mark.parametrize("read", [read_table, peek_tables])
def test_refuses_what_is_no_table(read, name, text, message):
    with pytest.raises(ValueError, match=message):
        read(saved(text, name))


def test_a_missing_file_is_not_found():
    with pytest.raises(FileNotFoundError, match=r"gone\.csv"):
        read_table("gone.csv")


def test_the_caller_may_name_header_separator_and_encoding():
    path = saved("x y\n名前 n\n猫 1\n", "a.txt", "shift_jis")
    assert read_table(path, header=2, separator=" ", encoding="shift_jis") == [{"名前": "猫", "n": 1}]
    assert len(read_table(saved("a,b\nc,d\n"), header=0)) == 2


def test_a_file_that_the_run_wrote_comes_first(monkeypatch, tmp_path):
    monkeypatch.setenv("AUTO_TOOL_AGENT_FILES", str(tmp_path))
    (tmp_path / "table.csv").write_text("a\n2\n")
    assert read_table(saved("a\n1\n")) == [{"a": 2}]


def test_a_peek_stops_early_and_knows_the_columns_of_an_empty_table():
    path = saved("a,b\n" + "1,2\n" * 500 + '"never closed')
    assert peek_tables(path, rows=2) == {"": Table(["a", "b"], [{"a": 1, "b": 2}] * 2)}
    assert peek_tables(saved("a,b\n")) == {"": Table(["a", "b"], [])}


def test_a_plain_csv_imports_no_other_format_library():
    code = "import sys; from auto_tool_agent.tools.tables import *; read_table(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, saved("a,b\n1,2\n")], text=True).split()
    assert not {"clevercsv", "duckdb", "jiter", "python_calamine"} & set(modules)


@given(
    rows=st.lists(st.tuples(st.text('ab ,;|"\n'), st.integers(-(10**10), 10**10), st.dates()), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_reads_back_what_was_written(rows, separator, marks):
    with Path("table.csv").open("w", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(["name", "amount", "day"])
        for name, cents, day in rows:
            writer.writerow([f"x{name}x", f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks)), day])
    assert read_table("table.csv") == [{"name": f"x{name}x", "amount": c / 100, "day": day} for name, c, day in rows]


@given(st.text('a1 ,;."\n-/:#()e$', max_size=40))
def test_any_text_gives_even_rows_or_a_message(text):
    try:
        table = peek_tables(saved(text))[""]
    except ValueError as error:
        assert "Line " in str(error) or "separator=" in str(error)
    else:
        assert all(list(row) == table.columns for row in table.rows)


def test_none_stands_for_no_columns_of_text_and_no_missing_marks():
    assert read_table(saved("size\n1\n2\n"), text=None, missing=None) == [{"size": 1}, {"size": 2}]
