"""What `Agent.stream` yields. These names are public."""

from auto_tool_agent.core.events import (
    AgentsAtWork,
    Briefed,
    CallMade,
    CandidateScored,
    ContestEnded,
    Event,
    FromChild,
    ModelChosen,
    Notice,
    Progress,
    StepFinished,
    StepStarted,
    TextStreamed,
    ToolChecked,
    ToolSaved,
    ToolUsed,
    Warned,
)
from auto_tool_agent.sdk.runs import Answered

__all__ = [
    "AgentsAtWork",
    "Answered",
    "Briefed",
    "CallMade",
    "CandidateScored",
    "ContestEnded",
    "Event",
    "FromChild",
    "ModelChosen",
    "Notice",
    "Progress",
    "StepFinished",
    "StepStarted",
    "TextStreamed",
    "ToolChecked",
    "ToolSaved",
    "ToolUsed",
    "Warned",
]
