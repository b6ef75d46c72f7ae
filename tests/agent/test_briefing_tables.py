"""What a model is told of tables that are large, wide, in parts or untidy, and the examples that come with them."""

import gzip
import zipfile
from datetime import date
from pathlib import Path

import duckdb
import pytest
from harness import cell

from auto_tool_agent.agent.briefing import Briefing
from auto_tool_agent.agent.checks.findings import Evidence, findings_about
from auto_tool_agent.agent.strategies import small
from auto_tool_agent.agent.strategies.examples import all_examples, example_for
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.guest import known
from auto_tool_agent.guest.briefing import brief
from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.guest.briefing.texts import on_numbers_in_sql
from auto_tool_agent.intent.questions import has_form
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.words import Words

OF_TABLES = [example for example in all_examples() if example.source.startswith("table")]
FILES = {
    "showers.csv": "at,rain\n2020-05-01 06:10,1.5\n2020-05-01 09:00,2.5\n2020-05-02 07:00,2\n",
    "pets.csv": "name,species,weight,owner_id\nRex,dog,14,7\nTom,cat,4,7\nKit,cat,2,8\n",
    "owners.csv": "id,town\n7,Bath\n8,York\n",
    "tides.csv": "day,height\n2020-05-01,6\n2020-05-02,5\n2020-05-03,7\n",
    "ports.csv": "day,port,height\n2020-05-01,Dover,6\n2020-05-01,Hull,1\n2020-05-02,Dover,8\n2020-05-02,Hull,2\n",
    "birds.csv": "ring,species,weight\nA1,tern,110\nB2,gull,900\nC3,tern,120\n",
    "gauge.csv": "time,level\n2020-05-01 09:00,5\n2020-05-01 08:00,6\n",
}


def briefed(request):
    paths = [str(path.relative_to(Path.cwd())) for path in Intent(request).paths(Path.cwd())]
    sources = tuple(Source(**source) for source in brief(request, paths, [], False, 1200)["sources"])
    return Briefing(sources, "\n".join(source.text for source in sources))


def test_a_large_file_is_sampled_from_its_start_and_comes_with_sql():
    rows = "".join(f"{['web', 'ops'][n % 2]},{n},{'x' * 90}\n" for n in range(1000))
    Path("a.csv.gz").write_bytes(gzip.compress(f"team,cost,note\n{rows * 60}".encode(), 0)[:-1000])  # its end is broken

    briefing = briefed(request := "total cost per team in a.csv.gz")

    assert briefing.text.startswith("a.csv.gz is too large for Python's memory. sql(\"SELECT * FROM 'a.csv.gz' LIMIT")
    assert "\"team\" is 'web' or 'ops' or another" in briefing.text
    assert all("sql(query)" in example_for(request, briefing.kinds, tested).tool for tested in (True, False))
    assert 'query = f\\"' in small.SmallStrategy().grammar(Intent(request), briefing, has_tools=False)


def test_of_a_wide_table_the_columns_are_shown_whose_names_or_values_are_asked_for():
    header = [f"product/field{number}" for number in range(600)] + ["lineItem/UnblendedCost", "code"]
    rows = [[*"x" * 600, str(cost), code] for cost, code in enumerate(["AmazonS3", "AmazonEC2", "AmazonS3"])]
    Path("a.csv").write_text("".join(",".join(row) + "\n" for row in [header, *rows]))

    text = briefed("unblended cost of AmazonEC2 in a.csv").text

    assert all(fact in text for fact in ["of 602 columns", "'lineItem/UnblendedCost': 0", "'AmazonEC2'"]), text
    assert len(text) < 700


def test_archives_parquet_and_flow_logs_are_shown_as_rows():
    with zipfile.ZipFile("a.csv.zip", "w") as archive:
        archive.writestr("a.csv", "team,bytes\nweb,41\n")
    duckdb.sql("select 'web' as team, 42 as bytes").write_parquet("b.parquet")
    Path("c.log").write_text(
        "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action "
        "log-status\n2 123456789012 eni-1 10.0.0.1 10.0.0.2 443 4915 6 1 43 1700000000 1700000060 ACCEPT OK\n"
    )

    briefing = briefed("the bytes in a.csv.zip, b.parquet and c.log")

    assert briefing.kinds == ["table"] * 3
    assert all(f"'bytes': {count}" in briefing.text for count in (41, 42, 43))


