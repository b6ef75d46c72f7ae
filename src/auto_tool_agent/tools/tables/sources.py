"""What a name in `read_table` or in a query stands for, and its rows as Python reads them."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path

from auto_tool_agent.tools.tables.columns import typed_table
from auto_tool_agent.tools.tables.delimited import open_delimited
from auto_tool_agent.tools.tables.formats import File, Format, file_at, format_of, naming, paths_of
from auto_tool_agent.tools.tables.layout import grid_of
from auto_tool_agent.tools.tables.records import chosen_list, json_lists, table_of
from auto_tool_agent.tools.tables.table import Grid, ReadOptions, Row, Table, choose_sheet, is_url, type_names
from auto_tool_agent.tools.toolbox.places import find

BULK_BYTES = 2_000_000
"""From this size on DuckDB does the reading. Below it, Python is done in about the time that importing DuckDB takes."""


@dataclass(frozen=True)
class Source:
    """One file, or several of one format whose rows make one table."""

    name: str
    sheet: str | int | None
    options: ReadOptions
    format: Format | None
    """None for a URL, which has no files."""
    files: Sequence[File]
    folder: Path
    """For copies, which last as long as the reading."""

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def is_bulk(self) -> bool:
        return self.size >= BULK_BYTES

    def read(self) -> Table:
        if self.format is None:
            from auto_tool_agent.tools.tables.web import read_url

            def read_copy(path: Path) -> Table:
                return find_source([path], self.sheet, self.options, self.folder).read()

            return read_url(self.name, self.sheet, self.options, read_copy)
        if self.format == "delimited":
            return self._read_delimited()
        if self.format == "parquet":
            from auto_tool_agent.tools.tables.relations import read_parquet

            return read_parquet(self, self.options.limit)[0]
        if self.format == "json":
            return table_of(list(self.json_rows()), self.options)
        tables = [table for file in self.files for table in self.sheets(file).values()]
        names = list(dict.fromkeys(name for table in tables for name in table.columns))
        rows = [dict.fromkeys(names) | row for table in tables for row in table.rows] if tables[1:] else tables[0].rows
        units = {name: {unit for table in tables for unit in table.units.get(name, ())} for name in names}
        return Table(names, rows, units)

    def sheets(self, file: File) -> dict[str, Table]:
        """The chosen sheet of a workbook or of SQLite. In a peek it is each of them, or each list of JSON."""
        with naming(file.path):
            if self.format == "json":
                lists, limit = json_lists(file, self.options), self.options.limit
                tables = {name: table_of(list(islice(rows, limit)), self.options) for name, rows in lists.items()}
                return tables if len(tables) > 1 else {"": tables.popitem()[1]}
            if self.format == "workbook":
                from auto_tool_agent.tools.tables.workbook import read_workbook

                return read_workbook(file, self.sheet, self.options)
            from auto_tool_agent.tools.tables import sqlite

            names = sqlite.tables_in(path := file.unpacked(self.folder))
            names = names if self.options.limit else [choose_sheet(names, self.sheet)]
            return {name: sqlite.read_sqlite(path, name, self.options) for name in names}

    def json_rows(self) -> Iterator[Row]:
        for file in self.files:
            with naming(file.path):
                yield from chosen_list(json_lists(file, self.options), self.sheet)

    def note(self, table: Table, count: int | None) -> None:
        """Tells the run's record. The table's rows may be a sample, and `count` is how many were read."""
        sys.audit("auto_tool_agent.read_table", self.name, self.sheet, table.columns, table.rows, count)
        sys.audit("auto_tool_agent.column_types", self.name, self.sheet, _column_types(table))

    def _read_delimited(self) -> Table:
        """The cells of all the files are judged together, so that a column has one type."""
        grids, usual_decimal = [], None
        for file in self.files:
            with naming(file.path):
                text = open_delimited(file, self.options)
                grids.append(grid_of(text.header, text.body, self.options.limit))
            usual_decimal = text.usual_decimal
        with naming(self.name):
            return typed_table(_joined(grids, self.files) if grids[1:] else grids[0], self.options, usual_decimal)


def find_source(
    names: Sequence[str | os.PathLike[str]], sheet: str | int | None, options: ReadOptions, folder: Path
) -> Source:
    """`names` are paths, patterns or addresses in S3, or one URL."""
    name = ", ".join(os.fspath(one) for one in names)
    if len(names) == 1 and is_url(name):
        return Source(name, sheet, options, None, (), folder)
    paths = [path for one in names for path in _paths_of(one, folder)]
    files: dict[Format, list[File]] = {}
    for path in paths:
        with naming(path):
            file = file_at(path, sheet)
            if file.size or len(paths) == 1:  # an empty file among others has no format to go by
                files.setdefault(format_of(file), []).append(file)
    if len(files) > 1:
        examples = " and ".join(str(alike[0].path) for alike in files.values())
        raise ValueError(f"{name} matches files of several formats, such as {examples}. Narrow the pattern.")
    kind, found = next(iter(files.items()), ("delimited", [file]))
    is_one_file = paths == [find(name)]
    return Source(str(paths[0] if is_one_file else name), sheet, options, kind, found, folder)


def _column_types(table: Table) -> dict[str, list[str]]:
    """A unit counts, since the reader drops it and 5 euros are not 5 dollars."""
    types = {}
    for column in table.columns:
        names = type_names(map(dict.get, table.rows, repeat(column)))
        types[column] = sorted(names | {f"values in {unit}" for unit in table.units.get(column, ())})
    return types


def _paths_of(name: str | os.PathLike[str], folder: Path) -> list[Path]:
    if not (isinstance(name, str) and name.startswith("s3://")):
        return paths_of(name)
    from auto_tool_agent.tools.tables.s3 import download

    return download(name, folder / "s3:")  # so that an error's path reads much as the object's address


def _joined(grids: list[Grid], files: Sequence[File]) -> Grid:
    names = dict.fromkeys(name for grid in grids for name in grid.columns)
    columns = {name: [*chain(*(one.columns.get(name) or [""] * len(one.lines) for one in grids))] for name in names}
    lines = [f"{line} of {file.path}" for grid, file in zip(grids, files, strict=True) for line in grid.lines]
    return Grid(columns, lines)
