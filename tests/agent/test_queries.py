"""The small model's first attempt at a question about a table: what it may write, and what that then answers."""

import csv
import re
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from grammars import pattern_of
from harness import cell
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import Raw, chunk

from auto_tool_agent import tools
from auto_tool_agent.agent.briefing import Briefing
from auto_tool_agent.agent.prompts import query_texts, shipped_texts
from auto_tool_agent.agent.strategies.queries import shorthand_for
from auto_tool_agent.agent.strategies.queries.query import Query
from auto_tool_agent.guest.briefing import brief, schema
from auto_tool_agent.guest.briefing.source import Schema, Source
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.models.base import Reply

GENERIC = shipped_texts()["generic"][-1]
FILES = {
    "boats.csv": """Boat,Hull,Built,Length (cm),Crew,Skipper,Berths,Sail,Note
Ada,Wood,2019-03-02,500,2,Kim,1 of 4,2 x 3 m,"2 cabins, sleeps 4"
Bea,wood,2020-03-09,700,3,N/A,2 of 2,3 x 4 m,"sleeps 2"
Cat,Steel,2020-07-01,,5,,0 of 3,4 x 5 m,"1 cabin, sleeps 6"
Dot,Steel,2021-01-05,1500,,Lou,3 of 6,1 x 2 m,"sleeps 1, no galley"
Eve,Wood,2021-03-30,300,4,Max,1 of 1,2 x 2 m,"sleeps 3"
Fay,,2022-08-08,900,6,Ned,2 of 5,5 x 2 m,"3 cabins, sleeps 8"
Gem,Steel,2023-02-11,1100,1,Oli,4 of 4,1 x 1 m,"sleeps 2"
""",
    "wells.csv": "day,well,depth\n"
    "2020-01-09,north,4\n2020-01-09,south,30\n2020-01-02,north,9\n2020-01-02,south,20\n"
    "2020-01-01,north,8\n2020-01-01,south,25\n",
    "till.csv": "month,takings\nJanuary,100\nFebruary,150\nMarch,120\nApril,180\n",
    "rota.csv": "name,week 1,week 2,week 3,remark\nAda,1,2,3,\nBob,4,,6,late\nCy,0,0,0,\n",
    "trains.csv": "train,leaves,lap (m:ss)\nA,06:00,1:30\nB,06:10,2:05\nC,06:45,0:25\n",
    "jobs.csv": "job,end,start\na,,2020-01-01 08:00\nb,2020-01-01 08:30,2020-01-01 08:00\n"
    "c,2020-01-01 11:00,2020-01-01 09:00\n",
    "meter.csv": "day,reader,units\n2020-01-04,Al,160\n2020-01-03,Bo,125\n2020-01-02,Al,120\n2020-01-01,Bo,100\n",
    "gifts.csv": "ref,day,gift\nG3,2020-01-02,30\nG1,2020-01-01,50\nG4,2020-01-02,40\nG5,2020-01-03,5\n",
    "bills.csv": "period,cost\nJan 2021,40\nDec 2020,10\nNov 2020,25\nOct 2020,20\n",
    "probes.csv": "date,time,state\n2020-01-02,00:10,up\n2020-01-01,23:00,up\n2020-01-01,23:30,down\n"
    "2020-01-02,00:15,down\n2020-01-02,00:20,down\n2020-01-02,00:30,up\n",
    "cars.csv": "plate,previous owner,price,insured,phone\n"
    + "".join(f"P{n},Al,{n}0,{['Yes', 'N', 'Y', 'No'][n % 4]},0170 55{n}\n" for n in range(1, 8))
    + "P8,,80,Yes,withheld\n",
    "stock.csv": "item,pack,cases,plan,seats\nCola,6 x 330 ml,2,$10/mo,2-4 players\n"
    "Milk,4 x 1.5 l,5,$90 per year,5-8 players\n"
    "Soda,12 x 250 ml,1,$30 quarterly,1-6 players\n",
    "calls.jsonl": '{"id": "a", "engineer": {"name": "Al", "minutes": 10}, "fee": 5}\n{"id": "b", "fee": "n/a"}\n'
    '{"id": "c", "engineer": {"name": "Bo", "minutes": 40}, "fee": "7"}\n',
    "quotes.txt": "job|hours\n" + "".join(f"J{n}|{n * n}\n" for n in range(1, 8)),
    "staff.tsv": "team\theads\nweb\t1,200\nops\t2,300\n",
    "hosts.jsonl": '{"host": "a", "user_id": "u1", "team": ""}\n{"host": "b", "user_id": "u1"}\n'
    '{"host": "c", "user_id": "u2", "team": "web"}\n',
}