def test_other_packed_texts_and_json_under_any_name():
    Path("a.log.gz").write_bytes(gzip.compress(b"10:00 WARN disk low, again\n"))
    Path("b.tfstate").write_text('{"version": 4, "resources": [{"type": "aws_vpc"}]}')

    text = briefed("look at a.log.gz and b.tfstate").text

    assert 'gzip.open("a.log.gz", "rt") has lines such as' in text
    assert "{'type': 'aws_vpc'}" in text


def test_a_pattern_is_one_table_unless_its_files_differ_or_are_asked_about():
    for month in range(1, 7):
        Path(f"costs-{month}.csv").write_text(f"team,cost\nweb,{month}\n")
    Path("owners.csv").write_text(FILES["owners.csv"])

    (whole,) = briefed("total cost in costs-*.csv").sources

    assert (whole.call, whole.rows) == ('read_table("costs-*.csv")', 6)
    assert "*" not in briefed("total cost of each file in costs-*.csv").text + briefed("what is in *.csv?").text


@pytest.mark.parametrize(
    ("cells", "request_", "note"),
    [
        (["1,200[1]", "950 (est.)", "17"], "total size", "row['size'] = number_in(row['size']) is 1200"),
        (["2 kg", "500 g", "3 kg"], "the heaviest", "row['size_kg'] = number_in(row['size'], 'kg')"),
        (["2 kg", "500 g", "3 kg", "tbc"], "size in grams", "'grams') is 2000\nrow['size_grams'] can be None"),
        (["60 W", "60W (dim)", "90 watts (dim)", "1,200 watts"], "the brightest", "number_in(row['size'], 'w')"),
        (["1h 20m", "2h 5m", "3m"], "size in minutes", "number_in(row['size'], 'minutes')"),
        (
            ["2 doors, 5 seats", "4 doors, 7 seats"] * 2,
            "most seats",
            "row['seats'] = number_in(row['size'], 'seats') is 5",
        ),
        (["3 x 4", "5 x 6"] * 2, "mean size", "row['size_second'] = (numbers_in(row['size']) or [None, None])[1] is 4"),
        (["3 x 4", "5 x 6 x 7"] * 2, "mean size", "numbers_in(row['size']) is [5, 6, 7]"),
        (["big", "N/A", "", "-"], "no size", "row['size'] = None if row['size'] in ['N/A', '-'] else"),
        (["big", "TBC", "(not set)", "unknown"], "no size but unknown", "if row['size'] in ['TBC', '(not set)'] else"),
        (["Big", "BIG", "small"], "of the size big", "Always use row['size'].lower()"),
    ],
)
def test_what_a_column_of_text_hides_is_noted(cells, request_, note):
    Path("a.tsv").write_text("item\tsize\n" + "".join(f"item {n}\t{text}\n" for n, text in enumerate(cells)))

    text = briefed(f"{request_} of each item in a.tsv").text

    assert note in text
    assert "row['item'] is text" not in text


@pytest.mark.parametrize(("odd", "is_a_mark"), [("tbc", True), ("about 3", False)])
def test_a_word_among_figures_is_offered_as_a_mark_and_a_slip_is_not(odd, is_a_mark):
    Path("a.csv").write_text("item,size\n" + "box,2.5\n" * 8 + f"bag,{odd}\ntin,n.d.\n")

    briefing = briefed(request := "mean size in a.csv")

    grammar = small.SmallStrategy().grammar(Intent(request), briefing, has_tools=False)
    assert ("missing=['tbc', 'n.d.']" in grammar, "It raises" in briefing.text) == (is_a_mark, not is_a_mark)
    assert ("'size': 2.5" in briefing.text, "is text" in briefing.text) == (is_a_mark, False)


