"""Whether two answers that were written apart say the same, whatever their columns' names and order."""

import itertools
from collections import Counter, defaultdict
from decimal import Decimal
from typing import Any

from auto_tool_agent.core.answer import Answer

_ROWS = 100_000

Column = Counter[object]


def agree(first: Answer, second: Answer) -> bool:
    """They must share the column that best tells their rows apart, and a column of figures if both have any."""
    (texts, figures), (other_texts, other_figures) = _columns(first), _columns(second)
    verdicts = []
    if texts and other_texts:
        verdicts.append(max(texts, key=len) in other_texts or max(other_texts, key=len) in texts)
    if figures and other_figures:
        verdicts.append(any(column in other_figures for column in figures))
    return all(verdicts) if verdicts else not (texts or figures or other_texts or other_figures)


def _columns(answer: Answer) -> tuple[list[Column], list[Column]]:
    columns: dict[object, Column] = defaultdict(Counter)
    for row in _rows(list(itertools.islice(answer.items(), _ROWS)), answer.listed):
        cells = row.items() if isinstance(row, dict) else enumerate(row if isinstance(row, list) else [row])
        for name, value in cells:
            columns[name][round(Decimal(value), 1) if _is_figure(value) else str(value)] += 1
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
