"""Excel workbooks."""

import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from openpyxl import load_workbook

from auto_tool_agent.tools.tables.columns import typed_table
from auto_tool_agent.tools.tables.layout import find_table
from auto_tool_agent.tools.tables.table import Line, ReadOptions, Table, choose_sheet


def read_workbook(path: Path, sheet: str | int | None, options: ReadOptions) -> dict[str, Table]:
    """The chosen sheet, or in a peek every visible sheet with cells."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles that it cannot keep
            sheets = {each.title: each for each in load_workbook(file, read_only=True).worksheets}
            if sheet is None:
                names = [name for name, each in sheets.items() if each.sheet_state == "visible"]
                peek = replace(options, limit=options.limit or 1, header=None, text=())
                tables = {name: _table(path, sheets[name], peek) for name in names}
                tables = {name: table for name, table in tables.items() if table.columns} or tables
                if options.limit is not None:
                    return tables
                # The widest comes first, so that a page of notes is not the one that the message suggests.
                names = sorted(tables, key=lambda name: -len(tables[name].columns))
                sheet = choose_sheet([name for name in names if tables[name].rows] or names[:1], None)
            name = choose_sheet(list(sheets), sheet)
            return {name: _table(path, sheets[name], options)}
    except (BadZipFile, KeyError, ParseError) as error:
        raise ValueError(
            f"It is not a sound workbook ({error}). Save it again as .xlsx, or correct its ending."
        ) from None


def _table(path: Path, sheet: Any, options: ReadOptions) -> Table:
    with closing(_lines(path, sheet)) as lines:
        return typed_table(find_table(lines, options, unnamed_cells=True), options)


def _lines(path: Path, sheet: Any) -> Generator[Line]:
    """openpyxl gives either formulas or their results, so the sheet is read twice from its first formula on."""
    results = None
    for number, row in enumerate(_rows(sheet), start=1):
        if results is None and any(cell.data_type == "f" for cell in row):
            results = islice(_results(path, sheet.title), number - 1, None)
        shown = row if results is None else map(_result_or_formula, row, next(results))
        yield number, [_value(cell) for cell in shown]


def _results(path: Path, name: str) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from _rows(load_workbook(file, read_only=True, data_only=True)[name])


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs declare a size of A1:A1, which would hide every row
    return sheet.iter_rows()


def _result_or_formula(cell: Any, result: Any) -> Any:
    """A formula that was never calculated stays visible, where None would quietly drop out of a sum."""
    return cell if result.value is None and result.data_type == "n" else result


def _value(cell: Any) -> Any:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return value.strip()
    if type(value) is int and re.fullmatch("00+", cell.number_format):  # a postcode, shown with its zeros
        return str(value).zfill(len(cell.number_format))
    return value
