"""Tables from formats whose values have types of their own."""

import math
from decimal import Decimal
from typing import Any

from auto_tool_agent.tools.tables.dates import comparable, iso_date
from auto_tool_agent.tools.tables.table import Options, Row, Table


def even_table(rows: list[Row], options: Options) -> Table:
    """Gives every row every column, and turns columns of ISO dates into dates. It works in place, to save memory."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    for index, row in enumerate(rows):
        rows[index] = {name: _plain(row.get(name)) for name in names}
    for name in names:
        if name not in options.text and (days := _dates([row[name] for row in rows])):
            for row, day in zip(rows, days, strict=True):
                row[name] = day
    return Table(names, rows)


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):  # it cannot be added to a float
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def _dates(values: list[Any]) -> list[Any] | None:
    days = []
    for value in values:
        day = iso_date(value) if isinstance(value, str) else None
        if day is None and value not in (None, ""):
            return None
        days.append(day)
    return comparable(days) if any(days) else None
