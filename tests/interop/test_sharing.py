"""An export holds nothing of this machine, and an import takes nothing on trust."""

import os
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent import Agent
from auto_tool_agent.core.errors import AgentError, UsageError
from auto_tool_agent.core.grants import LastingGrants, Right
from auto_tool_agent.interop.sharing.layout import read_recipes
from auto_tool_agent.library.recipes import Recipe
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.version import Version

REQUEST = "total cost in costs.csv"
CELL = 'final_answer(sum(row["cost"] for row in read_table("costs.csv")))'
MANIFEST = f'format = 1\nname = "total"\nrequest = "{REQUEST}"\ncells = ["cell_1.py"]\n'
DOUBLE = 'def double(n: int) -> int:\n    """Double a number."""\n    return 2 * n\n'
CALLS_DOUBLE = "from sandbox.double import double\nfinal_answer(double(21))"


@pytest.fixture
def sandbox(data_dir):
    with closing(Sandbox(data_dir, lambda _: None)) as opened:
        yield opened


@pytest.fixture
def export(sandbox, command):
    """Saves a recipe as `total`, and exports it to `out/`."""

    def run(request=REQUEST, cells=(CELL,), tools=(), shapes=(), **more):
        for old in sandbox.recipes.all():
            sandbox.recipes.forget(old.id)
        for tool in tools:
            sandbox.versions.keep(tool)
        pins = {tool.name: tool.hash for tool in tools}
        recipe = Recipe("", request, str(Path.cwd()), "m", list(cells), pins, dict(shapes), 0, 0, name="total", **more)
        sandbox.recipes.add_named(recipe)
        return command("recipes", "export", "total", "--to", "out")

    return run


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in Path(folder).rglob("*") if path.is_file()}


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(folder)


def test_paths_become_relative_and_logins_and_names_from_the_data_are_left_out(export):
    here = Path.cwd()
    scope = {"profile": ["acme-prod"], "skip_account": ["210987654321"], "org_role": "AcmeAudit"}
    scope |= {"region": ["eu-west-1"], "database": ["SHOP_URL"], "system_prompt": f"{here}/mine.md"}

    result = export(
        f"total cost in {here}/costs.csv, less ../refunds/*.csv",
        [CELL.replace("costs.csv", f"{here}/costs.csv")],
        shapes={f"{here}/costs.csv": [".cost", ".acme"], "https://api.example.com/users/acme": [".id"]},
        types={"costs.csv": {"cost": ["number"], "acme": ["text"]}, "../refunds/acme.csv": {"cost": ["number"]}},
        setting={"options": scope},
    )

    files = files_in("out/total")
    manifest = tomllib.loads(files["recipe.toml"])
    assert files["cell_1.py"] == f"{CELL}\n"
    assert not any(word in str(files).lower() for word in (str(here).lower(), "acme", "210987654321"))
    assert (manifest["scope"], manifest["shapes"]) == ({"region": ["eu-west-1"]}, {"costs.csv": [".cost"]})
    assert manifest["rights"] == {
        "hosts": ["api.example.com"],
        "paths": ["../refunds"],
        "databases": ["SHOP_URL"],
        "aws_options": ["--org-role", "--profile"],
    }
    assert "their own --profile, --org-role, --skip-account" in result.err


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("{elsewhere}/costs.csv", "a path of this machine"),
        ("file://{elsewhere}/costs.csv", "a path of this machine"),
        ("{here}", "a path of this machine"),
        ("~/costs.csv", "a path of this machine"),
        ("https://ann:hunter2@example.com/", "a password in a URL"),
        ("postgresql://ann:hunter2@db/shop", "a password in a URL"),
        ("https://example.com/?a=1&api_key=hunter2", "a key in a URL"),
        ("Bearer hunter2hunter2", "a password or a key"),
        ("ghp_" + "hunter2" * 6, "a token"),
        ("the hunter2-of-mine", "the value of SHOP_TOKEN"),
    ],
)
def test_a_path_or_a_credential_stops_the_export_wherever_it_is(export, monkeypatch, tmp_path, text, told):
    monkeypatch.setenv("SHOP_TOKEN", "hunter2-of-mine")
    text = text.format(here=Path.cwd(), elsewhere=tmp_path)
    tool = Version("double", DOUBLE.replace("2 * n", repr(text)))

    for where in ({"request": f"read {text}"}, {"cells": [f"final_answer({text!r})"]}, {"tools": [tool]}):
        result = export(**where)

        assert result.status == 2 and told in result.err and "--save-as total" in result.err
        assert "hunter2" not in result.err and not Path("out").exists()


