from harness import cell, doubling_tool

from auto_tool_agent.cli.terminal import Terminal


def test_imports_narrows_what_a_cell_may_import_even_unasked(ask):
    replies = cell("import os.path"), cell("subprocess.run('ls')"), cell("from math import pi\nfinal_answer(int(pi))")

    result = ask(*replies, options=["--imports", "math,json"])

    assert result.value == 3
    assert result.seen(1).startswith("os.path may not be imported. Use only: math, json")
    assert result.seen(2).startswith("subprocess may not")


def test_confirm_shows_each_cell_and_a_no_runs_nothing(ask, monkeypatch, data_dir):
    questions, answers = [], ["yes", "no"]
    monkeypatch.setattr(Terminal, "questioner", staticmethod(lambda text, _: questions.append(text) or answers.pop(0)))

    result = ask(cell("print(1)"), doubling_tool(), options=["--confirm"])

    assert result.status == 1
    assert "print(1)" in questions[0]
    assert "def test_double" in questions[1]
    assert not (data_dir / "sandbox").exists()


def test_confirm_needs_a_terminal(ask):
    assert ask(options=["--confirm"]).status == 2
