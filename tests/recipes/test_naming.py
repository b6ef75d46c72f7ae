"""Saved questions: naming a recipe, running it with other values, and what never makes it go."""

from pathlib import Path

import pytest
from harness import cell

REQUEST = "Which items in costs.csv cost at least 20?"
COSTLY = cell('''
@tool
def costly_items() -> list[str]:
    """The items that cost at least 20."""
    return [row["item"] for row in read_table("costs.csv") if row["cost"] >= 20]

final_answer(costly_items())
''')


@pytest.fixture
def saved(ask):
    Path("costs.csv").write_text("item,cost\npen,5\nink,20\ndesk,300\n")
    return ask(COSTLY, request=REQUEST, options=["--save-as", "costly"])


@pytest.fixture
def run(command, tmp_path):
    def run(*options, name="costly"):
        report = tmp_path / "run.json"
        return command("recipes", "run", name, "-f", "json", "--report", report, *options, report=report)

    return run


def test_a_saved_question_runs_by_name_with_other_values_in_another_folder(saved, run, command, monkeypatch, tmp_path):
    monkeypatch.delenv("OPENAI_API_KEY")
    (tmp_path / "other.csv").write_text("item,cost\nlamp,30\nclip,21\n")
    assert "recipe kept as costly" in saved.err

    result = run("--set", "min_cost=25", "--set", "path=../other.csv")

    assert (result.value, result.report["parameters"]) == (["lamp"], {"min_cost": 25, "path": "../other.csv"})
    assert "| with min_cost=25, path=../other.csv |" in result.err
    assert "costly(path, min_cost): Which items" in command("recipes", "list").out
    assert "Takes:   min_cost: float = 20" in command("recipes", "show", "costly").out
    monkeypatch.chdir(Path("elsewhere").mkdir() or "elsewhere")
    Path("costs.csv").write_text("item,cost\nsofa,900\n")
    assert run().value == ["sofa"]