def test_what_only_looks_like_a_path_or_a_credential_is_exported(export):
    texts = ["/aws/lambda/shop", "/v1/users", "/dev/null", "s3://logs/tmp/a", "https://example.com/?sort_key=created"]
    texts += ["https://example.com/?token={token}", "https://example.com/?token=PLACEHOLDER_FOR_SHOP_VALUE"]
    code = f"token = reply.next_token_of_page_2\nfinal_answer({texts})"
    tool = Version("double", DOUBLE, 'def test_it():\n    assert "https://a:b@example.com/?token=made-up"\n')

    assert export("the secret prod/db-2024 in 1/2 of /aws/lambda", [code], [tool]).status == 0


def test_exporting_again_changes_only_the_recipes_own_files(export):
    export(cells=["rows = 1", CELL])
    first = files_in("out/total")
    assert "is up to date" in export(cells=["rows = 1", CELL]).out and files_in("out/total") == first

    write("out/total", {"README.md": "ours", "tools/double.py": "ours"})
    assert "cell_2.py (deleted)" in export().out
    kept = files_in("out/total")
    assert kept.keys() == {"recipe.toml", "cell_1.py", "README.md", "tools/double.py"}

    assert "double.py is in the way" in export(tools=[Version("double", DOUBLE)]).err
    assert "another request" in export("count the rows").err
    assert files_in("out/total") == kept

    Path("out/total/cell_1.py").unlink()
    Path("out/total/cell_1.py").symlink_to("README.md")
    assert "cell_1.py is in the way" in export().err and Path("out/total/README.md").read_text() == "ours"


@pytest.mark.parametrize("request_text", ['a "b" \\ c\'s """ é😀 \x1b', '\nfirst\r\nsecond"', 'first\n  second\\\n"""'])
def test_any_request_comes_back_as_it_was(export, request_text):
    export(request_text, setting={"options": {"schema": {"type": "number"}}})

    [read] = read_recipes(Path("out"), "out")

    assert (read.manifest.request, read.cells, read.schema) == (request_text, [CELL], {"type": "number"})


def test_the_rights_that_a_run_used_are_exported_but_not_the_ids_that_its_model_copied(
    ask, command, site, monkeypatch, sandbox
):
    monkeypatch.setenv("SHOP_TOKEN", "hunter2-of-mine")
    monkeypatch.setattr("auto_tool_agent.runner.run.Run.owe_tests", lambda *_, **__: None)
    Path("orders.csv").write_text("id,n\nord-7731942,4\n")
    site.pages["/rate"] = {"rate": 2}
    tests = 'def test_it():\n    assert double(len("ord-7731942")) != len("ord-0000001")\n'
    code = f'final_answer(double(requests.get("{site.url}/rate").json()["rate"]) * len(read_table("orders.csv")))'
    options = ["--save-as", "total", "--allow-secret", f"SHOP_TOKEN@{site.host}", "--allow-host", "unused.example"]
    asked = ask(cell(f"import requests\n@tool\n{DOUBLE}{tests}{code}"), request="rate orders.csv", options=options)
    assert asked.value == 4

    refused = command("recipes", "export", "total", "--to", "out")

    assert refused.status == 2 and "hold ord-7731942, which" in refused.err and "edit double --tests" in refused.err
    rights = sandbox.recipes.named("total").setting["rights"]
    assert rights == {"hosts": [site.host], "secrets": [f"SHOP_TOKEN@{site.host}"]}


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({"recipe.toml": "format = "}, "not valid TOML"),
        ({"recipe.toml": "a = " + "[" * 5000}, "not valid TOML"),
        ({"recipe.toml": b"\xff"}, "not UTF-8"),
        ({"recipe.toml": "format = 2"}, "Upgrade"),
        ({"recipe.toml": "format = 1"}, "name: Field required"),
        ({"recipe.toml": MANIFEST.replace("total", "../total", 1)}, "cannot name a recipe"),
        ({"recipe.toml": MANIFEST.replace("cell_1", "../cell_1")}, "cells.0"),
        ({"recipe.toml": MANIFEST.replace("cell_1", "cell_2")}, "cell_2.py: No such file"),
        ({"recipe.toml": MANIFEST + 'tools = ["../a"]'}, "tools.0"),
        ({"recipe.toml": MANIFEST + 'system_prompt = "/etc/hosts"'}, "system_prompt"),
        ({"recipe.toml": MANIFEST + 'scope.profile = ["all"]'}, "scope.profile"),
        ({"recipe.toml": MANIFEST + 'scope.database = ["SHOP_URL"]'}, "scope.database"),
        ({"recipe.toml": MANIFEST + 'scope.region = ["a.example/"]'}, "scope.region"),
        ({"recipe.toml": MANIFEST + 'rights.hosts = ["a\\nIt needs no grant."]'}, "rights.hosts"),
        ({"recipe.toml": MANIFEST + "has_schema = true", "schema.json": '"a.json"'}, "not an object"),
        ({"cell_1.py": "def"}, "cell_1.py is not valid Python"),
        ({"cell_1.py": "#" * 1_000_001}, "more than 1,000,000 bytes"),
        ({"cell_1.py": CALLS_DOUBLE}, "imports the tool double"),
        ({"../twin/recipe.toml": MANIFEST, "../twin/cell_1.py": CELL}, "has the name total too"),
    ],
)
def test_a_malformed_folder_is_refused_with_its_fault(files, told):
    write("in/total", {"recipe.toml": MANIFEST, "cell_1.py": CELL} | files)

    with pytest.raises(UsageError, match="Nothing was imported") as raised:
        read_recipes(Path("in"), "in")

    assert told in str(raised.value)


