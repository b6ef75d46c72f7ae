from pathlib import Path

from sandbox.cost_per_team import cost_per_team


def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\na,2\n")
    assert cost_per_team("a.csv") == [{"team": "a", "cost": 3}]
