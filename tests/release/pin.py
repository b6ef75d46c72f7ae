"""Pins the checked-out release in a new folder beside this file: `make pin-release`.

It uses the command as a person would, with the scripted model, moto and a site on loopback.
"""

import json
import logging
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from harness import Site, cell
from moto.server import ThreadedMotoServer
from release.snapshot import COMMAND, HOME, build_world, chat, dump, load, web_page
from release.surface import surface
from scripted import Call, ScriptedModel, calls

FILES = {
    "costs.csv": "team,cost\nweb,10\ndata,25\nweb,5\n",
    "words.txt": "one two three\n",
    "count.json": '{"type": "integer"}',
    "initial.py": "def f():\n    return 1\n",
    "evaluator.py": "import runpy\ndef evaluate(path):\n    return {'combined_score': runpy.run_path(path)['f']()}\n",
    "tasks.jsonl": "".join(
        json.dumps({"task_id": id, "text": "Double it.", "test_list": ["assert f(1) == 2", "assert f(7) == 14"]}) + "\n"
        for id in (1, 2)
    ),
}
QUEUES = cell('''
    import boto3

    @tool
    def queue_names() -> list[str]:
        """List the names of the SQS queues."""
        return sorted(url.rpartition("/")[2] for url in boto3.client("sqs").list_queues().get("QueueUrls", []))

    def test_lists_a_queue():
        boto3.client("sqs").create_queue(QueueName="a")
        assert queue_names() == ["a"]

    final_answer(queue_names())
''')
TOPICS = cell("final_answer([row['TopicArn'] for row in read_aws('sns', 'list_topics')])")
COSTS = '''
    @tool
    def cost_per_team(path: str) -> list[dict]:
        """Add up the costs of each team."""
        totals = {}
        for row in read_table(path):
            totals[row["team"]] = totals.get(row["team"], 0) + row["cost"]
        return [{"team": team, "cost": cost} for team, cost in ORDER]

    def test_adds_up():
        Path("a.csv").write_text("team,cost\\na,1\\na,2\\n")
        assert cost_per_team("a.csv") == [{"team": "a", "cost": 3}]

    final_answer(cost_per_team("costs.csv"))
'''
TOTAL = cell('''
    from sandbox.cost_per_team import cost_per_team

    @tool
    def total_cost(path: str) -> int:
        """Add up the costs of all teams."""
        return sum(row["cost"] for row in cost_per_team(path))

    def test_adds_up():
        Path("a.csv").write_text("team,cost\\na,1\\nb,2\\n")
        assert total_cost("a.csv") == 3

    final_answer(total_cost("costs.csv"))
''')
WORDS = cell('''
    @tool
    def count_words(path: str) -> int:
        """Count the words of a file."""
        return int(run_code("bash", "wc -w", load_string_from_file(path)).check()["stdout"])

    def test_counts():
        Path("a.txt").write_text("a b")
        assert count_words("a.txt") == 2

    final_answer(count_words("words.txt"))
''')
COUNT = "len(read_aws('sqs', 'list_queues'))"


