"""Whether two answers say the same, though their columns may be named, chosen and ordered differently."""

import itertools
from collections import Counter, defaultdict
from decimal import Decimal
from typing import Any

from auto_tool_agent.core.answer import Answer

_ROWS = 100_000

Column = list[object]


def agree(first: Answer, second: Answer) -> bool:
    """They must share the column that best tells their rows apart, and with it a column of figures if both have any."""
    if _contradict(_records(first), _records(second)):
        return False
    (texts, figures), (other_texts, other_figures) = _columns(first), _columns(second)
    labels: list[tuple[Column, Column]] = []
    if texts and other_texts:
        best = [max(columns, key=lambda column: len(set(column))) for columns in (texts, other_texts)]
        pairs = itertools.product(texts, other_texts)
        labels = [
            (one, other) for one, other in pairs if Counter(one) == Counter(other) and (one in best or other in best)
        ]
        if not labels:
            return False
    if not (figures and other_figures):
        return bool(labels) or not (texts or figures or other_texts or other_figures)
    ours, theirs = labels[0] if labels else ([], [])
    return any(
        Counter(itertools.zip_longest(ours, one)) == Counter(itertools.zip_longest(theirs, other))
        for one, other in itertools.product(figures, other_figures)
    )


def _contradict(first: list[dict[str, Any]], second: list[dict[str, Any]]) -> bool:
    """Whether fields that have the same name in both hold different values, as when one of them was made up."""
    if not (first and second):
        return False
    shared = [name for name in first[0] if name in second[0] and not isinstance(first[0][name], dict | list)]
    ours, theirs = (
        Counter(tuple(_comparable(row.get(name)) for name in shared) for row in rows) for rows in (first, second)
    )
    return bool(shared) and ours != theirs


def _records(answer: Answer) -> list[dict[str, Any]]:
    items = list(itertools.islice(answer.items(), _ROWS))
    nested = [row for row in _rows(items, answer.listed) if isinstance(row, dict)]
    return nested or [item for item in items if isinstance(item, dict)]


def _comparable(value: Any) -> object:
    return round(Decimal(value), 2) if _is_figure(value) else str(value)


def _columns(answer: Answer) -> tuple[list[Column], list[Column]]:
    """Those of texts, and those of figures."""
    columns: dict[object, Column] = defaultdict(list)
    for row in _rows(list(itertools.islice(answer.items(), _ROWS)), answer.listed):
        cells = row.items() if isinstance(row, dict) else enumerate(row if isinstance(row, list) else [row])
        for name, value in cells:
            columns[name].append(_comparable(value))
    figures = [column for column in columns.values() if all(isinstance(value, Decimal) for value in column)]
    return [column for column in columns.values() if column not in figures], figures


def _rows(items: list[Any], listed: bool) -> list[Any]:
    if listed or not isinstance(value := items[0], dict):
        return items
    if len(value) == 1:
        (only,) = value.values()
        return _rows(only, listed=True) if isinstance(only, list) else _rows([only], listed=False)
    return [{"": key, **item} if isinstance(item, dict) else [key, item] for key, item in value.items()]


def _is_figure(value: Any) -> bool:
    return isinstance(value, int | Decimal) and not isinstance(value, bool) and len(str(value)) < 25
