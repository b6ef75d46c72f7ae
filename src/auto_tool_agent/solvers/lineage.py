"""`lineage.jsonl`: a heading, and then a line for each candidate. See docs/reference/stored-formats.md."""

import contextlib
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.files import write_atomically
from auto_tool_agent.solvers.fitness import Score
from auto_tool_agent.solvers.problem import Problem
from auto_tool_agent.solvers.selection import Candidate, Origin

LINEAGE, FORMAT = "lineage.jsonl", 1


def heading_for(solver: str, problem: Problem) -> dict[str, Any]:
    path, source = problem.scorer.evaluator, problem.scorer.source
    digest = path and hashlib.sha256(path.read_bytes() if source is None else source.encode()).hexdigest()
    setting = {"task": problem.task, "ext": problem.ext, "evaluator": digest, "test": problem.scorer.test}
    return {"format": FORMAT, "solver": solver, **setting}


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
        if changed := [key for key in heading if found[key] != heading[key]]:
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
