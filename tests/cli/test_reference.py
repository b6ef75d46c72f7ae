from pathlib import Path

from auto_tool_agent.cli.completion import command_parsers, walk
from auto_tool_agent.cli.reference import reference

PAGE = Path(__file__).parents[2] / "docs/reference.md"


def test_the_page_is_current_whatever_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("FORCE_COLOR", "1")

    assert PAGE.read_text() == reference(), "The reference is stale. Run: make docs"


def test_every_option_and_argument_has_help():
    parsers = [parser for command in command_parsers().values() for parser, _ in walk(command)]
    actions = [(parser.prog, action) for parser in parsers for action in parser._actions]

    assert "auto_tool_agent solve evolve" in dict(actions)
    assert [(prog, action.dest) for prog, action in actions if not action.help and action.nargs != "A..."] == []
