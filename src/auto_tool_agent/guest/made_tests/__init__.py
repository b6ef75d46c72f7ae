"""Made tests: they pin what a tool does on made-up data that has the shape of what it really read.

`sampling` and `disguise` make the first rows, `search` adds those that the tool's conditions call for, and `writing`
writes the file and runs it. `runner` calls a tool in a `world` that serves only that data.

Stored test files use the names below, so those are a stored format.
"""

from decimal import Decimal

from auto_tool_agent.guest.made_tests.data import emptied, time, without
from auto_tool_agent.guest.made_tests.runner import Raised, Runner, in_brief

__all__ = ["Decimal", "Raised", "Runner", "emptied", "in_brief", "time", "without"]
