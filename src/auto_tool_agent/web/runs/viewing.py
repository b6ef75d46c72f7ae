"""Finding a run, reading it and replaying it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any, get_args

from fastapi import APIRouter, HTTPException, Query, Request, Response

from auto_tool_agent.agent.prompts import available_prompts, read_prompt
from auto_tool_agent.core.database import Database
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.report import Status
from auto_tool_agent.history.evals import Evals
from auto_tool_agent.history.recorder import RunSettings, settings_of_run
from auto_tool_agent.history.runs import (
    History,
    PastRun,
    RunFilter,
    calls_by_step,
    calls_of,
    recent_models,
    search_runs,
    steps_of,
)
from auto_tool_agent.history.schema import open_history
from auto_tool_agent.library.recipes import Recipes
from auto_tool_agent.library.sandbox import open_library
from auto_tool_agent.runner.run import Run, read_options, recipe_key
from auto_tool_agent.web.pages import redirect
from auto_tool_agent.web.runs.lineage import contests_of, lineage_of
from auto_tool_agent.web.runs.rendering import PageNumber, runs_page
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
    wanted = RunFilter(q.strip(), status, model)
    with closing(open_history(site.data_dir)) as database:
        runs, models = search_runs(database, wanted, number, _RUNS), recent_models(database)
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
        keywords = replay_options(site, database, run)
    job = site.start_job(run.request, Run.answer, back=f"/runs/{run.id}", is_asked=True, **keywords)
    return redirect(request, job.url)


@contextmanager
def _opened(site: Site, run_id: str) -> Iterator[tuple[Database, PastRun]]:
    with closing(open_history(site.data_dir)) as database:
        if not (run := History(database).get(run_id)):
            raise HTTPException(404, f'There is no run "{run_id}". It may have been pruned. Search for it under Runs.')
        yield database, run


def replay_options(site: Site, database: Database, run: PastRun) -> dict[str, Any]:
    """The keywords to lay over the page's own, whose rights stay. A UsageError says why there can be no replay."""
    ask, report = settings_of_run(database, run.id), run.report
    if ask is None:
        raise UsageError("This run has no record of a request that a person asked, so it cannot be replayed here.")
    if ask.follows:
        raise UsageError("It is a later turn of a conversation, and only a first one leaves a recipe.")
    if not report.replayed and report.recipe != "kept":
        raise UsageError(f"It left no recipe to replay: {report.recipe or 'it gave no answer'}.")
    if not Path(ask.folder).is_dir():
        raise UsageError(f"Its folder, {ask.folder}, has gone. Put it back to replay this run.")
    keywords = {name: ask.options.get(name) for name in ("profile", "region")}
    keywords["system_prompt"] = _prompt_of(ask, site.data_dir)
    # With no model named, the recipe holds whoever wrote it.
    keywords |= {"working_dir": ask.folder, "model": None, "replay_only": True, "fresh": False}
    _check_recipe(run.request, site.keywords | keywords)
    return keywords


def _prompt_of(ask: RunSettings, data_dir: Path) -> str | None:
    """A relative path starts at the run's folder, not at the server's."""
    name: str | None = ask.options.get("system_prompt")
    if name is None or available_prompts(data_dir).keys() & {name, f"{name}.md"}:
        return name
    return str(Path(ask.folder, name))


def _check_recipe(request: str, keywords: dict[str, Any]) -> None:
    options = read_options(keywords, folder=Path.cwd())
    prompt = read_prompt(options.system_prompt, options.data_dir)
    key = recipe_key(request, prompt, options, Environment.load(options.working_dir, options.data_dir))
    with closing(open_library(options.data_dir)) as library:
        # The tools of MCP servers are part of the key, and only a run can list them.
        if not (options.mcp_stdio or options.mcp_server or options.mcp_config or Recipes(library).find(key)):
            raise UsageError(
                "Its recipe has gone: it was forgotten, or its tools, its prompt or its setting have changed. "
                "Ask the request again to make a new one."
            )
