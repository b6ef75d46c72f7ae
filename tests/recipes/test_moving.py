"""A mended tool's recipes follow it where their calls fit. Any other rewriting moves none."""

from contextlib import closing
from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent.core.database import Database
from auto_tool_agent.intent.mending import asks_to_mend
from auto_tool_agent.library.recipes import Key, Recipe
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.schema import MIGRATIONS
from auto_tool_agent.library.version import Version
from auto_tool_agent.recipes.moving import plan_move

AUDIT = "which buckets of buckets.csv are public?"


def public_buckets(condition, parameters="path: str", arguments='"buckets.csv"'):
    return cell(f'''
        @tool
        def public_buckets({parameters}) -> list[str]:
            """Name the public buckets."""
            return [row["name"] for row in read_table(path) if {condition}]

        final_answer(public_buckets({arguments}))
    ''')


@pytest.fixture
def audit(ask):
    Path("buckets.csv").write_text("name,acl\na,public-read\nb,public-write\nc,private\n")

    def run(*replies, request=AUDIT, options=()):
        return ask(*replies, request=request, options=["-s", "generic", *options])

    assert run(public_buckets('row["acl"].endswith("read")')).value == ["a"]
    return run


def test_a_request_to_fix_a_tool_gives_the_audit_the_mended_one_and_another_rewriting_does_not(audit):
    Path("buckets.csv").write_text("name,access\na,public-read\nb,public-write\nc,private\n")
    mended = public_buckets('row["access"].startswith("public")')

    assert f'"{AUDIT}" to the mended version' in audit(mended, request="public_buckets misses one; fix the tool").err
    assert audit(
        public_buckets('len(row["access"]) < 9'), request="have public_buckets give the private ones"
    ).value == ["c"]

    replayed = audit(options=["--replay-only"])
    assert (replayed.value, replayed.report["warnings"]) == (["a", "b"], [])
    Path("buckets.csv").write_text("name\na\n")
    assert "no longer has: access" in audit(options=["--replay-only"]).err


def test_one_that_cannot_move_warns_until_it_is_updated(audit, command):
    mended = public_buckets('row["acl"].startswith(start)', "start: str, path: str", '"public", "buckets.csv"')
    fixed = audit(mended, request="fix public_buckets")
    assert "keeps the old version" in fixed.err and 'endswith("read")' in fixed.seen(0)

    behind = audit()
    [warning] = behind.report["warnings"]
    assert (behind.value, "missing a required argument: 'path'" in warning) == (["a"], True)
    assert "Halted" in command(*warning.rpartition("auto_tool_agent ")[2].split()).out
    assert audit(options=["--replay-only"]).status == 1
    assert audit(cell('final_answer(public_buckets("public", "buckets.csv"))')).value == ["a", "b"]
    assert audit().report["warnings"] == []


@pytest.fixture
def sandbox(data_dir):
    with closing(Sandbox(data_dir, lambda _: None)) as sandbox:
        yield sandbox


def version(heading, more=""):
    return Version("f", f"{more}def f{heading}:\n    pass\n")


def recipe_with(sandbox, code, *tools):
    for tool in tools:
        sandbox.save(tool)
    recipe = Recipe("1234", "do it", "", "m", [code], {tool.name: tool.hash for tool in tools}, {}, 1, 1)
    sandbox.recipes.replace(Key("", ""), recipe)
    return recipe


@pytest.mark.parametrize(
    ("code", "old", "new", "is_certain"),
    [
        ("f(1)", "(a)", "(a, b=2)", None),
        ("f(1)", "(a)", "(renamed)", None),
        ("f(1, b=2)", "(a, b)", "(*rest, **more)", None),
        ("map(f, [])", "(a)", "(a, b=2)", None),
        ("final_answer(f())", "() -> int", "() -> list", None),
        ("len(f())", "() -> list", "() -> list[dict]", None),
        ("f(1)", "(a)", "(a, b)", True),
        ("f(1)", "(a)", "(*, a)", True),
        ("f(a=1)", "(a)", "(renamed)", True),
        ("f(1, 2)", "(a, b)", "(b, a)", True),
        ("f(1)", "(a)", "(b=0, a=0)", True),
        ("from sandbox.f import f as g\ng()", "()", "(a)", True),
        ("import sandbox.f\nsandbox.f.f()", "()", "(a)", True),
        ("from sandbox.f import LIMIT", "()", "()", True),
        ("f(**given)", "(a)", "(b)", False),
        ("len(f())", "() -> list", "() -> dict", False),
    ],
)
def test_a_call_is_held_to_the_new_signature_in_a_cell_and_in_an_importer(sandbox, code, old, new, is_certain):
    before, importer = version(old, "LIMIT = 1\n"), Version("outer", code)
    direct = recipe_with(sandbox, code, before)
    sandbox.recipes.forget(direct.id)

    for recipe in (direct, recipe_with(sandbox, "outer()", before, importer)):
        misfit = plan_move(recipe, [version(new)], sandbox).misfit
        assert (misfit and misfit.is_certain) == is_certain


def test_update_takes_the_live_versions_with_what_they_newly_import(sandbox, command):
    recipe_with(sandbox, "f(1)", version("(a)"))
    newer, helper = version("(a)", "from sandbox.g import g\n"), Version("g", "def g():\n    pass\n")
    sandbox.save(helper)
    sandbox.save(newer)

    assert command("recipes", "update", "12").out.startswith('Updated 1234 "do it"')
    assert sandbox.recipes.all()[0].pins == {"f": newer.hash, "g": helper.hash}
    assert "already" in command("recipes", "update", "do", "it").out


def test_an_upgrade_takes_a_tool_that_has_been_called_for_one_in_use(data_dir):
    with closing(Database(data_dir / "state/library.db", MIGRATIONS[:3])) as old:
        insert = "INSERT INTO versions (hash, name, source, tests, verdict, created, calls) VALUES (?,?,?,?,?,?,?)"
        for name, calls in [("idle", 0), ("busy", 1)]:
            old.query(insert, name, name, "", "", "untested", "2001", calls)
    with closing(Sandbox(data_dir, lambda _: None)) as sandbox:
        assert sandbox.versions.last_used()["busy"] > sandbox.versions.last_used()["idle"] == "2001"


@pytest.mark.parametrize(
    "request_",
    [
        "public_buckets misses one; fix the tool",
        "Please repair `public_buckets`.",
        "fix the paging bug in public_buckets",
        "mend the tool public_buckets so that it sees ACLs",
        "fix old_keys and public_buckets",
        "public_buckets gives the wrong region, can you correct it?",
        "public_buckets() crashes on an empty account. Please fix",
        "The public_buckets tool needs fixing",
        "there is a bug in sandbox/public_buckets.py, fix that",
    ],
)
def test_a_request_that_asks_to_mend(request_):
    assert asks_to_mend(request_, "public_buckets")


@pytest.mark.parametrize(
    "request_",
    [
        "fix the tool",
        "fix public_buckets_v2",
        "fix public_buckets.csv",
        "rewrite public_buckets to give only the names",
        "use public_buckets to find the open one and fix it",
        "which of the public_buckets should I fix first?",
        "extend public_buckets, but don't fix it",
        "is public_buckets correct?",
        "fix the tool old_keys, and compare it with public_buckets",
        "have public_buckets show the fix for each",
    ],
)
def test_a_request_that_does_not(request_):
    assert not asks_to_mend(request_, "public_buckets")
