import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from harness import cell, doubling_tool

from auto_tool_agent.library.folder import ToolFolder

DOUBLE = 'def double(n: int) -> int:\n    """Double a number."""\n    return 2 * n\n'
QUADRUPLE = "from sandbox.double import double\n\n\ndef quadruple(n: int) -> int:\n    return double(double(n))\n"


def write(folder, **files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in files.items():
        (folder / f"{name}.py").write_text(source)
    return folder


def names_in(folder):
    return sorted(path.stem for path in folder.glob("*.py"))


@pytest.fixture
def sandbox(data_dir):
    return data_dir / "sandbox"


@pytest.fixture
def tools(command):
    return lambda *arguments, **options: command("tools", *arguments, **options)


@pytest.fixture
def editor(monkeypatch, tmp_path):
    """Sets an editor that replaces one text with another."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    script = "import sys, pathlib; p = pathlib.Path(sys.argv[3]); p.touch(); p.write_text(p.read_text().replace(*sys.argv[1:3]))"  # noqa: E501
    return lambda old, new: monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", script, old, new]))


def test_list_search_and_show_see_new_files_and_mark_each_state(tools, sandbox):
    write(sandbox, double=DOUBLE.replace("a number", "a \\x1b[2J number"), faulty="def faulty(:\n")

    listed = tools("list").out

    assert re.search(r"^double +live, untested +Double a \\x1b", listed, re.M)
    assert re.search(r"^faulty +not loaded +Syntax error", listed, re.M)
    assert re.search(r"^list_s3_buckets +archived ", listed, re.M)
    assert [line.split()[0] for line in tools("search", "doubles", "lambda").out.splitlines()] == [
        "double",
        "list_lambda_functions",
    ]
    assert "return 2 * n" in tools("show", "double").out
    assert "def faulty(:" in tools("show", "faulty").out
    assert "State: archived" in tools("show", "list_s3_buckets").out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["show", "list_s3_bucket"], "Did you mean list_s3_buckets?"),
        (["run", "list_s3_buckets"], "tools enable list_s3_buckets"),
        (["edit", "../outside"], "There is no tool"),
        (["remove", "../outside"], "There is no tool"),
        (["disable", "../outside"], "There is no tool"),
        (["import", "--", "--upload-pack=x"], "neither a folder nor a git URL"),
    ],
)
def test_a_wrong_name_is_a_usage_error(tools, data_dir, arguments, said):
    write(data_dir, outside=DOUBLE)
    result = tools(*arguments)
    assert (result.status, said in result.err) == (2, True)
    assert (data_dir / "outside.py").exists()


def test_run_imports_no_model_library(sandbox, data_dir, monkeypatch):
    write(sandbox, double=DOUBLE)
    monkeypatch.setenv("AUTO_TOOL_AGENT_DATA_DIR", str(data_dir / "unused"))
    command = ["-m", "auto_tool_agent", "tools", "run", "double", "--n", "21", "-f", "json", "--data-dir", data_dir]

    done = subprocess.run([sys.executable, "-X", "importtime", *command], capture_output=True, text=True, check=True)

    assert json.loads(done.stdout) == 42
    assert not re.search("langchain|litellm|openai", done.stderr)


def test_a_parameter_named_like_an_option_reaches_the_tool(tools, sandbox):
    write(sandbox, echo="async def echo(region, profile, timeout: int, format):\n    return list(locals().values())\n")
    arguments = ["--region", "north", "--profile", "bob", "--timeout", "0", "--format", "long"]
    assert tools("run", "--format", "json", "echo", *arguments, "-q").value == ["north", "bob", 0, "long"]


def test_paths_and_hosts_in_the_arguments_count_as_named(tools, sandbox, site, tmp_path):
    source = "def gather(files: list[Path], url: str):\n    return [files[0].read_text(), urlopen(url).status]\n"
    write(sandbox, gather=source)
    (note := tmp_path / "my notes.txt").write_text("hello")
    site.pages["/"] = {}
    assert tools("run", "gather", "--files", json.dumps([str(note)]), "--url", site.url, "-f", "json").value == [
        "hello",
        200,
    ]


def test_a_tool_that_keeps_failing_is_listed_as_broken(tools, sandbox, tmp_path):
    write(sandbox, invert="def invert(n: int):\n    return 1 / n\n")
    report = tmp_path / "report.json"

    assert tools("run", "invert", "--report", report, report=report).report["status"] == "usage"
    assert [tools("run", "invert", "--n", 0).status for _ in range(3)] == [1, 1, 1]
    assert re.search(r"^invert +live, broken +ZeroDivisionError", tools("list").out, re.M)


def test_a_rejected_edit_is_kept_and_the_good_version_stays(tools, sandbox, editor):
    write(sandbox, double=DOUBLE)
    editor("", "def test_double():\n    assert double(2) == 4\n")
    assert "version 2 is live; tests: 1 passed" in tools("edit", "double", "--tests").out

    editor("2 * n", "3 * n")
    result = tools("edit", "double")

    assert (result.status, "test_double failed" in result.out) == (1, True)
    assert "3 * n" in Path(result.out.rpartition("kept in ")[2].strip()).read_text()
    assert (sandbox / "double.py").read_text() == DOUBLE
    assert [line.split()[3] for line in tools("history", "double").out.splitlines()[1:]] == [
        "untested",
        "live",
        "failed",
    ]


def test_rollback_undoes_an_edit_a_spoilt_file_and_a_removal(tools, sandbox, editor):
    write(sandbox, double=DOUBLE, quadruple=QUADRUPLE)
    editor("2 * n", "n + n")
    assert tools("edit", "double").status == 0
    assert "version 1 is live" in tools("rollback", "double").out
    assert "no earlier good version" in tools("rollback", "double").err

    write(sandbox, double="def double(:")
    assert "version 1 is live" in tools("rollback", "double").out

    removed = tools("remove", "double")
    assert "imported by quadruple" in removed.err
    assert "needs the tool double" in tools("test").out
    assert tools(*removed.out.partition("auto_tool_agent tools ")[2].split()).status == 0
    assert (sandbox / "double.py").read_text() == DOUBLE


def test_recipes_outlive_promotion_and_enabling_but_not_a_rollback(tools, ask, sandbox, data_dir):
    assert ask(doubling_tool(), request="double 21").value == 42

    assert tools("promote", "double").status == 0
    assert (names_in(sandbox), names_in(data_dir / "tools_archive")) == ([], ["double", "test_double"])
    assert tools("enable", "double").status == 0
    assert names_in(sandbox) == names_in(data_dir / "tools_archive")
    assert tools("disable", "double").status == 0
    replayed = ask(cell("final_answer(0)"), request="double 21")
    assert (replayed.value, replayed.requests, names_in(sandbox)) == (42, [], [])

    assert 'recipe for "double 21" is forgotten' in tools("rollback", "double").err


def test_promotion_needs_proof_cleans_the_files_and_leaves_what_others_import(tools, sandbox, data_dir):
    archive = data_dir / "tools_archive"
    messy = f"import os\n{QUADRUPLE.replace('double(n)', 'double( n )')}"
    write(sandbox, double=DOUBLE, quadruple=messy, also=QUADRUPLE.replace("quadruple", "also"))
    assert "neither a passed test nor a successful call" in tools("promote", "quadruple").err
    assert tools("run", "quadruple", "--n", 1).status == 0

    write(archive, double=DOUBLE.replace("2 * n", "n + n"))
    assert "has a different double" in tools("promote", "quadruple").err
    assert names_in(archive) == ["double"]

    assert "double stays live as well, for also" in tools("promote", "quadruple", "--force").out
    assert names_in(sandbox) == ["also", "double", "test_double"]
    assert (archive / "quadruple.py").read_text() == QUADRUPLE
    assert "n + n" in tools("show", "double", 2).out


def test_a_promotion_cut_short_loses_nothing_and_can_be_made_again(tools, sandbox, data_dir, monkeypatch):
    write(sandbox, double=DOUBLE, quadruple=QUADRUPLE)
    archive, write_copy = data_dir / "tools_archive", ToolFolder.write

    def interrupted(copies, version):
        if copies.path == archive and version.name == "quadruple":
            raise KeyboardInterrupt
        write_copy(copies, version)

    with monkeypatch.context() as patch:
        patch.setattr(ToolFolder, "write", interrupted)
        assert tools("promote", "quadruple", "--force").status == 130
    assert names_in(sandbox) == ["double", "quadruple"]

    assert tools("promote", "quadruple", "--force").status == 0
    assert (names_in(sandbox), names_in(archive)) == ([], ["double", "quadruple"])
    assert tools("enable", "quadruple").status == 0
    assert names_in(sandbox) == ["double", "quadruple"]


def test_a_shipped_tool_reads_an_account_once_whatever_the_regions(tools, aws, sandbox):
    shipped = Path(__file__).parents[2] / "tools_archive"
    write(sandbox, list_s3_buckets=(shipped / "list_s3_buckets.py").read_text())
    aws("s3", "eu-west-1").create_bucket(Bucket="logs", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})

    rows = tools("run", "list_s3_buckets", "--region", "us-east-1", "--region", "us-west-2", "-f", "json").value

    assert [(row["bucket"], row["region"]) for row in rows] == [("logs", "eu-west-1")]


def test_import_reports_each_tool_and_replaces_none_unasked(tools, sandbox, tmp_path):
    write(sandbox, double=DOUBLE)
    wanting = '# /// script\n# dependencies = ["not-installed"]\n# ///\ndef wanting():\n    return 1\n'
    theirs = write(tmp_path / "theirs", double=DOUBLE.replace("2 * n", "n + n"), quadruple=QUADRUPLE, wanting=wanting)
    write(theirs, test_wanting="def test_it():\n    assert wanting()\n", faulty="def faulty():\n    return unknown\n")
    (theirs / "linked.py").symlink_to(write(tmp_path, linked="def linked():\n    return 1\n") / "linked.py")

    result = tools("import", theirs)

    assert result.status == 1
    for said in ["add --force", "needs the tool double", "Undefined name", "symbolic link", "imported; tests: none"]:
        assert said in result.out
    assert names_in(sandbox) == ["double", "test_wanting", "wanting"]
    assert (sandbox / "double.py").read_text() == DOUBLE
    assert not list((sandbox.parent / "packages").iterdir())
    assert "quadruple: imported" in tools("import", theirs, "--force").out


def test_import_clones_a_repository_and_runs_no_hook(tools, sandbox, tmp_path, monkeypatch):
    repository = write(tmp_path / "repository/tools_archive", double=DOUBLE).parent
    for step in ["init", "add .", "-c user.name=a -c user.email=a@example.com commit -m tools"]:
        subprocess.run(["git", *step.split()], cwd=repository, check=True, capture_output=True)
    hook = tmp_path / "post-checkout"
    hook.write_text(f"#!/bin/sh\ntouch {tmp_path}/hooked\n")
    hook.chmod(0o755)
    (tmp_path / "gitconfig").write_text(f"[core]\nhooksPath = {tmp_path}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))

    assert tools("import", repository.as_uri()).status == 0
    assert (names_in(sandbox), (tmp_path / "hooked").exists()) == (["double"], False)
    assert "git could not clone" in tools("import", (tmp_path / "nowhere").as_uri()).err
