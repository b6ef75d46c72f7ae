"""A recipe outlives a change to the text of a shipped prompt."""

import hashlib
from contextlib import closing

import pytest

from auto_tool_agent.agent import prompts
from auto_tool_agent.core.options import SHIPPED
from auto_tool_agent.library.recipes import Recipes
from auto_tool_agent.library.schema import open_library

# Add a digest for each new text. Recipes are stored under the others, so none may go.
DIGESTS = {
    "aws": ["74b57ae4", "00c07bbc"],
    "coder": ["7316a66d"],
    "generic": ["18af3ca8"],
    "web": ["8eca71ae"],
}
CELL = "```python\nfinal_answer(len(open('a.txt').read()))\n```"


def test_every_text_that_a_shipped_prompt_has_had_is_kept():
    kept = prompts.shipped_texts()
    present = {path.stem: path.read_text().strip() for path in SHIPPED.glob("system_prompts/*.md")}

    assert {name: texts[-1] for name, texts in kept.items()} == present, "Add the new text to shipped_prompts.toml."
    assert {name: [hashlib.sha256(one.encode()).hexdigest()[:8] for one in kept[name]] for name in kept} == DIGESTS


@pytest.fixture
def ask_under(ask, monkeypatch, tmp_path):
    monkeypatch.setattr(prompts, "shipped_texts", lambda: {"generic": ["First.", "Second.", "Third."]})
    (tmp_path / "work/a.txt").write_text("abc")

    def run(text, *replies, options=()):
        (tmp_path / "prompt.md").write_text(text)
        return ask(*replies, request="measure a.txt", options=["-s", tmp_path / "prompt.md", *options])

    return run


def test_a_recipe_of_a_former_text_is_found_and_replaced_under_the_present_one(ask_under, data_dir):
    assert ask_under("First.", CELL).report["recipe"] == "kept"

    assert ask_under("Third.").report["replayed"]
    assert ask_under("Third. And mine.", options=["--replay-only"]).status == 1
    assert ask_under("Third.", CELL, options=["--fresh"]).report["recipe"] == "kept"
    with closing(open_library(data_dir)) as library:
        assert len(Recipes(library).all()) == 1
    assert ask_under("First.", options=["--replay-only"]).status == 1
