import os
import subprocess
from pathlib import Path

import pytest
from harness import cell

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.options import Options
from auto_tool_agent.jail.repo_copy import working_in_a_copy


def shell(command, folder):
    subprocess.run(["sh", "-ec", command], cwd=folder, check=True, capture_output=True)


def contents(top):
    paths = [path for path in top.rglob("*") if ".git" not in path.parts and (path.is_symlink() or path.is_file())]
    return {
        str(path.relative_to(top)): path.readlink()
        if path.is_symlink()
        else (path.read_bytes(), os.access(path, os.X_OK))
        for path in paths
    }


def copy_of(repo, files, events):
    settings = Options(repo=repo)
    return working_in_a_copy(settings, Environment.load(Path.cwd(), settings.data_dir), files, events.append)


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "repo").mkdir()
    shell(
        r"""
        git init -q; mkdir src; printf '*.log\n' >.gitignore; printf '* text=auto filter=mark\n' >.gitattributes
        printf 'a\r\nb\r\n' >src/dos.txt; printf 'n\n1\n' >src/n.csv; echo old >gone; echo true >run; echo 1 >kept.log
        printf '\0\1' >data.bin; echo KEY=1 >.env; ln -s run link; git add -f .; echo 2 >noise.log; echo 3 >untracked
        """,
        tmp_path / "repo",
    )
    return tmp_path / "repo"


def test_the_patch_turns_the_original_into_the_copy(repo, tmp_path):
    before, events = contents(repo), []

    with copy_of(repo, tmp_path, events) as settings:
        copy = settings.working_dir
        assert before.keys() - contents(copy).keys() == {".env", "noise.log"}
        shell(
            r"""
            test -z "$(git status --porcelain)"; printf 'a\r\n\351\r\n' >src/dos.txt; rm gone; mkdir gone; : >gone/empty
            chmod +x run; printf '\0\2' >data.bin; printf x >'n é w'; ln -sf gone link; echo 4 >kept.log
            git init -q nested; echo 5 >nested/a
            """,
            copy,
        )
        after = contents(copy)
        shell("echo 6 >new.log; echo 7 >.env", copy)

    assert contents(repo) == before
    assert not copy.exists()
    assert events[-1].text.endswith(".env, new.log")
    shell("git apply ../changes.patch", repo)
    assert contents(repo) == after | {name: before[name] for name in (".env", "noise.log")}


def test_no_configuration_or_hook_runs_and_no_link_is_followed(repo, tmp_path):
    mark = f"touch {tmp_path}/ran"
    configure = f"git config core.fsmonitor '{mark}'; git config filter.mark.clean '{mark}'"
    shell(configure, repo)
    (tmp_path / "private").mkdir()
    (tmp_path / "private/n.csv").write_text("private")
    (tmp_path / "changes.patch").symlink_to(tmp_path / "private/n.csv")

    with copy_of(repo, tmp_path, []) as settings:
        shell(f"{configure}; echo x >>run; rm -r src; ln -s {tmp_path}/private src", settings.working_dir)

    assert not (tmp_path / "ran").exists()
    assert "\n+private" not in (tmp_path / "changes.patch").read_text()
    assert (tmp_path / "private/n.csv").read_text() == "private"


@pytest.mark.parametrize("preparation", ["true", "rm -rf .git"])
def test_a_subfolder_or_a_plain_folder_takes_its_patch(repo, tmp_path, preparation):
    shell(preparation, repo)

    with copy_of(repo / "src", tmp_path, []) as settings:
        (settings.working_dir / "n.csv").write_text("new\n")

    shell("git apply ../../changes.patch", repo / "src")
    assert (repo / "src/n.csv").read_text() == "new\n"


def test_a_run_edits_the_copy_and_keeps_no_recipe(ask, repo):
    reply = '<savetofile filename="src/new.py">x = 1\n</savetofile>' + cell("""
        replace_on_file("run", "true", "false")
        (FILES / "note").write_text("")
        final_answer(run_os_command("git status --short").split())
    """)

    result = ask(reply, options=["--repo", repo])

    assert result.value == ["M", "run", "??", "src/new.py"]
    assert "changed something" in result.report["recipe"]
    assert (repo / "run").read_text() == "true\n"
    shell(f"git apply {result.report['files'][0]}", repo)
    assert (repo / "run").read_text() == "false\n"


def test_a_run_that_only_reads_is_replayed_on_that_repository_alone(ask, repo):
    question = {"request": "sum of n in src/n.csv", "options": ["--repo", repo]}
    first = ask(cell("final_answer(sum(row['n'] for row in read_table('src/n.csv')))"), **question)
    (repo / "src/n.csv").write_text("n\n1\n2\n")

    assert (first.value, first.report["files"]) == (1, [])
    assert ask(**question).value == 3
    assert "no recipe" in ask(request=question["request"], options=["--replay-only"]).err


def test_a_missing_folder_is_wrong_usage(ask):
    result = ask(options=["--repo", "nowhere"])

    assert result.status == 2
    assert "--repo nowhere" in result.err
