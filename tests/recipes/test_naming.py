"""Saved questions: naming a recipe, running it with other values, and what never makes it go."""

from contextlib import closing
from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent import Agent
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.grants import Grants, LastingGrants, Right
from auto_tool_agent.core.options import Options
from auto_tool_agent.interop.mcp_server.worker import Job, reply_to
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version
from auto_tool_agent.runner.live_tools import LiveTools
from auto_tool_agent.runner.saved import SavedQuestion, up_to_date

REQUEST = "Which items in costs.csv cost at least 20?"
COSTLY = cell('''
@tool
def costly_items() -> list[str]:
    """The items that cost at least 20."""
    return [row["item"] for row in read_table("costs.csv") if row["cost"] >= 20]

final_answer(costly_items())
''')
INLINE = cell('final_answer([row["item"] for row in read_table("costs.csv") if row["cost"] >= 20])')


@pytest.fixture
def recipes(data_dir):
    with closing(Sandbox(data_dir, print)) as sandbox:
        yield sandbox.recipes


@pytest.fixture
def saved(ask, request):
    Path("costs.csv").write_text("item,cost\npen,5\nink,20\ndesk,300\n")
    return ask(getattr(request, "param", INLINE), request=REQUEST, options=["--save-as", "costly"])


@pytest.fixture
def run(command, tmp_path):
    def run(*options, name="costly"):
        report = tmp_path / "run.json"
        return command("recipes", "run", name, "-f", "json", "--report", report, *options, report=report)

    return run


@pytest.mark.parametrize("saved", [COSTLY], ids=["tool"], indirect=True)
def test_a_saved_question_runs_by_name_with_other_values_in_another_folder(saved, run, command, monkeypatch, tmp_path):
    monkeypatch.delenv("OPENAI_API_KEY")
    (tmp_path / "other.csv").write_text("item,cost\nlamp,30\nclip,21\n")
    assert "recipe kept as costly" in saved.err

    result = run("--set", "min_cost=25", "--set", "path=../other.csv")

    assert (result.value, result.report["parameters"]) == (["lamp"], {"min_cost": 25, "path": "../other.csv"})
    assert "| with min_cost=25, path=../other.csv |" in result.err
    assert "costly(path, min_cost): Which items" in command("recipes", "list").out
    assert "Takes:   min_cost: float = 20" in command("recipes", "show", "costly").out
    monkeypatch.chdir(Path("elsewhere").mkdir() or "elsewhere")
    Path("costs.csv").write_text("item,cost\nsofa,900\n")
    file = tmp_path / "data" / "sandbox" / "costly_items.py"
    file.write_text(file.read_text().replace('row["item"]', 'row["item"].upper()'))
    edited = run("--set", "min_cost=100")
    assert edited.value == ["SOFA"] and "costly now runs the version" in edited.err


def test_the_same_words_with_another_value_need_no_model_and_can_be_saved(saved, ask, run, recipes):
    Path("wide.csv").write_text("item,cost,currency\nlamp,30,JPY\n")

    result = ask(request=REQUEST.replace("20", "25"), options=["--replay-only", "--save-as", "dear"])
    assert (result.value, result.requests, result.report["parameters"]) == (["desk"], [], {"min_cost": 25})
    assert "| with min_cost=25 |" in result.err
    assert run(name="dear").value == ["desk"]

    before = recipes.all()
    other_shape = ask(cell("give_up('asked')"), request=REQUEST.replace("costs", "wide"))
    assert "wide.csv has another shape" in other_shape.err and other_shape.requests
    assert (other_shape.report["parameters"], recipes.all()) == ({}, before)


def test_code_that_would_write_with_another_value_is_not_replayed_whatever_its_rights(ask, site):
    site.pages["/n"] = [5, 12]
    rights, request = ["--allow-host", site.host], f"purge those over 30 at {site.url}/n"
    purging = f"""
        import contextlib
        found = [n for n in requests.get("{site.url}/n").json() if n > 30]
        with contextlib.suppress(Exception):
            [requests.delete("{site.url}/n") for n in found]
        final_answer(found)
    """
    first = ask(cell(purging), request=request, options=rights)
    assert first.report["recipe"] == "kept", first.err

    result = ask(request=request.replace("over 30", "over 7"), options=[*rights, "--replay-only"])

    assert result.status == 1 and "would change something" in result.err
    assert {method for method, *_ in site.seen} == {"GET"}


def test_a_name_is_checked_before_the_model_is_asked_and_is_never_lost_in_silence(saved, ask, run, command, recipes):
    taken = ask(request="something else", options=["--save-as", "costly"])
    assert (taken.status, taken.requests) == (2, []) and "is taken by" in taken.err
    assert "cannot name a recipe" in command("recipes", "name", "costly", "../Up").err
    answers = recipes.named("costly").answers_id

    fresh = ask(INLINE.replace(">= 20", "> 20"), request=REQUEST, options=["--fresh"])
    assert fresh.value == ["desk"] and "costly keeps its own code" in fresh.err
    assert [one.answers_id == answers for one in recipes.all()] == [True, False]
    assert "costly is kept" in command("recipes", "forget", "--all").err
    assert run().value == ["ink", "desk"]

    typed = ask(cell("final_answer('Hello')"), request="say hello", options=["--save-as", "hello"])
    assert "Nothing is saved as hello, since the model composed the answer. Ask for rows" in typed.err


