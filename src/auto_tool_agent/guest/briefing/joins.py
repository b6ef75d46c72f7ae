"""Describes a database as one flat table: the one that a request is about, joined to those that it refers to."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from auto_tool_agent.guest.briefing import databases, series
from auto_tool_agent.guest.briefing.databases import Table, spelt
from auto_tool_agent.guest.briefing.schemas import columns_from, is_named_as_a_label
from auto_tool_agent.guest.briefing.source import Column, Schema
from auto_tool_agent.intent.questions import has_form
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.databases import query_database, tables_of
from auto_tool_agent.tools.tables.results import rows_in

_ROWS, _MOST_NAMED = 2000, 8
_KINDS = {
    "text": databases.IS_TEXT.pattern,
    "number": r"(tiny|small|medium|big)?int(eger)?$|numeric|decimal|real|double|float",
    "date": "date$",
    "timestamp": "timestamp|datetime",
    "boolean": "bool",
}

Star = Mapping[Table, tuple[Table, str] | None]
"""The main table first. Each further one has the table and the column that refer to it."""


def schema_of_database(db: str, words: Words) -> Schema | None:
    catalog = tables_of(db)
    fitting, chosen = databases.tables_for([Table(**table) for table in catalog["tables"]], words)
    if not (star := _best_star(fitting, chosen, words)):
        return None
    (main, *parents), quote = star, catalog["quote"]
    columns = [
        replace(column, table=spelt(table.path, quote), is_of_a_parent=table is not main)
        for table in star
        for column in _columns_of(db, table, words, quote, is_main=table is main)
        if not _only_joins(table, column, star)
    ]
    order = _order_among([one for one in columns if not one.is_of_a_parent], main.key, words)
    apart = [name for name in main.key if name != order] if order in main.key else []
    joins = {spelt(table.path, quote): _join(table, star, quote) for table in parents}
    return Schema(
        spelt(main.path, quote), columns, order, apart, db=db, engine=catalog["engine"], quote=quote, joins=joins
    )


def _best_star(fitting: Sequence[Table], chosen: Sequence[Table], words: Words) -> Star:
    """The one that answers for most of the request's words. Since it joins only parents, no row is repeated."""
    asked = {stem for table in chosen for stem in table.stems} & words.telling

    def fit(star: Star) -> tuple[bool, int, bool, bool, int]:
        main, explained = next(iter(star)), asked & {stem for table in star for stem in table.stems}
        can_answer = not has_form(words.text, "statistic") or any(map(_has_amounts, star))
        return can_answer, len(explained), main in fitting, main.own_stems <= asked, -len(star)

    stars = [_star_of(table, chosen) for table in chosen]
    return max((star for star in stars if fitting and fitting[0] in star), key=fit, default={})


def _has_amounts(table: Table) -> bool:
    """Its texts may hold some, unless it has only one, which is its name."""
    kinds = [kind for name, kind in table.columns.items() if name not in (*table.key, *table.parents)]
    return len(kinds) > 1 or any(re.match(_KINDS["number"], kind) for kind in kinds)


def _star_of(main: Table, tables: Sequence[Table]) -> Star:
    star: dict[Table, tuple[Table, str] | None] = {main: None}
    for child in (members := [main]):
        for parent in tables:
            if parent not in star and len(columns := child.columns_for(parent)) == len(parent.key) == 1:
                star[parent] = child, columns[0]
                members.append(parent)
    return star


def _only_joins(table: Table, column: Column, star: Star) -> bool:
    is_a_parents_id = star[table] and column.name in table.key and column.kind == "number"
    return bool(is_a_parents_id) or (table, column.name) in star.values()


def _join(parent: Table, star: Star, quote: str) -> str:
    child, column = star[parent] or (parent, "")
    key = child.parents[column][2] if column in child.parents else parent.key[0]
    sides = spelt([*child.path, column], quote), spelt([*parent.path, key], quote)
    return f"LEFT JOIN {spelt(parent.path, quote)} ON {' = '.join(sides)}"


def _texts_of(db: str, table: Table, words: Words, quote: str) -> dict[str, list[Any]]:
    """The first rows', and those from any row that the request holds. A table too slow for that raises."""
    texts = databases.sample(db, table, words, quote, _ROWS)
    for name, cells in texts.items():
        if len(cells) == _ROWS:
            text = f"concat({spelt([name], quote)}, '')"
            is_held = f"length({text}) > 1 AND position(lower({text}) IN ?) > 0"
            query = f"SELECT DISTINCT {text} AS c FROM {spelt(table.path, quote)} WHERE {is_held} LIMIT {_MOST_NAMED}"
            cells += [row["c"] for row in rows_in(query_database(db, query, [words.text.lower()]))]
    return texts


def _never_null(db: str, table: Table, names: Sequence[str], quote: str) -> list[str]:
    """That is known only of a table that is no longer than the sample."""
    counts = ", ".join(f"count({spelt([name], quote)}) AS c{at}" for at, name in enumerate(names))
    listed = ", ".join(spelt([name], quote) for name in names)
    first = f"SELECT {listed} FROM {spelt(table.path, quote)} LIMIT {_ROWS}"
    (row,) = rows_in(query_database(db, f"SELECT count(*) AS n, {counts} FROM ({first}) AS sampled"))
    return [name for at, name in enumerate(names) if row[f"c{at}"] == row["n"] < _ROWS]


def _columns_of(db: str, table: Table, words: Words, quote: str, *, is_main: bool) -> Iterator[Column]:
    """A parent's may all be empty, in a row that has none."""
    names, texts = databases.shown_columns(table, words), _texts_of(db, table, words, quote)
    whole = _never_null(db, table, names, quote) if is_main else []
    for name in names:
        kind = next((kind for kind, pattern in _KINDS.items() if re.match(pattern, table.columns[name])), "")
        if any(texts.get(name, ())):
            for column in columns_from(name, texts[name], words):
                yield replace(column, has_gaps=column.has_gaps or name not in whole, sort_key="")
        elif kind:
            is_the_key = [name] == list(table.key)
            is_a_label = is_the_key or name in table.parents or is_named_as_a_label(name)
            yield Column(
                name, kind, is_label=is_a_label, repeats=is_a_label and not is_the_key, has_gaps=name not in whole
            )


def _order_among(columns: Sequence[Column], key: Sequence[str], words: Words) -> str:
    def fit(name: str) -> tuple[bool, bool, bool]:
        return name in key, not series.counts_periods(name), not words.telling.isdisjoint(stems(name))

    times = [one.name for one in columns if one.kind in ("date", "timestamp") or series.counts_periods(one.name)]
    return max(times, key=fit, default="")
