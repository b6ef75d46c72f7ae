"""Which work is kept as a recipe."""

from pathlib import Path

import pytest
from harness import cell, doubling_tool

from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.recipes.literals import copied_values, dates_in, is_typed

PEOPLE = [{"name": "ada-17", "age": 36, "team": "red"}, {"name": "bob", "age": 41, "team": "blue"}]


@pytest.fixture
def look(site):
    site.pages["/people"] = PEOPLE
    return cell(f'rows = requests.get("{site.url}/people").json()\nprint(rows)')


def test_every_cell_that_succeeded_is_kept_and_is_checked_without_new_calls(ask, site, look):
    request = f"ages at {site.url}/people"

    first = ask(look, cell("rows.nope"), cell("final_answer([row['age'] for row in rows])"), request=request)
    calls = len(site.seen)
    site.pages["/people"] = PEOPLE[:1]

    assert (first.report["recipe"], calls) == ("kept", 2)  # the briefing and the first cell
    assert ask(request=request).value == [36]


def test_cells_from_before_the_jail_last_started_are_left_out(ask, command):
    ask(cell("early = 1"), cell("os._exit(1)"), cell("final_answer(len('ab'))"))

    assert "early" not in command("recipes", "show", "do the job").out
    assert ask().value == 2


@pytest.mark.parametrize(
    "replies",
    [
        ["n = len('abc')\n1 / 0", "final_answer(n + 1)"],
        ["n = len('a')", "n += 1\n1 / 0", "final_answer(n + 1)"],
        ["n = os.urandom(8).hex()", "final_answer(n)"],
    ],
)
def test_cells_that_give_another_answer_in_a_fresh_jail_are_not_kept(ask, replies):
    result = ask(*map(cell, replies))

    assert result.status == 0
    assert "no recipe: its cells give another answer" in result.err.splitlines()[-1]


def test_a_value_that_the_model_was_shown_is_not_kept_unless_the_request_gives_it(ask, site, look):
    pick = cell("final_answer([row for row in rows if row['name'] == 'bob'])")

    assert (
        ask(look, pick, request=f"the oldest at {site.url}").report["recipe"] == 'its code holds the data value "bob"'
    )
    assert ask(look, pick, request=f"Bob at {site.url}").report["recipe"] == "kept"


def test_a_shown_value_counts_in_a_tool_but_not_in_its_tests(ask, site, look):
    def tool(limit):
        return cell(f"""
            @tool
            def older(rows): return [row["name"] for row in rows if row["age"] > {limit}]
            def test_older(): assert older([{{"name": "bob", "age": 41}}]) == ["bob"]
            final_answer(older(rows))
        """)

    assert ask(look, tool(36), request=f"one {site.url}").report["recipe"] == 'its code holds the data value "36"'
    assert ask(look, tool(9), request=f"two {site.url}").report["recipe"] == "kept"


def test_botocores_enum_values_do_not_count(ask, aws):
    aws("s3").create_bucket(Bucket="data")
    aws("s3").put_object(Bucket="data", Key="k", StorageClass="GLACIER")
    look = cell('rows = boto3.client("s3").list_objects_v2(Bucket="data")["Contents"]\nprint(rows)')

    result = ask(look, cell('final_answer([row["Key"] for row in rows if row["StorageClass"] == "GLACIER"])'))

    assert (result.value, result.report["recipe"]) == (["k"], "kept")


@pytest.mark.parametrize(
    ("second", "recipe"),
    [
        ("date.today().replace(day=1)", "kept"),
        ("date.fromisoformat('2026-11-01')", "its code holds the date 2026-11-01"),
    ],
)
def test_the_model_is_asked_once_to_compute_a_date(ask, second, recipe):
    first = cell("final_answer(date.fromisoformat('2026-11-01').day)")

    result = ask(first, cell(f"final_answer({second}.day)"), request="cost last month")

    assert (result.value, len(result.requests), result.report["recipe"]) == (1, 2, recipe)
    assert "Compute dates" in result.seen()


