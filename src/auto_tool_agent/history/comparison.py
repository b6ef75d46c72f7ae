"""Several evals, task by task."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from auto_tool_agent.core.database import Database
from auto_tool_agent.history.paging import Page, page_of_rows

_CHOSEN = "(SELECT value FROM json_each(?1))"


@dataclass(frozen=True)
class TaskRow:
    task: str
    passed: dict[str, bool]
    """By the id of each eval that has done it."""


def task_grid(database: Database, ids: Sequence[str], only_differing: bool, number: int, size: int) -> Page[TaskRow]:
    """Tasks end in any order, so they are sorted by name, with 9 before 10."""
    select = (
        f"SELECT task, json_group_object(eval, passed) FROM eval_tasks WHERE eval IN {_CHOSEN} GROUP BY task"
        " HAVING NOT ?2 OR min(passed) <> max(passed) ORDER BY rtrim(task, '0123456789'), length(task), task"
    )
    page = page_of_rows(database, select, [json.dumps(ids), only_differing], number, size)
    rows = [TaskRow(task, {id: bool(won) for id, won in json.loads(passed).items()}) for task, passed in page.items]
    return replace(page, items=rows)


def have_the_same_tasks(database: Database, ids: Sequence[str]) -> bool:
    select = f"SELECT count(DISTINCT digest) FROM evals WHERE id IN {_CHOSEN}"
    return bool(database.query(select, json.dumps(ids))[0][0] <= 1)
