"""Describes a database by the tables that fit the request, so that the text is no longer for 2,000 than for ten."""

import contextlib
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from auto_tool_agent.guest.briefing import texts
from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.databases import DatabaseError, query_database, tables_of
from auto_tool_agent.tools.tables.engine import identifier, literal
from auto_tool_agent.tools.tables.results import rows_in

_START_OF = "CASE WHEN {0} IS NOT NULL THEN left(concat({0}, ''), 200) END AS c{1}"
_MOST_TABLES, _MOST_COLUMNS, _LEAST_COLUMNS, _MOST_NOTES = 5, 20, 4, 2
_SAMPLED_ROWS, _FEW, _TEXT_CHARACTERS, _OTHERS_CHARACTERS = 150, 6, 30, 160

_SECRET_NAME = re.compile(
    r"passw|passphrase|passcode|secret|token|credential|apikey|cookie|session|signature|encrypt|cipher|private|nonce"
    r"|(^|_)(pass|pw|pwd|pin|otp|totp|mfa|2fa|salt|hash(ed)?|digest|keys?|auth|authorization|jwt|bearer|seed|dsn"
    r"|ssn|cvv|cvc|iban|pan|card_?(no|num|number)|credit_?card|(recovery|reset|backup|security|verification)_codes?"
    r"|security_answer|social_security|connection_string)(_|\d|$)"
)
_SECRET_VALUE = re.compile(r"://[^/\s]*@|^\$\w+\$|^(eyJ|AKIA|ASIA|-----|[sr]k[-_]|gh\w_|xox\w-)|(?=\w*\d)[\w+/=]{20}")
_HOLDS_ANYTHING = re.compile(r"(^|_)val(ue)?$")  # in a table of settings, beside a name that says what it is
IS_TEXT = re.compile(r"^(character|(var)?char|(tiny|medium|ci)?text|enum|set)( varying)?$")
_SHORT_TYPES = {
    "character varying": "text",
    "integer": "int",
    "double precision": "float",
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
}
# Names that are likely for a table or a column, and are a syntax error or something else without quotes.
_RESERVED = "user order group from to end desc default check column table limit references select where when key rank"

_Cells = Sequence[str | None]


@dataclass(frozen=True, eq=False)
class Table:
    path: Sequence[str]
    """Its schema, or "" if it needs none, and its name."""
    columns: Mapping[str, str]
    key: Sequence[str]
    parents: Mapping[str, Sequence[str]]
    """For each column of a foreign key, the parent's path and column."""

    @cached_property
    def own_stems(self) -> set[str]:
        return set(stems(self.path[-1]))

    @cached_property
    def stems(self) -> set[str]:
        return {*self.own_stems, *stems(" ".join(self.columns))}

    def refers_to(self, other: "Table") -> bool:
        return bool(self.columns_for(other))

    def columns_for(self, other: "Table") -> list[str]:
        """Those that refer to it. Also by a column's name, since many databases declare no foreign keys."""
        declared = [name for name, parent in self.parents.items() if parent[:2] == other.path]
        return declared or [name for name in self.columns if name == f"{other.path[-1].removesuffix('s')}_id"]


def describe_database(db: str, words: Words, room: int, with_values: bool) -> Source:
    catalog = tables_of(db)
    tables, quote = [Table(**table) for table in catalog["tables"]], catalog["quote"]
    fitting, chosen = tables_for(tables, words)
    values = {table: sample(db, table, words, quote) if with_values else {} for table in chosen}
    amounts = {table: _amounts(values[table], words, fits_best=table is chosen[0]) for table in chosen}
    heading = f'sql(query, db="{db}") returns rows from {catalog["engine"]}, which has the tables'
    width = _MOST_COLUMNS
    while True:
        lines = [_line(table, values[table], words, quote, width) for table in chosen]
        others = _others([table for table in dict.fromkeys([*fitting, *tables]) if table not in chosen], quote)
        notes = [note for table in chosen[:1] for note in _on_placeholders(values[table], words, quote)]
        notes += [f"In Python, {one.note}" for table in chosen for one in amounts[table]]
        text = "\n".join(filter(None, [heading, *lines, *notes[:_MOST_NOTES], others]))
        if len(text) <= room or (len(chosen) <= 1 and width <= _LEAST_COLUMNS):
            break
        # Narrower tables come first, then fewer, and only then very narrow ones.
        if width > 2 * _LEAST_COLUMNS or (len(chosen) <= 2 and width > _LEAST_COLUMNS):
            width -= 2
        else:
            chosen = chosen[:-1]
    samples = [found for table in chosen for found in values[table].values() if not _is_category(found)]
    names = [name for found in samples for name in [*filter(None, found)][:1]]
    is_of_amounts = any(one.is_asked for table in chosen[:1] for one in amounts[table])
    kind = "database-with-amounts" if is_of_amounts else "database"
    return Source(kind, clip(text, room), names=[name for name in names if name in text], is_a_guess=not fitting)


