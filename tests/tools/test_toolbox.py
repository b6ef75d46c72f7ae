import os
import re
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from auto_tool_agent import tools as t
from auto_tool_agent.tools.toolbox.folders import walk

ROOT = Path(__file__).parents[2]
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)


@pytest.fixture(autouse=True)
def files(monkeypatch, tmp_path, data_dir):
    (tmp_path / "files").mkdir()
    monkeypatch.setenv("AUTO_TOOL_AGENT_FILES", str(tmp_path / "files"))
    return tmp_path / "files"


def put(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def test_an_edit_changes_a_copy_that_readers_then_find(files):
    put({"bin/run": "a,b\n1,2\n"})
    Path("bin/run").chmod(0o555)

    assert t.replace_on_file("bin/run", "2", "3") == "a,b\n1,3\n"

    assert Path("bin/run").read_text() == "a,b\n1,2\n"
    assert t.get_line_from_file("bin/run", 2) == "1,3"
    assert os.access(files / "bin/run", os.X_OK)
    assert "The original stays" in t.delete_file("bin/run")
    with pytest.raises(PermissionError, match="--allow-write"):
        t.delete_file("bin/run")


def test_a_writable_place_is_changed_where_it_is(monkeypatch, files):
    put({"out/a.txt": "a\n"})
    monkeypatch.setenv("AUTO_TOOL_AGENT_WRITABLE", f'["{Path("out").resolve()}"]')

    t.append_string_to_file("b\n", "out/a.txt")
    t.copy_file("out/a.txt", "out/new/b.txt")

    assert Path("out/new/b.txt").read_text() == "a\nb\n"
    assert not list(files.iterdir())
    assert t.get_file_info("out/a.txt")["writable"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), ("", "cp1252"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be")]
)
def test_edits_keep_the_encoding_and_the_line_ends(files, mark, encoding, end):
    def saved(text):
        return (mark + text.replace("\n", end)).encode(encoding)

    put({"a": saved("café  \nb\x0cb\nc\nd"), "old": "b\nc\n", "new": "b\r\n€\r\n"})

    t.replace_on_file_with_files("a", "old", "new")
    t.insert_lines_into_file("a", 1, "first\n")
    t.replace_line_in_file("a", 5, "x\ny")
    t.insert_lines_into_file("a", 7, "z")
    t.append_string_to_file("\nlast\n", "a")
    t.trim_right_lines_in_file("a")

    assert (files / "a").read_bytes() == saved("first\ncafé\nb\x0cb\n€\nx\ny\nz\nlast\n")
    assert (t.get_file_lines("a"), t.get_line_from_file("a", 1)) == (8, "first")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: t.replace_on_file("a", "cafe  x", "y"), "nearest is line 1"),
        (lambda: t.replace_on_file("a", "", "y"), "empty"),
        (lambda: t.replace_on_file("a", "x", "日"), "is in cp1252"),
        (lambda: t.replace_line_in_file("a", 0, "y"), "count from 1"),
        (lambda: t.insert_lines_into_file("a", 3, "y"), "it has 1"),
        (lambda: t.get_line_from_file("a", 2), "no line 2"),
        (lambda: t.read_file_range("a", 99, 100), "has 7 bytes"),
        (lambda: t.load_string_from_file("b"), "binary"),
        (lambda: t.save_string_to_file("x", "../x"), "leads out"),
        (lambda: t.mkdir("p/q", parents=False), "no folder p"),
        (lambda: t.delete_directory(".", recursive=True), "own folder"),
        (lambda: t.list_directory("nowhere"), "no folder"),
        (lambda: t.create_filename("?"), "letters"),
        (lambda: t.extract_function_signatures("a.cob"), "no parser"),
        (lambda: t.string_to_source_code("words"), "holds no"),
        (lambda: t.string_to_source_code('<file filename="a">x<file filename="b">y</file>'), "not whole"),
        (lambda: t.string_to_source_code('<file filename="a"></file><file filename="../b"></file>', "o"), "inside o"),
        (lambda: t.string_to_source_code(f'<file filename="{Path.cwd()}/c"></file>'), "not a file inside"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(files, call, message):
    put({"a": b"caf\xe9 x\n", "b": b"\0\1"})

    with pytest.raises((ValueError, OSError, IndexError), match=message):
        call()

    assert not list(files.iterdir())


def test_a_block_is_not_written_through_a_link(files):
    t.mkdir("out")
    (files / "out/link").symlink_to(t.mkdir("other"))

    with pytest.raises(ValueError, match="inside out"):
        t.string_to_source_code('<file filename="link/a">x</file>', "out")


def test_small_file_tools(files, capsys):
    put({"data.bin": bytes(range(256)), "a": "1\n2\n3", "b": "1\n2\n4\n"})
    t.force_directories("x/y/z.txt")

    assert Path(t.copy_file("data.bin", "x/y")).read_bytes() == bytes(range(256))
    assert (t.is_file("x/y/data.bin"), t.is_file("x"), t.get_file_size("x/y/data.bin")) == (True, False, 256)
    with pytest.raises(OSError, match="recursive=True"):
        t.delete_directory("x")
    t.delete_directory("x", recursive=True)
    assert not t.get_file_info("x")["exists"]
    assert t.read_file_range("a", 2, 99) == "2\n3"
    assert t.compare_files("a", "b", 0) == "--- a\n+++ b\n@@ -3 +3 @@\n-3\n\\ No newline at end of file\n+4\n"
    assert t.create_filename("../Crème brûlée: 10 ways!") == "creme-brulee-10-ways.md"
    assert datetime.fromisoformat(t.get_now()).tzinfo
    t.print_source_code_lines("a", 2, 9)
    assert capsys.readouterr().out == "2: 2\n3: 3\n"


def test_listings_join_both_folders_and_say_what_they_leave_out():
    put({".gitignore": "build/\n", "build/x.py": "f(\n", "src/a.py": "f(1)\nF(2)\n", "src/deep/b.md": "f(\n"})
    t.save_string_to_file("f(3)", "src/new.py")

    assert t.list_directory(".", "*.py", recursive=True) == ["build/x.py", "src/a.py", "src/new.py"]
    assert t.list_directory(".", "s*", recursive=True) == t.list_directory(".", "s*", dirs_only=True) == ["src"]
    assert t.list_directory(".", "src/*.py") == t.get_files_in_folder("src", "py") == ["src/a.py", "src/new.py"]
    assert t.count_lines_of_code(".") == {".py": 3}
    assert t.list_directory_tree(".", 2).split("\n") == [
        *("./", "├── .gitignore", "└── src/", "    ├── a.py", "    ├── deep/ (more below max_depth)"),
        *("    └── new.py", "(1 ignored by git)"),
    ]
    assert re.fullmatch(
        r"src/a.py:1: f\(1\)\nsrc/new.py:1: f\(3\)\n\(Not searched.*: build.\)",
        t.search_in_files(".", "f(", [".py"], True),
    )
    assert "Stopped at 2" in t.search_in_files("src", r"f\(\d", max_results=2)
    assert "Stopped" not in t.search_in_files("src", r"f\(\d", max_results=3)
    assert t.search_in_files("build", "f(") == "build/x.py:1: f("


@pytest.mark.parametrize(
    "rules",
    [
        "*.log\n!keep.log\n/top\n\\\n",
        "a/*\n!a/b\n",
        "a/**\n!a/keep.log\n",
        "*\n!*/\n!*.py\n",
        "b/\n!x.py\r\n",
        "*.log\n!a/",
    ],
)
def test_ignores_what_git_ignores(rules):
    put({f"{folder}/{name}": "" for folder in (".", "a", "a/b", "c") for name in ("x.py", "x.log", "keep.log", "top")})
    put({".gitignore": rules, "c/.gitignore": "!x.log\nx.py\n"})
    listed = subprocess.check_output("git init -q && git ls-files -o --exclude-standard", shell=True, text=True).split()

    assert {entry.name for entry in walk([Path()], project=True) if entry.kind == "file"} == set(listed)


def test_this_repository_makes_the_round_trip(files):
    text = t.source_code_to_string(ROOT)
    written = [Path(path) for path in t.string_to_source_code(text, "again")]

    assert {files / "again/pyproject.toml", files / "again/tests/tools/test_toolbox.py"} < set(written)
    assert not (files / "again/.venv").exists()
    assert [one for one in written if one.read_bytes() != (ROOT / one.relative_to(files / "again")).read_bytes()] == []


PIECES = ["</file>", '<file filename="a">', "<\\/file>", "<\\\\file filename=", "<", "\\", "\n", "\r", "\ufeff", "é"]


@in_one_folder
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["utf-8", "utf-16", "cp1252"]))
def test_a_text_with_its_own_tags_makes_the_round_trip(files, text, encoding):
    originals = {'in/a "&amp;<.txt': text.encode(encoding, "ignore"), "in/z": b"z"}
    put(originals | {"in/picture": b"\x89PNG\0"})

    bundle = t.source_code_to_string("in")

    assert [Path(path).read_bytes() for path in t.string_to_source_code(bundle, "out")] == list(originals.values())
    assert '<skipped filename="picture" reason="binary"/>' in bundle