@pytest.fixture(autouse=True)
def files():
    for name, text in FILES.items():
        Path(name).write_text(text)


def shorthand(request, system_prompt=GENERIC):
    paths = [path.name for path in Intent(request).paths(Path.cwd())]
    sources = tuple(Source(**source) for source in brief(request, paths, [], False, 1200)["sources"])
    briefing = Briefing(sources, schema=lambda: Schema.from_json(schema(request, paths, [])))
    return shorthand_for(system_prompt, Intent(request), briefing)


def expand(offer, query):
    return offer.expand(Reply(query, False, 0, 0, None))


def run(reply):
    answers = []
    names = {name: getattr(tools, name) for name in ("sql", "read_table", "number_in", "numbers_in")}
    code = reply.removeprefix("```python").removesuffix("```")
    exec(code, {**names, "tool": lambda function: function, "final_answer": answers.append})
    is_one_value = not isinstance(answers[0], list)
    return answers[0] if is_one_value else [tuple(row.values()) for row in answers[0]]


ANSWERS = [
    ("mean crew of the wood boats in boats.csv", "AVG(crew) FROM boats WHERE hull = 'wood'", 3),
    (
        "median length per hull in boats.csv",
        "hull, MEDIAN(length_cm) FROM boats GROUP BY hull",
        [("steel", 1300), ("wood", 500), (None, 900)],
    ),
    ("total length of boats.csv in metres", "SUM(length_metres) FROM boats", 50),
    ("How many boats in boats.csv are not steel?", "COUNT(*) FROM boats WHERE hull != 'steel'", 4),
    ("How many in boats.csv were built in March?", "COUNT(*) FROM boats WHERE built_month = 3", 3),
    ("Which boats in boats.csv have no skipper?", "boat FROM boats WHERE skipper IS NULL", [("Bea",), ("Cat",)]),
    (
        "Count those in boats.csv whose length or crew is missing",
        "COUNT(*) FROM boats WHERE (length_cm IS NULL OR crew IS NULL)",
        2,
    ),
    (
        "What percentage of the steel boats in boats.csv lack a crew?",
        "PERCENT(crew IS NULL) FROM boats WHERE hull = 'steel'",
        pytest.approx(100 / 3),
    ),
    (
        "the two shortest in boats.csv",
        "boat FROM boats ORDER BY length_cm ASC LIMIT 2",
        [("Eve", 300), ("Ada", 500)],
    ),
    (
        "Which boats in boats.csv have a crew above the average?",
        "boat FROM boats WHERE crew > (SELECT AVG(crew) FROM boats)",
        [("Cat",), ("Eve",), ("Fay",)],
    ),
    ("How many berths are free in boats.csv?", "SUM(berths_left) FROM boats", 12),
    ("total square metres of sail in boats.csv", "SUM(sail_area_square_metres) FROM boats", 55),
    ("How many can the boats of boats.csv sleep in total?", "SUM(sleeps) FROM boats", 26),
    (
        "For each well in wells.csv, the biggest drop from the previous reading",
        "well, MAX(fall_in_depth) FROM wells GROUP BY well",
        [("north", 5), ("south", 5)],
    ),
    (
        "For each well in wells.csv, the latest change from the reading before",
        "well, LAST(change_in_depth) FROM wells GROUP BY well",
        [("north", -5), ("south", 10)],
    ),
    (
        "How often was the depth in wells.csv more than the day before?",
        "COUNT(*) FROM wells WHERE change_in_depth > 0",
        2,
    ),
    ("the longest gap in days between readings in wells.csv", "MAX(days_since_previous) FROM wells", 7),
    (
        "% change on the previous month for each month from March onwards in till.csv",
        "month FROM till WHERE month >= 'March'",
        [("March", -20), ("April", 50)],
    ),
    (
        "Each month's change in till.csv from the month before, sorted",
        "month FROM till ORDER BY change_in_takings ASC",
        [("March", -30), ("February", 50), ("April", 60)],
    ),
    ("What comes just before April in till.csv?", "previous_month FROM till WHERE month = 'April'", [("March",)]),
    ("Who in rota.csv has a week that is blank?", "name FROM rota WHERE any_week IS NULL", [("Bob",)]),
    (
        "How many trains in trains.csv leave over 20 minutes after the previous one?",
        "COUNT(*) FROM trains WHERE minutes_since_previous > 20",
        1,
    ),
    (
        "After which months were the takings in till.csv lower than after the one before it?",
        "month FROM till WHERE takings < previous_takings",
        [("March", -30)],
    ),
    (
        "Which hull in the fleet of boats.csv has the largest total crew?",
        "hull FROM boats WHERE hull = 'wood' GROUP BY hull ORDER BY SUM(crew) DESC LIMIT 1",
        [("wood", 9)],
    ),
    (
        "Which boat in boats.csv sleeps the fewest, but over 1?",
        "boat FROM boats WHERE sleeps > 1 ORDER BY sleeps ASC LIMIT 1",
        [("Bea", 2), ("Gem", 2)],
    ),
    (
        "The boats in boats.csv with a crew over 4, largest first",
        "boat FROM boats WHERE crew > 4 ORDER BY crew DESC",
        [("Fay", 6), ("Cat", 5)],
    ),
    ("How many jobs in jobs.csv took over 1 hour?", "COUNT(*) FROM jobs WHERE hours_from_start_to_end > 1", 1),
    ("How many in boats.csv were built before March 2021?", "COUNT(*) FROM boats WHERE built_month < '2021-03'", 4),
    (
        "Which months in till.csv were over 20 lower than the month before?",
        "month FROM till WHERE fall_in_takings > 20",
        [("March", 30)],
    ),
    ("Going by boats.csv, what is the mean crew?", "AVG(crew) FROM boats", 3.5),
    ("the biggest increase in takings in till.csv", "MAX(change_in_takings) FROM till", 60),
    ("total lap time in trains.csv, in seconds", "SUM(lap_m_ss_seconds) FROM trains", 240),
    ("How many in hosts.jsonl have no team?", "COUNT(*) FROM hosts WHERE team IS NULL", 2),
    ("How many users are in hosts.jsonl?", "COUNT(DISTINCT user_id) FROM hosts", 2),
    ("mean length in boats.csv, to one decimal place", "AVG(length_cm) FROM boats", 833.3),
    ("total crew in boats.csv. I mean all of them", "SUM(crew) FROM boats", 21),
    ("total crew in boats.csv, leaving out the steel ones", "SUM(crew) FROM boats WHERE hull != 'steel'", 15),
    (
        "How many in boats.csv were built in the first half of 2021?",
        "COUNT(*) FROM boats WHERE built_month >= '2021-01' AND built_month <= '2021-06'",
        2,
    ),
    (
        "Which boats in boats.csv have a skipper but no crew?",
        "boat FROM boats WHERE crew IS NULL AND skipper IS NOT NULL",
        [("Dot",)],
    ),
    (
        "How many in boats.csv still need a skipper?",
        "COUNT(*) FROM boats WHERE skipper IS NULL",
        2,
    ),
    ("What percentage of cars.csv have a phone?", "PERCENT(phone IS NOT NULL) FROM cars", 87.5),
    ("How many cars in cars.csv have no previous owner?", "COUNT(*) FROM cars WHERE previous_owner IS NULL", 1),
    ("mean price of the insured cars in cars.csv", "AVG(price) FROM cars WHERE insured = 'y'", 50),
    (
        "The meter in meter.csv never resets. How much was used on each day?",
        "day FROM meter",
        [(date(2020, 1, 2), 20), (date(2020, 1, 3), 5), (date(2020, 1, 4), 35)],
    ),
    (
        "Which reader in meter.csv saw the most units since the last visit?",
        "reader FROM meter ORDER BY change_in_units DESC LIMIT 1",
        [(date(2020, 1, 4), "Al", 35)],
    ),
    (
        "Which ref in gifts.csv first took us past 100?",
        "ref FROM gifts WHERE running_total_of_gift > 100",
        [("G4", 120)],
    ),
    ("the biggest month-on-month rise in bills.csv", "MAX(change_in_cost) FROM bills", 30),
    ("Add up every rise in bills.csv from one month to the next", "SUM(change_in_cost) FROM bills", 35),
    (
        "How many times did probes.csv go from up to down?",
        "COUNT(*) FROM probes WHERE (previous_state = 'up' AND state = 'down')",
        2,
    ),
    (
        "How often is the state in probes.csv the same as the one before?",
        "COUNT(*) FROM probes WHERE state = previous_state",
        1,
    ),
    ("the longest wait between probes in probes.csv, in minutes", "MAX(minutes_since_previous) FROM probes", 40),
    (
        "Which wells in wells.csv had a latest depth lower than the one before?",
        "well FROM wells WHERE depth < previous_depth",
        [("north",)],
    ),
    ("How many individual bottles are in stock.csv?", "SUM(total_items) FROM stock", 44),
    ("How many litres are in stock.csv?", "SUM(pack_total_litres) FROM stock", pytest.approx(36.96)),
    ("What do the plans in stock.csv cost a year in total?", "SUM(plan_per_year) FROM stock", 330),
    (
        "Which items in stock.csv have seats for 6?",
        "item FROM stock WHERE (seats_low <= 6 AND seats_high >= 6)",
        [("Milk",), ("Soda",)],
    ),
    (
        "How many jobs in jobs.csv took more than an hour and a half?",
        "COUNT(*) FROM jobs WHERE hours_from_start_to_end > 1.5",
        1,
    ),
    ("mean minutes of the engineers in calls.jsonl", "AVG(engineer_minutes) FROM calls", 25),
    ("mean fee in calls.jsonl", "AVG(fee) FROM calls", 6),
    ("median hours in quotes.txt", "MEDIAN(hours) FROM quotes", 16),
]