@pytest.mark.parametrize(
    "reply",
    [
        "Paris.",
        cell("final_answer('Paris.')"),
        cell(f"@tool\ndef essay(): return {'Paris is the capital. ' * 5!r}\nresult = essay()"),
    ],
)
def test_what_the_model_composed_is_not_kept(ask, reply):
    assert ask(reply, request="What is the capital of France?").report["recipe"] == "the model composed the answer"


def test_an_incomplete_answer_is_not_kept(ask):
    result = ask(*[cell("final_answer([{'x': len('a')}])")] * 3, request="list with columns name, size")

    assert (result.status, result.report["recipe"]) == (3, "the answer is incomplete")


def test_a_run_that_changed_something_is_not_kept(ask, aws, tmp_path):
    (tmp_path / "out").mkdir()
    wrote_aws = ask(
        cell("final_answer(boto3.client('s3').create_bucket(Bucket='new'))"), options=["--allow-aws", "s3:CreateBucket"]
    )
    wrote_file = ask(
        cell(f"final_answer(open('{tmp_path}/out/a', 'w').write('x'))"), options=["--allow-write", tmp_path / "out"]
    )
    own_folder = ask(cell("path = FILES / 'a'"), cell("path.write_text('x')\nfinal_answer(path)"))

    assert (
        wrote_aws.report["recipe"] == wrote_file.report["recipe"] == "the run changed something outside its own folders"
    )
    assert own_folder.report["recipe"] == "kept"
    assert Path(ask().value).read_text() == "x"


def test_fresh_replaces_the_recipe_and_drops_it_if_the_new_work_cannot_be_kept(ask):
    ask(doubling_tool())
    ask(cell("final_answer(double(1))"), options=["--fresh"])
    assert ask().value == 2

    ask(cell("final_answer('typed')"), options=["--fresh"])
    assert ask(options=["--replay-only"]).status == 1


@pytest.mark.parametrize(
    ("code", "dates"),
    [
        ("start = '2026-11-01T00:00:00Z'", ["2026-11-01"]),
        ("d = datetime(2026, 11, 1, tzinfo=UTC)", ["2026-11-01", "2026"]),
        ("since = 1793491200000", ["1793491200000"]),
        ("line.startswith('01/Nov/2026'), f'{prefix}/2026/11/'", ["Nov/2026", "2026/11"]),
        (
            "'''Since 2026-11-01.'''\nsize = 2 * 1073741824 + 2_000_000_000 + 2048; f = '%Y-%m-%d'; day = '2023-03-04'",
            [],
        ),
    ],
)
def test_dates_and_timestamps(code, dates):
    assert dates_in(code, Intent("the day 2023-03-04")) == dates


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("rows[0]['name'], row.get('team'), sorted(rows, key=itemgetter('age')), frame.nlargest(5, 'age')", []),
        ("db.execute(\"select * from t where team = 'red'\")", ["red"]),
        ("get(f'{base}/people/ada-17'), 5000", ["5000", "ada-17"]),
        ("x = 'blu', 4, 'Name of the person'", []),
    ],
)
def test_copied_values(code, values):
    assert sorted(copied_values(code, f"list of 5,000 dicts {PEOPLE}", "people", ())) == values


@pytest.mark.parametrize(
    ("code", "typed"),
    [
        ("rows = [{'a': 1}]\nfinal_answer(rows)", True),
        ("text = 'a'\nfinal_answer(f'{text} b'.strip())", True),
        ("rows = []\nfor n in range(3): rows.append(n)\nfinal_answer(rows)", False),
        ("n = 0\nfor line in open('a'): n += 1\nfinal_answer(n)", False),
        ("if os.listdir(): final_answer('yes')\nfinal_answer('no')", False),
        ("final_answer(17 * 23)", False),
    ],
)
def test_typed_answers(code, typed):
    assert is_typed([code]) is typed