UNIT = """{ interface } unit u; // implementation
{$mode objfpc}
INTERFACE
const s = 'implementation // it''s {kept}'; (* implementation *)
type I = interface end;
procedure{x}p;
Implementation
end."""


def test_pascal_keywords_count_only_in_code():
    put({"u.pas": UNIT, "p.pas": "program p; type I = interface end; begin end."})
    section = "INTERFACE\nconst s = 'implementation // it''s {kept}'; \ntype I = interface end;\nprocedure p;"

    assert t.get_pascal_interface_from_file("u.pas", remove_pascal_comments=True) == section
    assert t.pascal_interface_to_string(".", True) == (
        '<skipped filename="p.pas" reason="no interface section"/>\n'
        f'<pascal_interface filename="u.pas">\n{section}\n</pascal_interface>\n'
    )


CODE = ["x := 1;", "'//'", "'{'", "'it''s (*'", "''", "#13", "{$I a}", "\r\n", "begin", "end;", "procedure p;", "é"]
COMMENTS = ["{ ' }", "(* } ' *)", "{ // \n (* }", "{}"]


@given(st.lists(st.sampled_from(CODE + COMMENTS)))
def test_only_pascal_comments_are_removed(parts):
    expected = " ".join("" if part in COMMENTS else part for part in parts)

    assert t.remove_pascal_comments_from_string(" ".join(parts) + " // it's\r\n") == expected + " \r\n"


@pytest.mark.parametrize(
    ("name", "source", "outline"),
    [
        (
            "a.py",
            '"def n()"\nclass A(B):\n    async def f(self,  # why\n      x: int) -> str:\n        # c\n        pass',
            "2: class A(B)\n3:     async def f(self, x: int) -> str",
        ),
        (
            "a.js",
            "// function no() {}\nclass A { m(x) {} }\nconst f = async (a) => [1].map(b => b);",
            "2: class A\n2:     m(x)\n3: f = async (a) =>",
        ),
        ("A.java", "interface A {\n <T> T f(T t) throws E;\n}", "1: interface A\n2:     <T> T f(T t) throws E"),
        ("a.php", "<p><?php function f(int $a = 1): ?int { }", "1: function f(int $a = 1): ?int"),
        ("b.py", "def f(): pass\n)", "1: def f()\n(Some may be missing: the file is not valid python.)"),
    ],
)
def test_outlines_source_files(name, source, outline):
    put({name: source})

    assert t.extract_function_signatures(name) == outline
