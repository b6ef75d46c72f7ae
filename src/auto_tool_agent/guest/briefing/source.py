"""What a briefing says of one source."""

import sys
from dataclasses import dataclass, field, replace
from typing import Any

MOMENT = "date and time"
"""The name of a column that is made of a date and a time of day."""


@dataclass(frozen=True)
class Column:
    """What a query must know of a column."""

    name: str
    kind: str
    """One of number, text, date, timestamp, clock and boolean."""
    values: list[str] = field(default_factory=list)
    """All of them if they are few, and else one, or those that the request names."""
    is_category: bool = False
    is_label: bool = False
    """Whether it names its row, or is an id."""
    repeats: bool = False
    has_gaps: bool = True
    is_mostly_empty: bool = False
    largest: float = sys.float_info.max
    """The size of its largest number, where that is known."""
    echoes: list[str] = field(default_factory=list)
    """The stems of the request's words that are a part of some of its texts."""
    varies_in_case: bool = False
    only_rises: bool = False
    """Whether it is known never to fall from a row to the next of its series, as a meter's readings do not."""
    sort_key: str = ""
    """The SQL that puts labels such as "Jun 2025" in order."""
    marks: list[str] = field(default_factory=list)
    """The texts that stand for no value."""
    statement: str = ""
    """What must be done to each `row` to have it."""
    origin: str = ""
    """The column that the statement reads."""
    labels: list[str] = field(default_factory=list)
    """The words around its numbers there, as "Net" is in "Net 30"."""
    table: str = ""
    """In a database, as a query spells it."""
    is_of_a_parent: bool = False
    """Whether that table is one that the main one refers to."""


@dataclass(frozen=True)
class Schema:
    """One table, which in a database may be joined to those that it refers to."""

    name: str
    columns: list[Column]
    order: str = ""
    """The column by which the rows follow each other. Without one, a file's own order holds."""
    series: list[str] = field(default_factory=list)
    """The columns that tell several such sequences apart."""
    path: str = ""
    arguments: str = ""
    """What `read_table` takes after the path, if it is a file."""
    assumption: str = ""
    """What those arguments take for granted."""
    has_empty_rows: bool = False
    """As a note below the table leaves one, once it is read as no value."""
    is_interleaved: bool = False
    """Whether times repeat even so, which leaves it open which row came before."""
    has_its_end_first: bool = False
    """Whether, of two columns of times, the first is never the earlier."""
    db: str = ""
    engine: str = "DuckDB"
    quote: str = '"'
    joins: dict[str, str] = field(default_factory=dict)
    """The clause that joins each further table, parents after their children."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Schema":
        return replace(cls(**fields), columns=[Column(**column) for column in fields["columns"]])


@dataclass(frozen=True)
class Source:
    kind: str
    """One of aws, aws-detail, table, json, text, folder, sqlite, database, web and other. It picks the example."""
    text: str
    rows: int | None = None
    """How many it has, if all were seen."""
    names: list[str] = field(default_factory=list)
    """The sample's values that belong to one row alone, and so to no code."""
    call: str = ""
    """The code that gave the sample's rows."""
    variable: str = "rows"
    """A name for them, beside other sources."""
    parameters: list[str] = field(default_factory=list)
    """Further keywords that the call takes."""
    operation: str = ""
    """Such as "s3:GetBucketPolicy"."""
    fields: list[str] = field(default_factory=list)
    """The keys, at any depth, whose names or values the request speaks of."""
    is_a_guess: bool = False
    """Whether it is shown only because the run has it, though nothing in the request points to it."""
    statements: list[str] = field(default_factory=list)
    """What to do to each `row` first, to get at its numbers."""
    order: str = ""
    """The column by which the rows are to be sorted first."""
    singled_out: dict[str, str] = field(default_factory=dict)
    """For a table's columns of few kinds, a value that the request names, as code."""
    keywords: str = ""
    """The end of a table's `call` without which it raises, such as ", missing=['tbc']"."""

    @property
    def is_of_rows(self) -> bool:
        return self.kind.startswith(("aws", "table", "sqlite", "database"))