@pytest.mark.parametrize(("request_", "query", "answer"), ANSWERS)
def test_the_right_query_may_be_written_and_gives_the_right_answer(request_, query, answer):
    offer = shorthand(request_)

    assert pattern_of(offer.grammar).fullmatch(f"SELECT {query}")
    assert run(expand(offer, f"SELECT {query}")) == answer


@pytest.mark.parametrize(
    ("request_", "query"),
    [
        ("median crew in boats.csv", "AVG(crew) FROM boats"),
        ("median crew in boats.csv", "MEDIAN(length_cm) FROM boats"),
        ("median crew per hull in boats.csv", "MEDIAN(crew) FROM boats"),
        ("median crew of the steel boats in boats.csv", "MEDIAN(crew) FROM boats"),
        ("mean crew in boats.csv, ignoring blanks", "AVG(crew) FROM boats WHERE crew IS NULL"),
        ("mean length in boats.csv with a crew over 3", "AVG(length_cm) FROM boats"),
        ("mean length in boats.csv with a crew over 3", "AVG(length_cm) FROM boats WHERE crew > 4"),
        ("the longest boat in boats.csv", "boat FROM boats ORDER BY length_cm ASC LIMIT 1"),
        ("total length of boats.csv in metres", "SUM(length_cm) FROM boats"),
        ("Which months in till.csv took on over 20 since the month before?", "month FROM till WHERE takings > 20"),
        ("the worst drop in till.csv from one month to the next", "MIN(fall_in_takings) FROM till"),
        (
            "For each hull in boats.csv, the largest crew",
            "hull, MAX(crew) FROM boats GROUP BY hull ORDER BY MAX(crew) DESC LIMIT 1",
        ),
        ("Which months in till.csv were over 20 higher than the month before?", "month FROM till WHERE takings > 20"),
        ("Which month in till.csv fell most from the month before?", "MAX(fall_in_takings) FROM till"),
        ("How many in boats.csv have a crew of 3 or more?", "COUNT(*) FROM boats WHERE crew > 3"),
        ("total crew in boats.csv, leaving out the steel ones", "SUM(crew) FROM boats WHERE hull = 'steel'"),
        ("How often did till.csv fall from the month before?", "COUNT(*) FROM till WHERE fall_in_takings < 0"),
        ("How many individual bottles are in stock.csv?", "COUNT(*) FROM stock"),
        ("mean price of the insured cars in cars.csv", "AVG(price) FROM cars"),
    ],
)
def test_a_query_that_goes_against_the_requests_words_cannot_be_written(request_, query):
    assert not pattern_of(shorthand(request_).grammar).fullmatch(f"SELECT {query}")


