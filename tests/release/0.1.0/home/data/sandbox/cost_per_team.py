from auto_tool_agent.tools import read_table, tool


@tool
def cost_per_team(path: str) -> list[dict]:
    """Add up the costs of each team."""
    totals = {}
    for row in read_table(path):
        totals[row["team"]] = totals.get(row["team"], 0) + row["cost"]
    return [{"team": team, "cost": cost} for team, cost in sorted(totals.items())]
