from pathlib import Path

from sandbox.total_cost import total_cost


def test_adds_up():
    Path("a.csv").write_text("team,cost\na,1\nb,2\n")
    assert total_cost("a.csv") == 3