@pytest.mark.parametrize(
    ("request_", "query"),
    [
        ("mean crew in boats.csv", "AVG(crew) FROM boats WHERE hull = 'steel'"),
        ("mean crew of the boats from Bristol in boats.csv", "AVG(crew) FROM boats"),
        ("mean crew of the boats in boats.csv whose hull is fibreglass", "AVG(crew) FROM boats"),
        ("How many boats in boats.csv are sunk?", "COUNT(*) FROM boats"),
        ("Which wells in wells.csv have a depth over 10?", "well FROM wells WHERE depth > 10"),
        ("mean crew in boats.csv", "AVG(crew) FROM boats WHERE hull ="),
        ("total crew in boats.csv by colour", "SUM(crew) FROM boats"),
        (
            "How many in boats.csv are steel or have a crew over 5?",
            "COUNT(*) FROM boats WHERE hull = 'steel' AND crew > 5",
        ),
        ("How many in boats.csv have a crew of 2 and 4?", "COUNT(*) FROM boats WHERE crew >= 2 AND crew <= 4"),
        ("mean crew of the damaged boats in boats.csv", "AVG(crew) FROM boats"),
        ("total crew in boats.csv, excluding tenders", "SUM(crew) FROM boats"),
        ("total crew of the 3 longest boats in boats.csv", "SUM(crew) FROM boats"),
        ("How many wood boats in boats.csv are faster than usual?", "COUNT(*) FROM boats WHERE hull = 'wood'"),
        ("Which boats are after Bea in boats.csv?", "boat FROM boats WHERE boat = 'Bea'"),
    ],
)
def test_a_query_that_leaves_something_out_or_makes_it_up_is_not_run(request_, query):
    assert expand(shorthand(request_), f"SELECT {query}") is None


