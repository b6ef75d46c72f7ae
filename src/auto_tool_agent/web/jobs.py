"""The routes of a job: its page, its progress, its questions, its table and its files."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, HTTPException, Request, Response

from auto_tool_agent.output.formats import check_format
from auto_tool_agent.web.answers import AnswerView, attachment, made_file
from auto_tool_agent.web.job import Job
from auto_tool_agent.web.pages import fragment, page, redirect
from auto_tool_agent.web.state import AppStateDep

router = APIRouter()
_ENDINGS = {"text": "txt", "markdown": "md"}


def _job_of(app_state: AppStateDep, id: str) -> Job:
    if not (job := app_state.jobs.get(id)):
        raise HTTPException(404, "The server no longer holds this run's answer. Its steps are under Runs.")
    return job


TheJob = Annotated[Job, Depends(_job_of)]


def _answer_of(job: Job) -> AnswerView:
    if not (job.report and job.answer):
        raise HTTPException(404, "This run has no answer.")
    return job.answer


@router.get("/jobs/{id}")
def show(request: Request, job: TheJob) -> Response:
    return page(request, "job/page.html", job=job)


@router.get("/jobs/{id}/news")
def news(request: Request, job: TheJob, since: int = 0) -> dict[str, Any]:
    version, entries = job.feed.since(since)
    return {
        "version": version,
        "over": job.report is not None,
        "entries": [fragment(request, "job/entry.html", entry=entry) for entry in entries],
        "standing": fragment(request, "job/standing.html", job=job),
    }


@router.post("/jobs/{id}/choose")
def choose(request: Request, job: TheJob, question: Annotated[int, Form()], choice: Annotated[str, Form()]) -> Response:
    job.choose(question, choice)
    return redirect(request, "/" if job.back == "/" else job.url)


@router.post("/jobs/{id}/stop")
def stop(request: Request, job: TheJob) -> Response:
    job.stop()
    return redirect(request, "/" if job.back == "/" else job.url)


@router.get("/jobs/{id}/table")
def table(request: Request, job: TheJob, at: int = 1, sort: int | None = None, descending: bool = False) -> Response:
    if not (grid := _answer_of(job).grid):
        raise HTTPException(404, "This answer is not a table.")
    return page(request, "job/table_page.html", job=job, grid=grid, sheet=grid.sheet(at, sort, descending))


@router.get("/jobs/{id}/answer/{format}")
def download(job: TheJob, format: str) -> Response:
    check_format(format)
    return attachment(_answer_of(job).download(format), f"answer.{_ENDINGS.get(format, format)}")


@router.get("/jobs/{id}/files/{number}")
def file(request: Request, job: TheJob, number: int) -> Response:
    """By its place in the report, so no address names a path."""
    if not (job.report and 0 <= number < len(job.report.files)):
        raise HTTPException(404, "This run made no such file.")
    return made_file(Path(job.report.files[number]), request.headers.get("sec-fetch-dest", "image") == "image")
