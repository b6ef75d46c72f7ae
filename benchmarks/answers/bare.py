"""The command with no briefing, no checks of the answer and no second attempt: what those are measured against."""

import sys

from auto_tool_agent.agent import code_agent
from auto_tool_agent.agent.briefing import Briefing
from auto_tool_agent.agent.checks.review import Review
from auto_tool_agent.cli import main

if __name__ == "__main__":
    code_agent.brief = lambda *_: Briefing()
    Review._findings = lambda *_: []
    sys.exit(main())