@pytest.mark.parametrize(
    "request_",
    [
        "Which column of boats.csv has the most missing values?",
        "the 90th percentile of the length in boats.csv",
        "the longest boat of each hull in boats.csv: which is it?",
        "Which hulls in boats.csv have an average crew over 2?",
        "mean crew in boats.csv, treating blanks as zero",
        "How many in boats.csv were built last year?",
        "the median number of readings per well in wells.csv",
        "How many in boats.csv have a crew over 5 or a length under 400?",
        "total depth per week in wells.csv",
        "mean hours over the weeks of rota.csv",
        "How many more steel boats than wood ones are in boats.csv?",
        "How many in boats.csv were built in March or July?",
        "How many in boats.csv are older than 90 days?",
        "In boats.csv, what is the mean crew minus the median crew?",
        "total takings in till.csv, in thousands",
        "Which days in wells.csv are deeper than those on both sides?",
        "On which day did the running total in meter.csv first pass 130?",
        "total crew in boats.csv per hull per year",
        "monthly total crew in boats.csv",
        "total and average crew in boats.csv",
        "the top 2 boats in boats.csv by crew for each hull",
        "What percentage of boats.csv have a crew between 2 and 4?",
        "How often did the takings in till.csv improve?",
        "What is the combined tonnage of hosts.jsonl?",
        "the takings in till.csv for each month, March onwards",
        "Delete the boats in boats.csv that have no crew",
        "Find the longest boat in boats.csv and email it to me",
        "Put the boats of boats.csv that have no crew in idle.csv",
        "Explain the average crew in boats.csv",
        "total takings in till.csv and wells.csv",
    ],
)
def test_what_no_such_query_can_answer_is_left_to_code(request_):
    assert shorthand(request_) is None


def test_a_system_prompt_of_the_users_own_is_followed_in_code():
    assert shorthand("mean crew in boats.csv", f"{GENERIC}\nAlways leave out the wooden boats.") is None


def test_a_value_that_the_request_names_is_found_however_late_it_comes():
    Path("sales.csv").write_text("state,amount,note\n" + f"paid,1,{'x' * 90}\n" * 4000 + "refunded,7,x\n")
    offer = shorthand("total refunded amount in sales.csv")

    assert not pattern_of(offer.grammar).fullmatch("SELECT SUM(amount) FROM sales")
    assert run(expand(offer, "SELECT SUM(amount) FROM sales WHERE state = 'refunded'")) == 7


@pytest.mark.parametrize("request_", [request for request, _, _ in ANSWERS[::4]])
def test_whatever_the_grammar_allows_is_refused_or_runs(request_):
    offer = shorthand(request_)

    @settings(derandomize=True, max_examples=8, deadline=None, database=None)
    @given(st.from_regex(pattern_of(offer.grammar), fullmatch=True))
    def check(query):
        assert Query.parse(query)
        if reply := expand(offer, query):
            assert run(reply) is None or isinstance(run(reply), list | int | float)

    check()


