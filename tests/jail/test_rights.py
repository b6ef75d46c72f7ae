import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import cell
from hypothesis import given
from hypothesis import strategies as st

from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.jail import rights
from auto_tool_agent.jail.view import secrets_in

READS = cell("""
    def attempt(read):
        try:
            return read()
        except OSError:
            return "closed"
    final_answer([attempt(os.listdir), *(attempt(Path(name).read_text) for name in ["named.txt", "other.txt"])])
""")


@pytest.mark.parametrize("why", ["home", "large"])
def test_in_the_home_folder_or_a_large_tree_only_named_paths_are_readable(ask, backend, monkeypatch, why):
    Path("named.txt").write_text("a")
    Path("other.txt").write_text("b")
    if why == "home":
        monkeypatch.setenv("HOME", str(Path.cwd()))
    else:
        monkeypatch.setattr(rights, "WORKING_FOLDER_ENTRIES", 1)

    result = ask(READS, request="look at ~ and / and named.txt.", options=["--jail", backend])

    assert result.value == ["closed", "a", "closed"]
    assert "only the paths that you name" in result.err


@pytest.mark.parametrize("place", ["data", "data/tools_archive", ".", "missing"])
def test_writing_where_it_could_widen_rights_is_refused(ask, data_dir, place):
    (data_dir / "tools_archive").mkdir(parents=True)

    result = ask(options=["--allow-write", data_dir.parent / place])

    assert (result.status, result.requests) == (2, [])


@pytest.mark.parametrize(
    ("request_", "names"),
    [
        ("sum (a.csv), then stop.", ["a.csv"]),
        ("what is in Q1 report.csv?", ["Q1 report.csv"]),
        ("list the docs folder", ["docs"]),
        ("count docs/*.md", ["docs/b.md"]),
        ("the 6 / 2 . http://a.csv", []),
    ],
)
def test_named_paths(request_, names):
    Path("docs").mkdir()
    Path("the").symlink_to("/etc")
    for name in ["a.csv", "Q1 report.csv", "docs/b.md"]:
        Path(name).touch()

    assert Intent(request_).paths(Path.cwd()) == [Path.cwd() / name for name in names]


@given(st.text("ab~*.'\"[] \0\n\udc80é") | st.just("a" * 5000))
def test_any_request_names_only_paths_that_exist(request_):
    assert all(path.exists() for path in Intent(request_).paths(Path.cwd()))


def test_no_key_appears_in_the_jail_a_model_request_a_tool_a_report_or_a_log(ask, aws, backend, data_dir, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "canary-model-key")
    Path(".env").write_text("GROQ_API_KEY=canary-file-key")
    reply = cell("""
        @tool
        def look():
            seen = [boto3.client("s3").list_buckets(), boto3.Session().get_credentials().get_frozen_credentials()]
            places = "* .env $TMPDIR/* /proc/*/environ"
            return [seen, dict(os.environ), subprocess.run(f"cat {places}", shell=True, capture_output=True).stdout]
        print(look())
    """)

    result = ask(reply, cell("final_answer(look())"), options=["-v", "--jail", backend])

    stored = [path.read_bytes() for path in data_dir.rglob("*") if path.is_file()]
    assert result.report["tools_written"] == ["look"]
    assert "canary" not in str([result, stored]).lower()


def test_a_database_in_write_ahead_mode_is_read_with_its_newest_rows(ask, backend):
    with closing(sqlite3.connect("live.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (7)")
        reply = cell("final_answer(sqlite3.connect('live.db').execute('SELECT n FROM t').fetchone()[0])")

        assert ask(reply, options=["--jail", backend]).value == 7
    assert ask(reply, options=["--jail", backend, "--fresh"]).value == 7


def test_keys_are_secret_and_certificates_are_not():
    Path("login.pem").write_text("-----BEGIN RSA PRIVATE KEY-----")
    Path("cert.pem").write_text("-----BEGIN CERTIFICATE-----")
    Path(".env~").touch()

    assert sorted(path.name for path in secrets_in(Path.cwd(), (), 9)) == [".env~", "login.pem"]