def tables_for(tables: Sequence[Table], words: Words) -> tuple[list[Table], list[Table]]:
    """Those that fit the request, best first, and those to show."""
    fitting = _fitting(tables, words)
    chosen = _with_neighbours(fitting, tables) or list(tables[:_MOST_TABLES])
    if fitting and len(fitting[0].stems & words.telling) > 1:  # else a small model works each table into its answer
        chosen = [one for one in chosen if _belongs(one, fitting, words)]
    return fitting, chosen


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower()))


def _fitting(tables: Sequence[Table], words: Words) -> list[Table]:
    """Best first. A rare word counts for more, and one that a better table has answered for counts for little."""
    asked = words.telling | (
        set(words.ordered) & {stem for one in tables if len(one.own_stems) == 1 for stem in one.own_stems}
    )
    of_column = {name: asked.intersection(stems(name)) for name in {name for one in tables for name in one.columns}}
    matches: dict[Table, dict[str, float]] = {}
    for table in tables:
        in_name = table.own_stems & asked
        found = {stem: 1.0 for name in table.columns for stem in of_column[name]}
        found |= dict.fromkeys(in_name, 1 + 4 * len(in_name) / max(len(table.own_stems), 1))
        matches |= {table: found} if found else {}
    spread = Counter(stem for found in matches.values() for stem in found)
    weights = {stem: math.log(1 + len(tables) / count) for stem, count in spread.items()}
    answered: dict[str, float] = dict.fromkeys(weights, 0)

    def score(table: Table) -> float:
        gains = [weights[stem] * (max(fit - answered[stem], 0) + fit / 100) for stem, fit in matches[table].items()]
        return sum(gains) * (2 if any(table.refers_to(one) or one.refers_to(table) for one in best) else 1)

    best: list[Table] = []
    while matches and len(best) < _MOST_TABLES:
        table = max(matches, key=score)
        if all(fit <= answered[stem] for stem, fit in matches[table].items()) and len(tables) > _MOST_TABLES:
            break
        answered |= {stem: max(fit, answered[stem]) for stem, fit in matches.pop(table).items()}
        best.append(table)
    return best


def _with_neighbours(fitting: Sequence[Table], tables: Sequence[Table]) -> list[Table]:
    """Those that join two of them come first, and then their parents, which hold the names for their ids."""

    def closeness(table: Table) -> int:
        return sum(2 * table.refers_to(one) + 3 * one.refers_to(table) for one in fitting)

    others = [table for table in tables if table not in fitting and (len(tables) <= _MOST_TABLES or closeness(table))]
    return [*fitting, *sorted(others, key=closeness, reverse=True)][:_MOST_TABLES] if fitting else []


def _belongs(table: Table, fitting: Sequence[Table], words: Words) -> bool:
    """Whether it is the best table, answers for a word that the best does not, or is joined to one that fits."""
    is_joined = any(table.refers_to(one) or one.refers_to(table) for one in fitting)
    return table is fitting[0] or is_joined or bool(table.stems & words.telling - fitting[0].stems)


def shown_columns(table: Table, words: Words, width: int = _MOST_COLUMNS) -> list[str]:
    """The keys and those that the request speaks of, and then the first ones."""
    asked = words.telling - table.own_stems

    def need(name: str) -> tuple[int, bool]:
        return len(asked.intersection(stems(name))) + (name in table.key), name in table.parents

    kept = set(sorted(table.columns, key=need, reverse=True)[:width])
    return [name for name in table.columns if name in kept]