@pytest.mark.parametrize("odd", ['"""', "'; DROP TABLE rows; --", "{0} \\ 100% ?", "naïve AND x FROM y"])
def test_names_and_values_stay_text(odd):
    with Path("odd.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[f"kind {odd}", f"cost {odd}"], *[[f"red {odd}", 2], ["blue", 5]] * 3])
    offer = shorthand("total cost of the red ones in odd.csv")
    kind, cost = offer.grounds.view.terms
    query = "SELECT SUM({}) FROM odd WHERE {} = '{}'".format(cost, kind, f"red {odd}".replace("'", "''"))

    assert pattern_of(offer.grammar).fullmatch(query)
    assert run(expand(offer, query)) == 6


def test_the_examples_are_queries():
    examples = [one for one in query_texts().values() if isinstance(one, dict)]

    assert all(Query.parse(query) for example in examples for _, query in example["turns"])


def test_a_query_becomes_a_tool_whose_recipe_takes_another_value_and_notices_drift(ask, embedded):
    request = "mean length of the boats in boats.csv with a crew over {}"

    first = ask("SELECT AVG(length_cm) FROM boats WHERE crew > 2", request=request.format(2))
    other = ask(request=request.format(5), options=["--replay-only"])
    Path("boats.csv").write_text(re.sub(r",\d+00,", ",long,", FILES["boats.csv"]))
    drifted = ask(request=request.format(2), options=["--replay-only"])

    assert (first.value, other.value) == (pytest.approx(1900 / 3), 900)
    assert "length_cm number" in first.seen()
    assert first.requests[0]["grammar"].startswith('root ::= "SELECT "')
    assert drifted.status == 1
    assert "Length (cm)" in drifted.err


def test_no_query_is_asked_for_where_values_are_kept_from_the_model(ask, embedded):
    result = ask(cell('give_up("seen")'), request="mean crew in boats.csv", options=["--no-samples"])

    assert "Wood" not in str(result.requests)
    assert "SELECT" not in result.requests[0]["grammar"]


def test_after_a_query_that_does_not_fit_two_cells_must_agree(ask, embedded):
    code = cell('final_answer(sum(row["Hull"] == "Steel" for row in read_table("boats.csv")))')

    result = ask("SELECT COUNT(*) FROM boats", code, code, request="How many in boats.csv are of metal?")

    assert (result.value, len(result.requests)) == (3, 3)
    assert "does not fit the request" in result.err
    assert 'read_table("boats.csv") returns rows' in result.seen()


def test_a_query_that_the_grammar_forced_on_the_model_is_not_run(ask, embedded):
    def reply(log_probability):
        tokens = {"SELECT": -40, " AVG(crew)": log_probability, " FROM boats": -0.5}
        events = [chunk(text) for text in tokens]
        for event, (text, score) in zip(events, tokens.items(), strict=True):
            event["choices"][0]["logprobs"] = {"content": [{"token": text, "logprob": score, "top_logprobs": []}]}
        return Raw([*events, chunk("", "stop"), b"data: [DONE]\n\n"])

    forced = ask(reply(-35), cell('give_up("asked for code")'), request="mean crew in boats.csv")
    willing = ask(reply(-5), request="mean crew in boats.csv")

    assert (forced.status, willing.value) == (1, 3.5)
    assert "asked for code" in forced.err
    assert willing.requests[0]["logprobs"]


def test_a_comma_that_is_taken_for_a_thousands_mark_is_warned_of(ask, embedded):
    result = ask("SELECT SUM(heads) FROM staff", request="total heads in staff.tsv")

    assert result.value == 3500
    assert "1,200 was read as 1200" in result.err


def test_code_for_a_statistic_needs_a_second_attempt_that_goes_its_own_way(ask, embedded):
    def attempt(rows):
        return cell(f'final_answer(sum(row["takings"] for row in read_table("till.csv"){rows}) / 1000)')

    result = ask(attempt(""), attempt("[1:]"), request="mean takings in till.csv, in thousands")

    assert result.status == 3
    assert "Two attempts gave different answers" in result.err
    assert [request["temperature"] for request in result.requests] == [0, 0.7]


def test_the_sheet_is_the_one_whose_columns_the_request_speaks_of():
    book = openpyxl.Workbook()
    for title, rows in {"Key": [["code", "sense"], ["a", "b"]], "Cases": [["ref", "days"], ["x", 2], ["y", 5]]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("cases.xlsx")

    assert run(expand(shorthand("mean days in cases.xlsx"), "SELECT AVG(days) FROM cases")) == 3.5
