"""What a release wrote still opens whole, and its recipes still replay."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import cell
from release.snapshot import RELEASES, build_world, chat, recipe_id, restore, web_page


def pinned_recipes(release):
    return json.loads((release / "recipes.json").read_text())["recipes"]


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def data(tmp_path):
    return tmp_path.resolve() / "home" / "data"


@pytest.fixture(autouse=True)
def recipes(release, data, site, data_dir, monkeypatch):
    """Makes a copy of the release's folders the data folder and the working folder."""
    restored = restore(release, data.parent, site.host)
    monkeypatch.setenv("AUTO_TOOL_AGENT_DATA_DIR", str(data))
    monkeypatch.chdir(data.parent / "project")
    return restored


@pytest.fixture
def world(aws, moto_url, site, tmp_path, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    for name, value in build_world(moto_url, site, tmp_path / "aws-config").items():
        monkeypatch.setenv(name, value)


def rows(data, file, query):
    with closing(sqlite3.connect(data / "state" / file)) as database:
        return database.execute(query).fetchall()


@pytest.mark.parametrize(
    ("release", "name"),
    [pytest.param(one, name, id=f"{one.name}-{name}") for one in RELEASES for name in pinned_recipes(one)],
)
def test_a_recipe_replays_with_no_model_request(recipes, name, world, ask, monkeypatch):
    recipe = recipes[name]
    for variable, value in recipe["variables"].items():
        monkeypatch.setenv(variable, value)

    result = ask(request=recipe["request"], options=recipe["options"])

    assert (result.requests, result.report["replayed"], result.report["warnings"]) == ([], True, [])
    assert result.value == recipe["answer"]


def test_a_recipe_is_named_with_the_scope_that_it_had_and_runs_by_name(recipes, world, command):
    region, variable = recipes["region"], recipes["variable"]

    assert command("recipes", "name", region["request"], "topics").status == 0
    assert command("recipes", "run", "topics", "-f", "json").value == region["answer"]
    assert "--replay-only --save-as NAME" in command("recipes", "name", variable["request"], "unknown").err

    Path("other.csv").write_text("team,cost\nops,7\n")
    assert command("recipes", "name", "cost per team in costs.csv", "teams").status == 0
    result = command("recipes", "run", "teams", "--set", "path=other.csv", "-f", "json")
    assert result.value == [{"team": "ops", "cost": 7}]


def test_a_replay_reads_todays_data(ask):
    Path("costs.csv").write_text("team,cost\nops,7\n")

    result = ask(request="cost per team in costs.csv", options=["-s", "generic", "--replay-only"])

    assert result.value == [{"team": "ops", "cost": 7}]


def test_the_ids_are_moved_by_the_rule_that_the_release_followed(release, recipes, data):
    pinned = pinned_recipes(release).values()

    assert [recipe_id(recipe) for recipe in pinned] == [recipe["id"] for recipe in pinned]
    assert {id for (id,) in rows(data, "library.db", "SELECT id FROM recipes")} >= set(map(recipe_id, recipes.values()))


def test_every_recipe_is_listed(recipes, command):
    listed = command("recipes", "list").out

    assert [name for name, recipe in recipes.items() if recipe["request"] not in listed] == []
    assert "final_answer(queue_names())" in command("recipes", "show", recipes["boto3"]["request"]).out


def test_tools_keep_their_versions_and_are_found_tested_and_rolled_back(command, data):
    versions = rows(data, "library.db", "SELECT hash FROM versions WHERE name = 'cost_per_team'")
    listed, history = command("tools", "list").out, command("tools", "history", "cost_per_team").out

    assert all(re.search(rf"{name}\b.* live", listed) for name in ("cost_per_team", "total_cost", "queue_names"))
    assert len(versions) == 2 and all(hash[:6] in history for (hash,) in versions)
    assert "queue_names" in command("tools", "search", "SQS").out
    assert command("tools", "test", "total_cost").status == 0
    call = ["tools", "run", "-f", "json", "cost_per_team", "--path", "costs.csv"]
    assert [row["team"] for row in command(*call).value] == ["data", "web"]
    assert command("tools", "rollback", "cost_per_team").status == 0
    assert [row["team"] for row in command(*call).value] == ["web", "data"]


def test_a_fix_moves_its_recipes_even_from_an_older_version_and_through_an_importer(scripted, command, ask):
    Path("costs.csv").write_text("team,cost\nops,7\ndemo,7\n")
    scripted.replies[:] = [
        cell("""
            def cost_per_team(path: str) -> list[dict]:
                return sql(f"select team, sum(cost) as cost from '{path}' where team != 'demo' group by 1 order by 1")

            def test_no_demo():
                Path("a.csv").write_text("team,cost\\na,1\\ndemo,1\\n")
                assert len(cost_per_team("a.csv")) == 1
        """)
    ]

    fixed = command("tools", "fix", "cost_per_team", "it counts the demo team")

    assert fixed.out.count("Moved the recipe") == 3, fixed.err
    older = ask(request="cost per team in costs.csv", options=["-s", "generic"])
    assert older.value == [{"team": "ops", "cost": 7}]
    assert ask(request="the total of costs.csv", options=["-s", "billing"]).value == 7


def test_an_archived_tool_is_enabled_and_runs(command):
    assert re.search(r"count_words\b.* archived", command("tools", "list").out)
    assert command("tools", "enable", "count_words").status == 0
    assert command("tools", "run", "-f", "json", "count_words", "--path", "words.txt").value == 3


def test_the_grants_and_the_users_prompt_are_there(command, site):
    grants = command("grants", "list").out

    assert all(text in grants for text in ["count the downloads", site.host, "s3:PutObject", "123456789012"])
    assert command("prompts", "show", "billing").out == "You answer questions about our bills, in euros.\n"


def test_every_run_is_shown_with_its_steps_and_the_eval_with_its_tasks(command, data):
    runs = rows(data, "history.db", "SELECT id, request FROM runs")
    steps = rows(data, "history.db", "SELECT run, cell FROM steps WHERE cell != ''")

    shown = {id: json.dumps(command("runs", "show", id, "-f", "json").value) for id, _ in runs}

    assert len(command("runs", "list", "-n", 100, "-f", "json").value) == len(runs) > 20 and len(steps) > 20
    assert [text for id, text in [*runs, *steps] if json.dumps(text) not in shown[id]] == []
    [summary] = command("runs", "evals", "-f", "json").value
    tasks = command("runs", "evals", summary["id"], "-f", "json").value
    assert [(task["task"], task["passed"]) for task in tasks] == [("1", 1), ("2", 0)]


def test_its_runs_have_no_kept_answer_and_a_replay_now_has_one(command, ask, data):
    assert "as no run of an earlier release did" in command("runs", "answer").err
    assert rows(data, "history.db", "SELECT count(*) FROM answers") == [(0,)]

    replayed = ask(request="cost per team in costs.csv", options=["-s", "generic", "--replay-only"])

    assert command("runs", "answer", "-f", "json").value == replayed.value


def test_the_last_conversation_is_continued(ask):
    result = ask(cell("final_answer(len(read_table('costs.csv')))"), request="count again", options=["--continue"])

    assert (result.value, result.report["warnings"]) == (3, [])
    assert all(text in str(result.requests) for text in ["show costs.csv", "and the highest cost?"])


def test_a_saved_chat_goes_on_under_the_preferred_prompt(scripted):
    scripted.replies[:] = [cell("final_answer(1414 * len(read_table('costs.csv')))")]

    shown = chat(["/load", "multiply that by 1414"], "--load", "costs")

    assert "first look" in shown and "4242" in shown.replace(",", "")
    earlier = ["show costs.csv", "how many rows is that?", "final_answer(len(rows))", "our bills, in euros"]
    assert [text for text in earlier if text not in str(scripted.requests)] == []


def test_the_web_page_shows_the_preferences_and_every_run(scripted, data):
    runs = rows(data, "history.db", "SELECT id FROM runs")

    with web_page() as client:
        assert 'value="0.25"' in client.get("/settings").text
        assert {client.get(f"/runs/{id}").status_code for (id,) in runs} == {200}


def test_a_solver_resumes_from_its_lineage(scripted, command, tmp_path):
    before, report = Path("solver/lineage.jsonl").read_text(), tmp_path / "report.json"
    scripted.replies[:] = ["Go higher.", cell("def f():\n    return 4")]
    evolve = "solve evolve --evaluator evaluator.py --initial initial.py --candidates 1 --files-dir solver --resume"

    result = command(*evolve.split(), "--generations", 3, "--report", report, "make f large", report=report)

    assert [(one["score"], one["parents"]) for one in result.report["candidates"]] == [
        (1, []),
        (2, [1]),
        (3, [2]),
        (4, [3]),
    ]
    assert Path("solver/lineage.jsonl").read_text().startswith(before)
