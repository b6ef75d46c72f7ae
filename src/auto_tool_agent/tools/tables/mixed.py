"""A column whose values have several types is JSON to DuckDB, which would sort 9 after 10 and say nothing.

As in Python, such a column may be passed on, counted and grouped by, and anything else needs a conversion.
"""

from collections.abc import Collection, Iterator

import sqlglot
from sqlglot import exp

from auto_tool_agent.tools.tables.engine import identifier

_HARMLESS = (exp.Select, exp.Alias, exp.Is, exp.Count, exp.Distinct, exp.Group, exp.JSONExtractScalar, exp.JSONType)


def check_uses(query: str, mixed: Collection[str]) -> None:
    """Raises if the query computes with one of these columns or fields, or may do so and cannot be parsed."""
    origins = {name.lower(): name for name in mixed}
    try:
        statements = filter(None, sqlglot.parse(query, "duckdb"))
        misused = [name for statement in statements for name in _misused(statement, origins)]
    except sqlglot.errors.SqlglotError:
        misused = [name for name in origins if name in query.lower()]
    if misused:
        column = identifier(name := origins[misused[0]])
        raise TypeError(
            f"Column {name!r} mixes types, such as numbers and text, so it cannot be sorted, compared or computed with."
            f" Write try_cast({column} as double) for its numbers, or ({column}->>'$') for its text."
        )


def _misused(statement: exp.Expr, origins: dict[str, str]) -> Iterator[str]:
    """Adds the columns' aliases to `origins`."""
    converted_in: dict[str, exp.Expr | None] = {}
    for alias in reversed(list(statement.find_all(exp.Alias))):
        if (name := _name_of(alias.this)) in origins and name not in converted_in:
            origins.setdefault(alias.alias.lower(), origins[name])
        elif any(_name_of(node) == alias.alias.lower() for node in alias.this.walk()):
            converted_in[alias.alias.lower()] = alias.parent_select
    unconverted = origins.keys() - converted_in.keys()
    for node in statement.walk():
        if (name := _name_of(node)) in origins and not _is_harmless(node.parent):
            is_sorted_by_alias = isinstance(node.parent, exp.Ordered) and not node.text("table")
            if name in unconverted or (node.parent_select is converted_in[name] and not is_sorted_by_alias):
                yield name
        elif isinstance(node, exp.Order) and isinstance(node.parent, exp.Query):
            for item in _sorted_by_place(node, node.parent.selects):
                yield from unconverted if item.is_star else unconverted & {_name_of(item.unalias())}


def _name_of(node: exp.Expr) -> str | None:
    """Of the column or the field that it stands for."""
    if isinstance(node, exp.Bracket):
        return str(node.expressions[0].name.lower())
    return node.name.lower() if isinstance(node, exp.Column | exp.Dot) else None


def _is_harmless(user: exp.Expr | None) -> bool:
    """A cast to text would keep the quotes of JSON."""
    return not user.to.is_type(*exp.DataType.TEXT_TYPES) if isinstance(user, exp.Cast) else isinstance(user, _HARMLESS)


def _sorted_by_place(order: exp.Order, items: list[exp.Expr]) -> Iterator[exp.Expr]:
    for key in (ordered.this for ordered in order.expressions):
        if key.is_int:
            yield from (one for at, one in enumerate(items[: key.to_py()], 1) if one.is_star or at == key.to_py())
        elif isinstance(key, exp.Var):  # ALL
            yield from items
