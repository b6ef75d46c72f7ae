"""Made tests are stored beside a version, and share a file with the written ones."""

from contextlib import closing

import pytest

from auto_tool_agent.core.database import Database
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.library.schema import MIGRATIONS
from auto_tool_agent.library.version import MadeTests, Version, version_in

OWN = "def test_own():\n    assert one() == 1\n"
ONE = Version("one", "def one():\n    return 1\n", OWN, "passed")
MADE = MadeTests("def test_made():\n    # Found: It fails on an empty source.\n    assert True\n", passed=1)


@pytest.fixture
def sandbox(tmp_path):
    with closing(Sandbox(tmp_path, lambda _: None)) as sandbox:
        sandbox.save(ONE)
        yield sandbox


@pytest.mark.parametrize("own", ["", OWN, OWN.rstrip(), OWN + "\n\n"])
def test_the_file_gives_back_both_kinds(own):
    found = version_in("one", ONE.source, Version("one", ONE.source, own, made=MADE).test_file)
    assert (found.tests, found.made.text, found.made.findings) == (own, MADE.text, ["It fails on an empty source."])


def test_adding_them_is_no_edit_and_keeps_the_hash(sandbox):
    sandbox.add_made(ONE, MADE)
    live, text = sandbox.current(["one"])["one"], sandbox.folder.paths("one")[1].read_text()
    assert (live.hash, live.made, sandbox.edits()) == (ONE.hash, MADE, [])
    assert text.startswith(OWN)
    assert MADE.text in text


def test_a_test_that_a_person_adds_below_them_is_their_own(sandbox):
    sandbox.add_made(ONE, MADE)
    with sandbox.folder.paths("one")[1].open("a") as file:
        file.write("\n\ndef test_more():\n    assert one()\n")
    [edit] = sandbox.edits()
    assert edit.version.tests == f"{OWN}\n\ndef test_more():\n    assert one()\n"


def test_an_edit_that_is_not_yet_taken_in_is_not_overwritten(sandbox):
    (file := sandbox.folder.paths("one")[1]).write_text(mine := OWN + "# mine\n")
    sandbox.add_made(ONE, MADE)
    assert (file.read_text(), len(sandbox.edits())) == (mine, 1)


def test_a_kill_between_the_file_and_the_commit_leaves_no_half(sandbox):
    sandbox.folder.write_made("one", MADE)
    assert (sandbox.edits(), sandbox.folder.paths("one")[1].read_text()) == ([], OWN)


def test_a_library_of_format_2_gains_them(tmp_path):
    with closing(Database(tmp_path / "state/library.db", MIGRATIONS[:2])) as old:
        insert = "INSERT INTO versions (hash, name, source, tests, verdict) VALUES (?, 'one', ?, ?, 'passed')"
        old.query(insert, ONE.hash, ONE.source, OWN)
    with closing(Sandbox(tmp_path, lambda _: None)) as sandbox:
        assert sandbox.versions.of("one")[0].made is None
        sandbox.add_made(ONE, MADE)
        assert sandbox.versions.of("one")[0].made == MADE