def test_a_recipe_that_is_renamed_keeps_its_baseline(saved, run, command, recipes):
    Path("costs.csv").write_text("item,cost\npen,50\nink,20\ndesk,300\n")

    assert "The name costly is gone" in command("recipes", "name", "costly", "dear").err

    assert [one.name for one in recipes.all()] == ["dear"]
    assert run("--changes", name="dear").value == [{"change": "added", "value": "pen"}]


def version(body, signature="n", request=None):
    return Version("double", f"def double({signature}):\n    return {body}\n", request=request, model=request and "m")


OWN, EDIT, ANOTHERS = version("2 * n", request="twice 4"), version("n + n"), version("-n", request="negate 4")


@pytest.mark.parametrize(
    ("steps", "held", "said"),
    [
        ([(EDIT, "edited")], EDIT, "now runs"),
        ([(version("3"), "edited"), (EDIT, "edited")], EDIT, "now runs"),
        ([(EDIT, "edited"), (OWN, "rolled back")], OWN, "now runs"),
        ([(version("n * m", "n, m"), "edited")], OWN, "does not fit"),
        ([(version("n * m", "n, m"), "edited"), (EDIT, "edited")], EDIT, "now runs"),
        ([(None, "removed")], OWN, "keeps the version"),
        ([(ANOTHERS, None)], OWN, ""),
        ([(ANOTHERS, None), (version("0 - n"), "edited")], OWN, "keeps the version"),
        ([(ANOTHERS, "rolled back")], OWN, "does the same job"),
    ],
)
def test_it_follows_a_persons_change_of_its_own_version_only(data_dir, steps, held, said):
    events = []
    with closing(Sandbox(data_dir, events.append)) as sandbox:
        sandbox.save(OWN)
        sandbox.recipes.add_named(
            Recipe("", "twice 4", "", "m", ["double(4)"], {"double": OWN.hash}, {}, 0, 0, name="q")
        )
        for new, because in steps:
            sandbox.save(new, because) if new else sandbox.remove("double", because)
            recipe = up_to_date("q", sandbox, events.append)

    assert recipe.pins == {"double": held.hash}
    assert said in f"{events} {recipe.misfit}" if said else not events


def test_a_lasting_grant_follows_neither_a_value_that_is_set_nor_a_programs_call(recipes, data_dir):
    recipes.add_named(Recipe("", REQUEST, "", "m", ["final_answer(cost >= 20)"], {}, {}, 0, 0, name="costly"))
    LastingGrants(data_dir).add(REQUEST, right := Right("aws", "s3:PutObject"))
    LastingGrants(data_dir).add(REQUEST.replace("20", "25"), right)

    def holds(values, **options):
        question = SavedQuestion.open("costly", values, Options(**options))
        return Grants(question.options, question.intent, None).holds(right)

    assert (holds({}), holds({"min_cost": 25}), holds({}, relayed=True)) == (True, False, False)


def test_python_and_mcp_run_it_and_only_python_opens_a_path_by_setting_it(scripted, data_dir, tmp_path):
    Path("costs.csv").write_text("item,cost\npen,5\nink,20\n")
    (outside := tmp_path / "outside.csv").write_text("item,cost\nlamp,30\n")
    scripted.replies[:] = [INLINE]
    with Agent() as agent:
        assert agent.run(REQUEST, save_as="costly").recipe_name == "costly"
        assert agent.run_recipe("costly", path=outside).value == ["lamp"]
    library = LiveTools(Options(), Environment.load(Path.cwd(), data_dir))

    def call(**arguments):
        return reply_to(Job("costly", arguments, library.options, library.environment), lambda _: None)

    [tool] = library.saved_questions()
    assert tool.schema["properties"]["min_cost"] == {"type": "number", "default": 20}
    assert call(min_cost=1)["structuredContent"]["value"] == ["pen", "ink"]
    refused = call(path=str(outside))
    assert refused["isError"] and "lamp" not in str(refused)
    assert len(scripted.requests) == 1


def test_a_region_in_the_words_is_a_parameter_and_the_scope_follows_it(ask, run, aws):
    for region in ("us-east-1", "eu-west-1"):
        aws("sqs", region).create_queue(QueueName=f"of-{region}")
    listing = cell('final_answer([row["QueueUrl"].split("/")[-1] for row in read_aws("sqs", "list_queues")])')
    assert ask(listing, request="queues in us-east-1", options=["--save-as", "queues"]).value == ["of-us-east-1"]

    assert ask(request="queues in eu-west-1").value == ["of-eu-west-1"]
    assert run("--set", "region=eu-west-1", name="queues").value == ["of-eu-west-1"]
    assert "add: --region eu-west-1" in run("--set", "region=eu-west-1", "--region", "us-east-1", name="queues").err