@pytest.mark.parametrize("name", ["total", "total/recipe.toml", "total/cell_1.py", "total/tools"])
def test_no_link_is_followed(name):
    write("in/total", {"recipe.toml": MANIFEST + 'tools = ["double"]', "cell_1.py": CELL, "tools/double.py": DOUBLE})
    Path("in", name).symlink_to(Path("in", name).rename("elsewhere").resolve())

    with pytest.raises(UsageError, match="symbolic link"):
        read_recipes(Path("in"), "in")


def test_a_file_that_would_block_is_not_opened():
    os.mkfifo(write("in", {"recipe.toml": MANIFEST}) / "cell_1.py")

    with pytest.raises(UsageError, match="not a plain file"):
        read_recipes(Path("in"), "in")


def test_an_import_is_whole_and_replaces_nothing(command, sandbox):
    def recipe(name, source=DOUBLE, more=""):
        manifest = MANIFEST.replace("total", name, 1) + f'tools = ["double"]\n{more}'
        write(f"in/{name}", {"recipe.toml": manifest, "cell_1.py": CALLS_DOUBLE, "tools/double.py": source})

    def refusal():
        result = command("recipes", "import", "in")
        assert result.status and not sandbox.recipes.named("first")
        return result.err

    sandbox.save(mine := Version("double", DOUBLE.replace("2 * n", "n")))
    sandbox.recipes.add_named(Recipe("", "mine", "", "m", [CELL], {}, {}, 0, 0, name="second"))
    recipe("first")
    recipe("second", DOUBLE.replace("2 * n", "unknown"))
    assert "a tool of second was turned down" in refusal()
    sandbox.save(Version("helper", DOUBLE.replace("double", "helper")))
    recipe("second", DOUBLE.replace("2 * n", "helper(n)"))
    assert "second uses helper, and does not hold" in refusal()
    recipe("second", more='parameters.n = {type = "int", value = 5}')
    assert "gives n as 5, and the code as 21" in refusal()
    recipe("second")
    assert "recipes forget second" in refusal()
    recipe("helper")
    assert "you have a tool helper" in refusal()

    assert "double: kept for this recipe alone" in command("recipes", "import", "in/first").out
    stored = sandbox.recipes.named("first")
    assert "You already have first" in command("recipes", "import", "in/first").out
    assert sandbox.recipes.named("first") == stored and sandbox.current(["double"])["double"].hash == mine.hash
    assert command("recipes", "run", "first", "-f", "json").value == 42


def test_an_imported_recipe_gets_no_path_or_host_by_naming_it(command, site, data_dir, tmp_path):
    write(tmp_path, {"theirs/costs.csv": "cost\n1\n", "mine/costs.csv": "cost\n5\n"})
    site.pages["/rate"] = {"rate": 2}
    request = f"total cost in ../theirs/costs.csv at the rate of {site.url}/rate"
    code = f'import requests\nrate = requests.get("{site.url}/rate").json()["rate"]\n'
    tool = 'def total(path: str) -> int:\n    """Add up."""\n    return sum(row["cost"] for row in read_table(path))\n'
    manifest = MANIFEST.replace(REQUEST, request) + 'tools = ["total"]\nshapes."../theirs/costs.csv" = [".cost"]'
    code += 'from sandbox.total import total\nfinal_answer(rate * total("../theirs/costs.csv"))'
    write("in", {"recipe.toml": manifest, "cell_1.py": code, "tools/total.py": tool})
    LastingGrants(data_dir).add(request, Right("host", site.host))
    host, path = f"--allow-host {site.host}", "--allow-read ../theirs/costs.csv"

    def run(flags):
        return command("recipes", "run", "total", "-f", "json", *flags.split())

    assert f"recipes run total {host} {path}" in command("recipes", "import", "in").out
    for given, lacking in ((host, path), (path, host), ("--set path=../mine/costs.csv", host)):
        refused = run(given)
        assert refused.status == 1 and lacking in refused.err and "imported" in refused.err
    with pytest.raises(AgentError, match=host), Agent(allow_read="../theirs") as agent:
        agent.run_recipe("total")
    assert site.seen == []
    assert run(f"{host} {path}").value == 2
    assert run(f"{host} --set path=../mine/costs.csv").value == 10
