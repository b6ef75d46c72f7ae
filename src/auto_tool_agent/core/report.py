"""What is known about a run, whether or not it answered. `--report` writes it as JSON."""

import os
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from auto_tool_agent.core.errors import AgentError, Interrupted, UsageError
from auto_tool_agent.core.events import CandidateScored, Event, StepStarted, ToolSaved, ToolUsed, Warned

Status = Literal["answered", "incomplete", "failed", "usage", "interrupted"]

EXIT_STATUS: dict[Status, int] = {"answered": 0, "failed": 1, "usage": 2, "incomplete": 3, "interrupted": 130}


def _new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"


@dataclass
class Report:
    run_id: str = field(default_factory=_new_run_id)
    status: Status = "failed"
    error: str | None = None
    model: str | None = None
    replayed: bool = False
    recipe: str | None = None
    """Either "kept", or why none was."""
    saved_seconds: float = 0.0
    saved_tokens: int = 0
    steps: int = 0
    model_requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0
    seconds: float = 0.0
    tools_written: list[str] = field(default_factory=list)
    tools_used: list[str] = field(default_factory=list)
    aws_scope: dict[str, list[str]] = field(default_factory=lambda: {"accounts": [], "regions": []})
    files: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    candidates: list[dict[str, Any]] = field(default_factory=list)
    """Of the solvers: the fields of each `CandidateScored`."""


def note_event(report: Report, event: Event) -> None:
    match event:
        case Warned(text, incomplete):
            report.warnings += [text] if text not in report.warnings else []
            report.status = "incomplete" if incomplete else report.status
        case StepStarted():
            report.steps += 1
        case CandidateScored():
            report.candidates.append(vars(event))
        case ToolSaved(name) if name not in report.tools_written:
            report.tools_written.append(name)
        case ToolUsed(name) if name not in report.tools_used:
            report.tools_used.append(name)


def cost_in_words(cost_usd: float | None) -> str:
    return "cost unknown" if cost_usd is None else f"${cost_usd:.4f}"


def check_whole(report: Report, strict: bool) -> None:
    if strict and report.status == "incomplete":
        raise AgentError("The answer is incomplete, and --strict was given.")


def ending_of(error: BaseException) -> tuple[Status, str]:
    """The status and the error of a run that raised it."""
    if isinstance(error, KeyboardInterrupt | Interrupted):
        return "interrupted", "Interrupted."
    if isinstance(error, AgentError | OSError):
        return "usage" if isinstance(error, UsageError) else "failed", str(error)
    return "failed", f"{type(error).__name__}: {error}"
