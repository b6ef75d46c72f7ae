from auto_tool_agent.tools import tool
from sandbox.cost_per_team import cost_per_team


@tool
def total_cost(path: str) -> int:
    """Add up the costs of all teams."""
    return sum(row["cost"] for row in cost_per_team(path))
