"""Compares models, and replays, on the same request."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, median

from auto_tool_agent.history.records import PastRun


@dataclass(frozen=True)
class Standing:
    """How one model fared on one request. Steps, tokens and cost are means for a run; savings are totals."""

    request: str
    model: str
    runs: int
    answered: int
    steps: float
    tokens: int
    cost_usd: float | None
    seconds: float
    saved_tokens: int
    saved_seconds: float


def standings(runs: Iterable[PastRun]) -> list[Standing]:
    """For each request, the model that answered most often comes first, and of two such the quicker."""
    groups: dict[tuple[str, str], list[PastRun]] = {}
    for run in runs:
        # A run that was stopped from outside, or never reached a model, says nothing about one.
        if run.answerer and run.status in ("answered", "incomplete", "failed"):
            groups.setdefault((" ".join(run.request.split()), run.answerer), []).append(run)
    found = [_standing(request, model, group) for (request, model), group in groups.items()]
    return sorted(found, key=lambda one: (one.request, -one.answered / one.runs, one.seconds))


def _standing(request: str, model: str, runs: list[PastRun]) -> Standing:
    reports = [run.report for run in runs]
    costs = [report.cost_usd for report in reports if report.cost_usd is not None]
    return Standing(
        request,
        model,
        runs=len(runs),
        answered=sum(run.status == "answered" for run in runs),
        steps=round(fmean(report.steps for report in reports), 1),
        tokens=round(fmean(run.tokens for run in runs)),
        cost_usd=round(fmean(costs), 6) if len(costs) == len(runs) else None,
        seconds=round(median(report.seconds for report in reports), 2),
        saved_tokens=sum(report.saved_tokens for report in reports),
        saved_seconds=round(sum(report.saved_seconds for report in reports), 1),
    )
