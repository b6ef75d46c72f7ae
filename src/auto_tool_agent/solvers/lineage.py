"""A solver's record on disk: `lineage.jsonl` (see docs/reference/stored-formats.md), and the chart of its scores."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.solvers.fitness import Score
from auto_tool_agent.solvers.problem import Candidate, Origin, Problem

LINEAGE, FORMAT = "lineage.jsonl", 1
_LEFT, _RIGHT, _TOP, _BOTTOM, _FAILED = 90, 620, 45, 280, 305


def heading_for(solver: str, problem: Problem) -> dict[str, Any]:
    path, source = problem.scorer.evaluator, problem.scorer.source
    digest = path and hashlib.sha256(path.read_bytes() if source is None else source.encode()).hexdigest()
    setting = {"task": problem.task, "ext": problem.ext, "evaluator": digest, "test": problem.scorer.test}
    repository = {"repository": problem.scorer.repository.digest} if problem.scorer.repository else {}
    return {"format": FORMAT, "solver": solver, **setting, **repository}


def start(path: Path, heading: dict[str, Any], candidates: Sequence[Candidate]) -> None:
    write_atomically(path, [f"{json.dumps(heading)}\n", *map(_line, candidates)])


def append(path: Path, candidates: Sequence[Candidate]) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.writelines(map(_line, candidates))
        file.flush()
        os.fsync(file.fileno())


def read(path: Path, heading: dict[str, Any]) -> list[Candidate]:
    """A last line with no end was cut by a kill, and is left out."""
    try:
        found, *rows = map(json.loads, path.read_bytes().split(b"\n")[:-1])
        if found["format"] > FORMAT:
            raise UsageError(f"{path} has format {found['format']}, and this release reads up to {FORMAT}. Upgrade.")
        if changed := [key for key in heading if found.get(key) != heading[key]]:
            raise UsageError(
                f"{path} was made with another {changed[0]}, so its scores do not hold. Leave out --resume."
            )
        return [_candidate(row) for row in rows]
    except FileNotFoundError:
        raise UsageError(f"There is no {path} to resume. Name the run's folder with --files-dir.") from None
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is damaged ({error}). Start anew from its best solution, with --initial.") from error


def latest_folder(outputs: Path, solver: str, task: str) -> Path:
    """Of the newest run of this solver on this task."""
    for path in sorted(outputs.glob(f"*/{LINEAGE}"), key=lambda path: path.stat().st_mtime_ns, reverse=True):
        with path.open("rb") as file, contextlib.suppress(ValueError, KeyError, TypeError):
            found = json.loads(file.readline())
            if (found["solver"], found["task"]) == (solver, task):
                return path.parent
    raise UsageError(f"No run of this task is in {outputs}. Name its folder with --files-dir, or leave out --resume.")


def _line(candidate: Candidate) -> str:
    score = candidate.score
    scored = {"score": score.value, "measured": score.measured, "feedback": score.feedback}
    return json.dumps({"id": candidate.id, **asdict(candidate.origin), **scored, "text": candidate.text}) + "\n"


def _candidate(row: dict[str, Any]) -> Candidate:
    origin = Origin(row["agent"], row["generation"], tuple(row["parents"]), row["model"])
    return Candidate(row["id"], row["text"], Score(row["score"], row["feedback"], row["measured"]), origin)


def chart(candidates: Sequence[Candidate]) -> Iterator[str]:
    """Score by evaluation, as SVG. It is redrawn after each one, for which matplotlib is too slow."""
    values = [one.score.value for one in candidates if one.score.value is not None] or [0.0]
    low, high = min(values), max(values)

    def x(number: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (number - 0.5) / len(candidates), 1)

    def y(value: float) -> float:
        share = (value / 2 - low / 2) / (high / 2 - low / 2 or 1)  # halved, so that no difference overflows
        return round(_BOTTOM - (_BOTTOM - _TOP) * share, 1)

    what = "Score" if any(one.score.measured for one in candidates) else "Rung (judged, not measured)"
    yield '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 350" font-family="sans-serif" font-size="13">\n'
    yield '<rect width="640" height="350" fill="white"/>\n'
    yield f'<text x="{_LEFT}" y="22">{what} by evaluation; the line is the best so far</text>\n'
    levels = {y(value): f"{value:.6g}" for value in (low, low / 2 + high / 2, high)} | {_FAILED: "failed"}
    for height, label in levels.items():
        yield f'<path d="M{_LEFT} {height}H{_RIGHT}" stroke="#ddd"/>'
        yield f'<text x="{_LEFT - 8}" y="{height}" dy="4" text-anchor="end">{label}</text>\n'
    best, line = None, ""
    for one in candidates:
        value = one.score.value
        if value is not None and (best is None or value > best):
            best, line = value, f"{line}H{x(one.id)}V{y(value)}" if line else f"M{x(one.id)} {y(value)}"
        height, colour = (_FAILED, "#c33") if value is None else (y(value), "#36c")
        yield f'<circle cx="{x(one.id)}" cy="{height}" r="4" fill="{colour}"/>\n'
    for one in candidates[:: len(candidates) // 12 + 1]:
        yield f'<text x="{x(one.id)}" y="332" text-anchor="middle">{one.id}</text>\n'
    if line:
        yield f'<path d="{line}H{_RIGHT}" fill="none" stroke="#36c" stroke-width="2"/>\n'
    yield "</svg>\n"