@pytest.mark.parametrize(
    ("others", "code", "is_a_code"),
    [
        (range(-20, 20), "-999", True),
        (range(1, 40), "9999", True),
        (range(1, 40), "-1", True),
        (range(40), "-1", False),
        (range(40, 98), "99", False),
        (range(1, 40), "5000", False),
    ],
)
def test_a_figure_that_stands_for_none_is_told_from_a_real_one(others, code, is_a_code):
    Path("a.csv").write_text("item,size\n" + "".join(f"box,{size}\n" for size in [*others, code, code]))

    (source,) = briefed("mean size in a.csv").sources

    assert source.statements == [f"row['size'] = None if row['size'] == {code} else row['size']"] * is_a_code


def test_whole_numbers_that_many_words_have_kept_as_text_are_taken_out():
    Path("a.csv").write_text("item,size\n" + "".join(f"box,{n}\nbag,absent\n" for n in range(8, 14)))

    assert briefed("median size in a.csv").sources[0].statements == ["row['size'] = number_in(row['size'])"]


@pytest.mark.parametrize(
    ("column", "cells", "than", "is_sorted"),
    [
        ("day", ["2020-05-03", "2020-05-01", "2020-05-02"], "the day before", True),
        ("day", ["2020-05-03", "2020-05-01", "2020-05-02"], "the line above", False),
        ("period", ["2020-03", "2020-02", "2020-01"], "the previous month", True),
        ("year", [2022, 2021, 2020], "the year before", True),
        ("quarter", ["Q3 2020", "Q4 2020", "Q1 2021"], "the previous quarter", False),
        ("born", ["1990-05-03", "1970-05-01", "1980-05-02"], "the previous runner", False),
    ],
)
def test_rows_are_sorted_for_the_row_before_only_by_a_time(column, cells, than, is_sorted):
    Path("a.csv").write_text(f"{column},size\n" + "".join(f"{cell},{n}\n" for n, cell in enumerate(cells)))

    briefing = briefed(request := f"where is the size in a.csv above that of {than}?")

    grammar = small.SmallStrategy().grammar(Intent(request), briefing, has_tools=False)
    assert (f"rows.sort(key=lambda row: row['{column}'])" in grammar, "Sort the" in briefing.text) == (is_sorted,) * 2


@pytest.mark.parametrize(
    ("request_", "condition"),
    [("at an age of 28", 'row["age"] == 28'), ("of the oak", 'row["wood"] == "oak"'), ("of the first 28", None)],
)
def test_a_condition_that_the_code_dropped_is_questioned(request_, condition):
    Path("a.csv").write_text("wood,age,size\n" + "".join(f"oak,7,{n}\nash,28,{n + 50}\n" for n in range(20)))
    briefing = briefed(request := f"mean size in a.csv {request_}")

    def kinds(test):
        code = f'final_answer(mean(row["size"] for row in read_table("a.csv") if {test}))'
        evidence = Evidence(Intent(request), briefing, Answer.of(3.5), [code], [], "", may_have_read=True)
        return [finding.kind for finding in findings_about(evidence)]

    assert (kinds("row"), kinds(condition or "row")) == (["condition"] * bool(condition), [])


def test_a_small_model_is_made_to_take_the_numbers_out_first():
    Path("a.csv").write_text("item,size\nbox,2 kg\nbag,500 g\n")

    grammar = small.SmallStrategy().grammar(Intent(request := "total size in a.csv"), briefed(request), has_tools=False)

    assert """rest "    for row in rows:\\n        row['size_kg'] = number_in(row['size'], 'kg')\\n\"""" in grammar


@pytest.mark.parametrize(
    ("cells", "is_plain"),
    [
        (["1,200[1]", "950 (est.)", "17"], True),
        (["2 kg", "500 g"], False),
        (["2k", "500"], False),
        (["1h 20m", "2h 5m"], False),
        (["1,5 (est.)", "2,25"], False),
    ],
)
def test_sql_is_shown_how_to_take_a_number_from_text_only_if_that_is_all_it_takes(cells, is_plain):
    (note,) = on_numbers_in_sql("size", cells, Words.of("total size"), '"size"')

    assert ("regexp_extract" in note) == is_plain


