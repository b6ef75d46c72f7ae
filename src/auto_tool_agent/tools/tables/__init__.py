"""Reads tables as people save them. A format's library is imported only when a file needs it."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

from auto_tool_agent.tools.tables.formats import TABLE_ENDINGS, format_of
from auto_tool_agent.tools.tables.table import ReadOptions, Row, Table
from auto_tool_agent.tools.toolbox.places import find

__all__ = ["TABLE_ENDINGS", "Table", "peek_tables", "read_table"]


def read_table(
    path: str | os.PathLike[str],
    sheet: str | int | None = None,
    *,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    text: Collection[str] = (),
    missing: Collection[str] = (),
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> list[Row]:
    """Read a CSV, TSV, xlsx, JSON, JSON Lines or Parquet file as a list of dicts, with numbers and dates typed.

    `path` may be a URL, whose next links are followed.
    The keywords are for ambiguous files: the ValueError names the one to pass.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal={decimal!r} is not a decimal mark. Pass '.' or ','.")
    if separator is not None and len(separator) != 1:
        raise ValueError(f"separator={separator!r} is not one character. Pass one such as ';'.")
    options = ReadOptions(None, header, separator, encoding, decimal, dayfirst, _several(text), _several(missing))
    if isinstance(path, str) and path.startswith(("http://", "https://")):
        from auto_tool_agent.tools.tables.web import read_url

        (table,) = read_url(path, sheet, options, lambda file: _read(file, sheet, options)).values()
    else:
        (table,) = _read(path := find(path), sheet, options).values()
    sys.audit("auto_tool_agent.read_table", str(path), sheet, table.columns, table.rows)  # for the run's record
    return table.rows


def peek_tables(path: str | os.PathLike[str], rows: int = 200) -> dict[str, Table]:
    """The first rows of each sheet, or of the sheet "" in a format with none. An ambiguous column stays text."""
    tables = _read(find(path), None, ReadOptions(limit=max(rows, 1)))
    return {name: Table(table.columns, table.rows[:rows]) for name, table in tables.items()}


def _several(given: Collection[str]) -> Collection[str]:
    return [given] if isinstance(given, str) else given


def _read(path: Path, sheet: str | int | None, options: ReadOptions) -> dict[str, Table]:
    kind = format_of(path)
    try:
        match kind:
            case "delimited":
                from auto_tool_agent.tools.tables.delimited import read_delimited

                return {"": read_delimited(path, options)}
            case "workbook":
                from auto_tool_agent.tools.tables.workbook import read_workbook

                return read_workbook(path, sheet, options)
            case "json":
                from auto_tool_agent.tools.tables.records import read_json

                return read_json(path, sheet, options)
            case "parquet":
                from auto_tool_agent.tools.tables.records import read_parquet

                return {"": read_parquet(path, options)}
    except UnicodeError as error:
        raise ValueError(f"{path}: {error}. Pass its encoding, such as encoding='shift_jis'.") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
