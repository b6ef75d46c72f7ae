"""The Runs page: the search, one run step by step, and a step's calls."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated, get_args

from fastapi import APIRouter, HTTPException, Query, Request, Response

from auto_tool_agent.api import Run
from auto_tool_agent.core.database import Database
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.report import Status
from auto_tool_agent.history.evals import Evals
from auto_tool_agent.history.records import History, PastRun
from auto_tool_agent.history.schema import open_history
from auto_tool_agent.history.search import Wanted, answerers, calls_by_step, calls_of, search_runs, steps_of
from auto_tool_agent.web.pages import redirect
from auto_tool_agent.web.runs.lineage import contests_of, lineage_of
from auto_tool_agent.web.runs.rendering import PageNumber, runs_page
from auto_tool_agent.web.runs.replay import replay_options
from auto_tool_agent.web.state import Site, TheSite

_RUNS, _STEPS, _FIRST_CALLS, _CALLS = 50, 20, 5, 100  # on one page
_STATUSES = (*get_args(Status), "unfinished")

router = APIRouter()


@router.get("/runs")
def search(
    request: Request, site: TheSite, q: str = "", status: str = "", model: str = "", number: PageNumber = 1
) -> Response:
    if status not in ("", *_STATUSES):
        raise UsageError(f'There is no status "{status}". Choose one of: {", ".join(_STATUSES)}.')
    wanted = Wanted(q.strip(), status, model)
    with closing(open_history(site.data_dir)) as database:
        runs, models = search_runs(database, wanted, number, _RUNS), answerers(database)
    return runs_page(request, "search", runs=runs, wanted=wanted, statuses=_STATUSES, models=models)


@router.get("/runs/{run_id}")
def show(request: Request, site: TheSite, run_id: str, number: PageNumber = 1) -> Response:
    with _opened(site, run_id) as (database, run):
        steps = steps_of(database, run.id, number, _STEPS)
        first = (steps.number - 1) * _STEPS + 1
        # One step further, for the calls of a cell that the run ended in.
        calls = calls_by_step(database, run.id, range(first, first + len(steps.items) + 1), _FIRST_CALLS)
        is_eval = Evals(database).get(run.id) is not None
        try:
            replay_options(site, database, run)
            no_replay = ""
        except UsageError as error:
            no_replay = str(error)
    return runs_page(request, "show", run=run, steps=steps, calls=calls, is_eval=is_eval, no_replay=no_replay)


@router.get("/runs/{run_id}/calls")
def calls(
    request: Request,
    site: TheSite,
    run_id: str,
    step: Annotated[int, Query(ge=1, le=10**9)] = 1,
    failed: bool = False,
    number: PageNumber = 1,
) -> Response:
    with _opened(site, run_id) as (database, run):
        found = calls_of(database, run.id, step, failed, number, _CALLS)
    return runs_page(request, "calls", run=run, step=step, failed=failed, calls=found)


@router.get("/runs/{run_id}/lineage")
def lineage(request: Request, site: TheSite, run_id: str, contest: str = "", number: PageNumber = 1) -> Response:
    with _opened(site, run_id) as (_, run):
        contests = contests_of(run.report)
    contest = contest or next(iter(contests), "")
    if contest not in contests:
        raise HTTPException(404, "This run has no such contest. Only a solver's run has candidates.")
    shown = lineage_of(contests[contest], number)
    return runs_page(request, "lineage", run=run, contests=list(contests), contest=contest, lineage=shown)


@router.post("/runs/{run_id}/replay")
def replay(request: Request, site: TheSite, run_id: str) -> Response:
    with _opened(site, run_id) as (database, run):
        options = replay_options(site, database, run)
    job = site.start_job(run.request, Run.answer, back=f"/runs/{run.id}", is_asked=True, **options)
    return redirect(request, job.url)


@contextmanager
def _opened(site: Site, run_id: str) -> Iterator[tuple[Database, PastRun]]:
    with closing(open_history(site.data_dir)) as database:
        if not (run := History(database).get(run_id)):
            raise HTTPException(404, f'There is no run "{run_id}". It may have been pruned. Search for it under Runs.')
        yield database, run