def run(*words, variables=None):
    done = subprocess.run([*COMMAND, *words], env=os.environ | (variables or {}), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def make_recipes(model, site):
    def ask(request, reply, prompt="aws", *, profiles=(), regions=(), variables=None, schema=None, style="code"):
        model.replies[:] = [reply]
        options = ["-s", prompt, "--style", style, *(["--schema", schema] if schema else [])]
        options += [*(f"--profile={name}" for name in profiles), *(f"--region={name}" for name in regions)]
        answer = json.loads(run("-f", "json", *options, request, variables=variables))
        with closing(sqlite3.connect(HOME / "data/state/library.db")) as library:
            [(id, folder)] = library.execute("SELECT id, folder FROM recipes WHERE request = ?", [request])
        text = run("prompts", "show", prompt).strip() + (json.dumps(json.loads(FILES[schema])) if schema else "")
        setting = {"prompt": text, "profiles": profiles, "regions": regions, "variables": variables or {}}
        return {"id": id, "request": request, "options": options, **setting, "folder": folder, "answer": answer}

    def costs(order):
        return cell(COSTS.replace("ORDER", order))

    Path(run("prompts", "new", "billing").strip()).write_text("You answer questions about our bills, in euros.\n")
    run("grants", "add", "count the downloads", "--allow-host", site.host)
    run("grants", "add", "upload the report", "--allow-aws", "s3:PutObject", "--account", "123456789012")
    count, releases = cell(f"final_answer({COUNT})"), f"requests.get('{site.url}/releases').json()"
    recipes = {
        "boto3": ask("list the SQS queues", QUEUES),
        "read_aws": ask("list the SNS topics", TOPICS),
        "region": ask("list our SNS topics", TOPICS, regions=["eu-west-1"]),
        "profile": ask("list my SNS topics", TOPICS, profiles=["europe"]),
        "variable": ask("show the SNS topics", TOPICS, variables={"AWS_DEFAULT_REGION": "eu-west-1"}),
        "schema": ask("count the SQS queues", count, schema="count.json"),
        "style_tools": ask("how many SQS queues?", calls(Call("final_answer", {"expression": COUNT})), style="tools"),
        "csv": ask("cost per team in costs.csv", costs("totals.items()"), "generic"),
        "second_version": ask("cost per team in costs.csv, in order", costs("sorted(totals.items())"), "generic"),
        "own_prompt": ask("the total of costs.csv", TOTAL, "billing"),
        "archived_tool": ask("count the words of words.txt", WORDS, "coder"),
        "site": ask(f"the releases at {site.url}/releases", cell(f"final_answer({releases})"), "web"),
        "grant": ask("count the downloads", cell(f"final_answer(sum(r['downloads'] for r in {releases}))"), "web"),
    }
    for prompt in sorted(path.stem for path in Path(__file__).parents[2].glob("system_prompts/*.md")):
        recipes[f"prompt_{prompt}"] = ask(f"count the SQS queues for the {prompt} team", count, prompt)
    run("tools", "promote", "count_words")
    run("--replay-only", "list the SQS queues")
    return recipes


def make_the_rest(model):
    model.replies[:] = [cell("def f(n):\n    return 2 * n"), cell("def f(n):\n    return 2")]
    run("eval", "tasks.jsonl", "--parallel", "1")
    model.replies[:] = [cell("def f():\n    return 2"), "Go higher.", cell("def f():\n    return 3"), "Go higher."]
    evolve = "solve evolve --evaluator evaluator.py --initial initial.py --candidates 1 --files-dir solver"
    run(*evolve.split(), "--generations", "2", "make f large")
    model.replies[:] = [cell("rows = read_table('costs.csv')\nfinal_answer(rows)"), cell("final_answer(len(rows))")]
    chat(["show costs.csv", "/save first look", "how many rows is that?", "/keep", "/save costs"], "-s", "generic")
    with web_page() as client:
        client.post("/settings", data={"system_prompt": "billing.md", "max_cost": "0.25"}).raise_for_status()
    model.replies[:] = [cell("final_answer(max(row['cost'] for row in read_table('costs.csv')))")]
    run("--continue", "and the highest cost?")


def save(folder):
    shutil.copytree(HOME, folder, ignore=shutil.ignore_patterns("*.db*", "__pycache__", ".*"))
    for database in HOME.rglob("*.db"):
        sql = dump(database)
        with tempfile.TemporaryDirectory() as scratch:
            load(sql, Path(scratch, "copy.db"))
            assert dump(Path(scratch, "copy.db")) == sql
        (folder / f"{database.relative_to(HOME)}.sql").write_text(sql)


def pin(release, scratch):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    moto = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    moto.start()
    for name in os.environ.keys() - {"PATH"}:
        del os.environ[name]
    os.environ.update(HOME=str(scratch), AWS_EC2_METADATA_DISABLED="true", LITELLM_LOCAL_MODEL_COST_MAP="True")
    os.environ["AUTO_TOOL_AGENT_DATA_DIR"] = str(HOME / "data")
    os.chdir(HOME / "project")
    for name, text in FILES.items():
        Path(name).write_text(text)
    with ScriptedModel() as model, Site() as site:
        os.environ |= model.env | build_world(f"http://127.0.0.1:{moto.get_host_and_port()[1]}", site, scratch / "aws")
        recipes = make_recipes(model, site)
        make_the_rest(model)
    save(release / "home")
    (release / "recipes.json").write_text(json.dumps({"host": site.host, "recipes": recipes}, indent=2) + "\n")
    os.environ["AUTO_TOOL_AGENT_DATA_DIR"] = str(scratch / "data")
    (release / "surface.txt").write_text("".join(f"{line}\n" for line in surface()))


if __name__ == "__main__":
    release = Path(__file__).resolve().with_name(version("auto_tool_agent"))
    if release.exists():
        raise SystemExit(f"{release.name} is pinned already. Raise the version in pyproject.toml first.")
    HOME.mkdir()
    try:
        (HOME / "project").mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            pin(release, Path(scratch))
    finally:
        shutil.rmtree(HOME)
