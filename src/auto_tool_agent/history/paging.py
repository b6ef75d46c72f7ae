"""One page of a long list."""

import math
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from auto_tool_agent.core.database import Database

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    number: int
    pages: int
    total: int


def place_of(number: int, size: int, total: int) -> tuple[int, int, int]:
    """The nearest page that exists, the count of pages, and how many items come before it."""
    pages = max(math.ceil(total / size), 1)
    number = min(max(number, 1), pages)
    return number, pages, (number - 1) * size


def page_of_rows(database: Database, select: str, parameters: list[Any], number: int, size: int) -> Page[Any]:
    total = database.query(f"SELECT count(*) FROM ({select})", *parameters)[0][0]
    number, pages, skipped = place_of(number, size, total)
    return Page(database.query(f"{select} LIMIT {size} OFFSET {skipped}", *parameters), number, pages, total)
