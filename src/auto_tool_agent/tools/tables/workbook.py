"""Workbooks, which calamine reads."""

import io
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from html import unescape
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from auto_tool_agent.tools.tables.columns import typed_table
from auto_tool_agent.tools.tables.formats import File
from auto_tool_agent.tools.tables.layout import find_body, grid_of
from auto_tool_agent.tools.tables.table import Line, ReadOptions, Table, choose_sheet

_CELL = rb'<c r="(?P<column>[A-Z]+)(?P<row>\d+)"'
_UNCALCULATED = re.compile(
    _CELL + rb'(?![^>]* t="str")[^>]*><f[^>]*?(?:/>|>(?P<text>[^<]*)</f>)(?:<v ?/>|<v></v>)?</c>'
)
_STYLED = _CELL + rb'[^>]* s="(?P<style>%s)"(?: t="n")?><v>(?P<text>\d+)</v>'
_CHUNK_BYTES = 2**22
_LARGEST_WHOLE = 2**63


def read_workbook(file: File, sheet: str | int | None, options: ReadOptions) -> dict[str, Table]:
    """The chosen sheet, or in a peek every visible sheet with cells."""
    with file.open() as stream:
        data = io.BytesIO(stream.read())
    try:
        book = CalamineWorkbook.from_filelike(data)
        sheets = {one.name: one.visible for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet}
        names = [name for name, state in sheets.items() if state == SheetVisibleEnum.Visible]
        if sheet is None and len(names) > 1:
            peek = replace(options, limit=options.limit or 1, header=None, text=())
            tables = {name: _table(book, data, name, peek) for name in names}
            tables = {name: table for name, table in tables.items() if table.columns} or tables
            if options.limit is not None:
                return tables
            # The widest comes first, so that a page of notes is not the one that the message suggests.
            names = sorted(tables, key=lambda name: -len(tables[name].columns))
            names = [name for name in names if tables[name].rows] or names[:1]
        name = choose_sheet(names if sheet is None and names else list(sheets), sheet)
        return {name: _table(book, data, name, options)}
    except CalamineError as error:
        raise ValueError(
            f"It is not a sound workbook ({error}). Save it again as .xlsx with no password, or correct its ending."
        ) from None


def _table(book: CalamineWorkbook, data: IO[bytes], name: str, options: ReadOptions) -> Table:
    header, body = find_body(_lines(book, data, name), options.header)
    return typed_table(grid_of(header, body, options.limit), options)


def _lines(book: CalamineWorkbook, data: IO[bytes], name: str) -> Iterator[Line]:
    sheet, shown = book.get_sheet_by_name(name), _shown_otherwise(data, name)
    margin = [""] * sheet.start[1] if sheet.start else []
    rows = sheet.iter_rows() if sheet.start else iter(())
    for number in range(1, max([*shown, sheet.end[0] + 1 if sheet.end else 0]) + 1):
        cells = [*margin, *map(_value, next(rows, ()))]
        for place, text in shown.get(number, ()):
            cells += [""] * (place + 1 - len(cells))
            cells[place] = text
        yield number, cells


def _value(cell: Any) -> Any:
    kind = type(cell)
    if kind is str:
        return sys.intern(cell.strip())  # calamine makes a new text for each cell, and most are repeats
    if kind is float:  # a workbook has no other kind of number
        return int(cell) if cell.is_integer() and abs(cell) < _LARGEST_WHOLE else cell
    return str(cell) if kind is bool else cell  # True would count as the same cell as 1


def _shown_otherwise(data: IO[bytes], name: str) -> dict[int, list[tuple[int, str]]]:
    """By row, the places and texts of the cells of which calamine loses something.

    A postcode is shown with its zeros. A formula that was never calculated stays visible, where None would quietly
    drop out of a sum.
    """
    found: dict[int, list[tuple[int, str]]] = defaultdict(list)
    if not is_zipfile(data) or "xl/workbook.xml" not in (archive := ZipFile(data)).namelist():
        return found
    digits = _padded_styles(archive)
    styled = re.compile(_STYLED % b"|".join(digits))
    with archive.open(_part_of(archive, name)) as part:
        rest = b""
        while chunk := part.read(_CHUNK_BYTES):
            text, _, rest = (rest + chunk).rpartition(b"</row>")
            cells = [(one, b"=" + (one["text"] or b"")) for one in _UNCALCULATED.finditer(text * (b"<f" in text))]
            cells += [(one, one["text"].zfill(digits[one["style"]])) for one in styled.finditer(text * bool(digits))]
            for cell, shown in cells:
                place = sum((letter - ord("@")) * 26**power for power, letter in enumerate(cell["column"][::-1])) - 1
                found[int(cell["row"])].append((place, unescape(shown.decode())))
    return found


def _padded_styles(archive: ZipFile) -> dict[bytes, int]:
    """How many digits each style shows, of those with a format such as 00000."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {one.get("numFmtId"): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/*")}
    formats = [codes.get(one.get("numFmtId"), "") for one in styles.iterfind("{*}cellXfs/*")]
    return {b"%d" % style: len(code) for style, code in enumerate(formats) if re.fullmatch("00+", code)}


def _part_of(archive: ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    link = next(value for one in sheets if one.get("name") == name for key, value in one.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"
