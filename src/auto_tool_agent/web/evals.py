"""Evals side by side: their figures, a grid of their tasks, and each task's solutions."""

from contextlib import closing
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.history.evals import Evals, Summary, have_the_same_tasks, task_grid
from auto_tool_agent.history.schema import open_history
from auto_tool_agent.web.runs import PageNumber, runs_page
from auto_tool_agent.web.state import AppStateDep

_EVALS, _TASKS = 25, 50  # on one page
_SIDE_BY_SIDE = 6

Chosen = Annotated[list[str], Query(alias="eval", default_factory=list)]

router = APIRouter()


@router.get("/runs/evals")
def choose(request: Request, app_state: AppStateDep, ids: Chosen, number: PageNumber = 1) -> Response:
    """Its pager belongs to its form, so what was ticked comes along to the next page."""
    with closing(open_history(app_state.data_dir)) as database:
        return _choice(request, Evals(database), ids, number)


@router.get("/runs/evals/compare")
def compare(
    request: Request, app_state: AppStateDep, ids: Chosen, differing: bool = False, number: PageNumber = 1
) -> Response:
    with closing(open_history(app_state.data_dir)) as database:
        try:
            chosen = _summaries(Evals(database), ids)
        except UsageError as error:
            return _choice(request, Evals(database), ids, 1, str(error))
        grid, are_alike = task_grid(database, ids, differing, number, _TASKS), have_the_same_tasks(database, ids)
    return runs_page(request, "compare", evals=chosen, grid=grid, differing=differing, are_alike=are_alike)


@router.get("/runs/evals/task")
def solutions(request: Request, app_state: AppStateDep, ids: Chosen, task: str) -> Response:
    with closing(open_history(app_state.data_dir)) as database:
        evals = Evals(database)
        chosen = _summaries(evals, ids)
        outcomes = {one.id: outcome for one in chosen for outcome in evals.outcomes(one.id, task)}
    if not outcomes:
        raise HTTPException(404, f'None of these evals has done a task "{task}". Choose one from their grid.')
    return runs_page(request, "task", evals=chosen, task=task, outcomes=outcomes)


def _choice(request: Request, evals: Evals, ids: list[str], number: int, error: str = "") -> Response:
    listed, ticked = evals.page(number, _EVALS), [id for id in dict.fromkeys(ids) if evals.get(id)]
    status = 400 if error else 200
    return runs_page(request, "evals", status, error=error, evals=listed, ticked=ticked, most=_SIDE_BY_SIDE)


def _summaries(evals: Evals, ids: list[str]) -> list[Summary]:
    if not 0 < len(set(ids)) <= _SIDE_BY_SIDE:
        raise UsageError(f"Tick from 1 to {_SIDE_BY_SIDE} evals to compare.")
    chosen = []
    for id in dict.fromkeys(ids):
        if not (summary := evals.get(id)):
            raise HTTPException(404, f'There is no eval "{id}". It may have been pruned. Choose another under Runs.')
        chosen.append(summary)
    return chosen