def sample(db: str, table: Table, words: Words, quote: str, limit: int = _SAMPLED_ROWS) -> dict[str, list[Any]]:
    """Of text columns alone: the type says enough of the others. What looks secret is not even asked for."""
    names = [name for name in shown_columns(table, words) if IS_TEXT.match(table.columns[name])]
    names = [name for name in names if not (looks_secret(name) or _HOLDS_ANYTHING.search(name.lower()))]
    if not names or looks_secret(table.path[-1]):
        return {}
    selected = ", ".join(_START_OF.format(identifier(name, quote), at) for at, name in enumerate(names))
    source = ".".join(identifier(part, quote) for part in table.path if part)
    with contextlib.suppress(DatabaseError, OSError):  # a view may be too slow
        rows = list(rows_in(query_database(db, f"SELECT {selected} FROM {source} LIMIT {limit}")))
        columns = {name: [row[f"c{at}"] for row in rows] for at, name in enumerate(names)}
        return {
            name: found for name, found in columns.items() if not any(map(_SECRET_VALUE.search, filter(None, found)))
        }
    return {}


def _line(table: Table, values: Mapping[str, _Cells], words: Words, quote: str, width: int) -> str:
    parts = []
    for name in (shown := shown_columns(table, words, width)):
        kind = _SHORT_TYPES.get(table.columns[name], table.columns[name])
        parent = f"-> {spelt(table.parents[name], quote)}" if name in table.parents else ""
        notes = [kind, "key" * (name in table.key), parent, _examples(values.get(name, []), words)]
        parts.append(" ".join([spelt([name], quote), *filter(None, notes)]))
    more = [f"and {left} more"] if (left := len(table.columns) - len(shown)) else []
    return f"{spelt(table.path, quote)}({', '.join([*parts, *more])})"


def _amounts(values: Mapping[str, _Cells], words: Words, *, fits_best: bool) -> list[texts.Preparation]:
    """SQL would compare "9 months" with "12 months" as text, and say nothing."""
    found = (texts.numbers_of(name, list(dict.fromkeys(filter(None, cells))), words) for name, cells in values.items())
    return [numbers for numbers in found if numbers and (fits_best or numbers.is_asked)]


def _on_placeholders(values: Mapping[str, _Cells], words: Words, quote: str) -> Iterator[str]:
    for name, cells in values.items():
        if marks := texts.placeholders_in([cell for cell in dict.fromkeys(cells) if cell is not None], words):
            column, listed = spelt([name], quote), ", ".join(map(literal, marks))
            yield f"{column} is missing where ({column} IS NULL OR {column} IN ({listed}))"


def _examples(values: _Cells, words: Words) -> str:
    """All of a few kinds, or else one value: that which the request speaks of, to show how it is spelt."""
    kinds = [value for value, _ in Counter(filter(None, values)).most_common()]
    if _is_category(values):
        return "|".join([*map(repr, kinds), *["..."] * (len(values) == _SAMPLED_ROWS)])
    first = [*filter(words.mentions, kinds), *filter(None, values)][:1]
    return "".join(f"e.g. {value[:_TEXT_CHARACTERS]!r}{'...' * (len(value) > _TEXT_CHARACTERS)}" for value in first)


def _is_category(values: _Cells) -> bool:
    filled = list(filter(None, values))
    kinds = set(filled)
    return 0 < len(kinds) <= _FEW and len(kinds) < len(filled) and max(map(len, kinds)) <= _TEXT_CHARACTERS


def _others(tables: Sequence[Table], quote: str) -> str:
    if not tables:
        return ""
    names = ", ".join(spelt(table.path, quote) for table in tables[:20])
    if len(tables) <= 20 and len(names) <= _OTHERS_CHARACTERS:
        return f"Also {names}. Their columns are in information_schema.columns."
    return f"{len(tables):,} more tables are in information_schema.columns."


def spelt(path: Sequence[Any], quote: str) -> str:
    """As a query must write it. Only PostgreSQL folds the case of a name with no quotes."""
    plain = r"[a-z_][a-z0-9_]*" if quote == '"' else r"[A-Za-z_]\w*"
    return ".".join(
        name if re.fullmatch(plain, name) and name.lower() not in _RESERVED.split() else identifier(name, quote)
        for name in filter(None, path)
    )