@pytest.mark.parametrize(
    ("request_", "is_of_the_form"),
    [
        ("change from the previous month", True),
        ("sales higher than in the week before", True),
        ("month-over-month growth", True),
        ("each size less the size of the line before", True),
        ("the price minus that of the row above", True),
        ("orders placed before March", False),
        ("sales from the week before Easter", False),
    ],
)
def test_the_row_before(request_, is_of_the_form):
    assert has_form(request_, "row before") == is_of_the_form


def test_each_example_is_chosen_by_its_own_request_and_is_right():
    for name, text in FILES.items():
        Path(name).write_text(text)
    answers = {}
    for example in OF_TABLES:
        Path("pets.csv").write_text(FILES["pets.csv"] + "Mog,cat,,8\n" * ("can be None" in example.facts))
        assert example_for(example.request, [example.source], tested=False) == example
        names = {}
        for name in ("tool", "read_table", "sql", "Counter", "defaultdict", "statistics"):
            exec(known.IMPORTS[name], names)
        exec(example.tool, names)
        value = eval(example.answer, names)
        rows = [(value,)] if isinstance(value, int | float | str) else [tuple(row.values()) for row in value]
        answers[example.answer.partition("(")[0]] = rows
    assert all(answers.values())
    assert answers["day_of_largest_fall"] == [(date(2020, 5, 2), 1)]
    assert answers["day_of_largest_rise"] == [(date(2020, 5, 3), 2)]
    assert (answers["weight_before"], answers["weight_after"]) == ([(14,)], [(2,)])
    assert (answers["average_change"], answers["count_lower_tides"]) == ([(0.5,)], [(1,)])
    assert (answers["average_total_weight"], answers["count_heavy_pets"]) == ([(10,)], [(1,)])
    assert answers["species_with_most_missing"] == answers["count_unweighed_by_species"] == [("cat", 1)]
    assert (answers["percentage_of_unweighed_cats"], answers["count_incomplete_rows"]) == ([(100 / 3,)], [(1,)])
    assert answers["heaviest_species"] == [("dog", 14)]
    assert answers["average_daily_rain"] == [(3,)]
    assert answers["largest_rise_by_port"] == [("Dover", 2), ("Hull", 1)]
    assert answers["percentage_unweighed_by_species"] == [("dog", 0), ("cat", 100 / 3)]
    assert answers["list_unweighed_pets"] == [("Mog",)]


@pytest.mark.parametrize(("padding", "status", "requests"), [(0, 0, 1), (12, 3, 2)])
def test_a_long_cell_about_a_table_needs_another_that_agrees(ask, embedded, padding, status, requests):
    Path("pets.csv").write_text(FILES["pets.csv"])
    start = 'rows = read_table("pets.csv")\n' + "rows = list(rows)\n" * padding
    replies = [cell(f'{start}final_answer({how}(row["weight"] for row in rows))') for how in ("sum", "max")]

    result = ask(*replies, request="the total weight in pets.csv")

    assert (result.status, len(result.requests)) == (status, requests)


def test_the_example_for_a_large_file_answers_in_a_jail_and_is_kept(ask, embedded):
    rows = "".join(f"{'A' * 200}{n},{['tern', 'gull'][n % 2]},2\n" for n in range(50_000))
    Path("birds.csv").write_text(f"ring,species,weight\n{rows}")
    example = example_for(request := "What do the terns in birds.csv weigh in total?", ["table-too-large"], False)

    result = ask(example.reply(tested=False), request=request)

    assert (result.value, result.report["recipe"]) == ([{"weight": 50_000}], "kept")
    assert "too large for Python's memory" in result.seen(0)


@pytest.mark.parametrize(("name", "cells"), [("region", ["eu-west-1", "us-east-2"]), ("bus", ["Bus 4", "Bus 7"])])
def test_a_name_with_a_number_in_it_is_no_amount(name, cells):
    Path("a.csv").write_text(f"{name},cost\n" + "".join(f"{text},1\n" for text in cells * 2))

    assert "number_in" not in briefed(f"total cost of each {name} in a.csv").text


def test_amounts_in_unlike_terms_are_not_offered_as_plain_numbers():
    Path("a.csv").write_text("plan,cost\na,$9/month\nb,$90/year\n")

    assert "number_in" not in briefed("total cost in a.csv").text
