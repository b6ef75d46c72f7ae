"""Large delimited files, which DuckDB reads in one pass by the judgement that Python makes of their first rows.

The view that it reads through checks every cell that a query uses. Where a cell or a row is not like the first ones,
the query stops, the judgement is made again with what the rest of the file holds, and the query is run again.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from auto_tool_agent.tools.tables.columns import Column, judge, may_be_typed, refusal
from auto_tool_agent.tools.tables.delimited import open_delimited
from auto_tool_agent.tools.tables.engine import Engine, exact_path, literal
from auto_tool_agent.tools.tables.formats import File, naming
from auto_tool_agent.tools.tables.layout import LONGEST_FOOTER, NOTE, TOTAL, column_names, totals_and_notes
from auto_tool_agent.tools.tables.table import ReadOptions, Table

SAMPLE_ROWS = 1000

_MOST_SPELLINGS = 200_000
"""How many distinct cells of a column Python converts, of those that the engine cannot."""
_DAY, _CLOCK = r"[1-9]\d{3}-\d\d-\d\d", r"[T ]([01]\d|2[0-3]):\d\d(:[0-5]\d(\.\d{1,6})?)?"
_ZONE = r"(Z|[-+][01]\d:[0-5]\d)"
_PLAIN_VALUE = rf"-?\d+(\.\d+)?([eE][-+]?\d\d?)?|{_DAY}({_CLOCK}{_ZONE}?)?"
_AMOUNT = re.compile(r"-?(?P<before>[^-+(\d.,]*)[\d.,]*\d(?P<after>[^-)\d.,]*)")
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))


@dataclass(frozen=True)
class _Layout:
    """Files that have the same one are read by one scan."""

    separator: str
    header: tuple[str, ...]
    width: int
    skipped: int
    """How many lines come before the first row."""
    is_gzip: bool


@dataclass
class _Part:
    tag: str
    """Starts the names of its columns, and so tells in an error or a profile which part it was."""
    layout: _Layout
    files: list[File] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    sample: list[Sequence[str]] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)
    """Of its columns, by name."""
    tidy: str = ""
    """A query for the copy that Python made, once DuckDB has met something that only our rules can read."""
    tidy_rows: int = 0
    filled: set[int] = field(default_factory=set)
    """The places of the unnamed columns that hold something further down."""


class BulkTable:
    def __init__(self, engine: Engine, name: str, files: Sequence[File], options: ReadOptions) -> None:
        self._engine, self._name, self._options = engine, name, options
        self._tag = f"t{next(engine.numbers)}"
        self._parts: dict[_Layout, _Part] = {}
        self._usual_decimal: str | None = None
        self._counts: dict[str, Counter[str]] = {}
        self._surveys: dict[str, tuple[str, dict[str, int]]] = {}
        """For a column: a test, and its cells as they are written. Only some of those that pass the test are there."""
        self._crowded: set[str] = set()
        """The columns that have more spellings than their survey took."""
        for file in files:
            self._add(file, max(SAMPLE_ROWS // len(files), 1))
        self._count_samples()
        for part in self._parts.values():
            if not self._is_read_alike(part):
                self._make_tidy(part)
        self._judge()

    @property
    def columns(self) -> list[str]:
        return list(self._counts)

    def sample(self) -> Table:
        """Rows that have each column's type, though they are no rows of the file."""
        columns = [[one for one in column.values.values() if one is not None] for column in self._columns.values()]
        rows = [dict(zip(self._columns, row, strict=True)) for row in islice(zip_longest(*columns), SAMPLE_ROWS)]
        return Table(self.columns, rows, {name: column.units for name, column in self._columns.items()})

    def rows_read(self, scans: Iterable[tuple[str, int]]) -> int | None:
        read = {part.tag: part.tidy_rows for part in self._parts.values() if part.tidy}
        for columns, rows in scans:
            for tag in re.findall(rf"{self._tag}p\d+", columns)[:1]:
                read[tag] = max(read.get(tag, 0), rows)
        return sum(read.values()) if read else None

    def query(self, wanted: Callable[[str], bool]) -> str:
        """If the first rows leave the type of a wanted column open, all its cells are looked at first."""
        if unsure := [name for name in self._columns if wanted(name) and self._is_unsure(name)]:
            self._survey(unsure)
        typed = {name: self._typed(name, f"c{place}") for place, name in enumerate(self._columns)}
        return f"SELECT {self._engine.select_list(typed)} FROM ({self._cells()})"

    def learn_from(self, error: Exception, wants_all: bool) -> bool:
        """Whether the error was this table's, so that the query should be made and run again."""
        if stopped := re.search(rf"<{self._tag} column (\d+)>", str(error)):
            name = self.columns[int(stopped[1])]
            self._survey([one for one in self._columns if one == name or (wants_all and self._is_unsure(one))])
            return True
        return self._tidy_after(error)

    # The rows

    def _add(self, file: File, rows: int) -> None:
        with naming(file.path):
            text = open_delimited(file, self._options)
            lines = list(islice(text.body, rows))
        self._usual_decimal = text.usual_decimal
        if not (text.header or lines):
            return
        width = len(text.header) or max(len(cells) for _, cells in lines)
        skipped = lines[0][0] - 1 if lines else -1
        layout = _Layout(text.separator, tuple(text.header), width, skipped, file.packing == "gzip")
        part = self._parts.setdefault(layout, _Part(f"{self._tag}p{len(self._parts)}", layout))
        part.files.append(file)
        with naming(file.path):
            part.paths.append(file.path if layout.is_gzip else file.unpacked(self._engine.folder))
        part.sample += [[*cells, *[""] * width][:width] for _, cells in lines]

    def _count_samples(self) -> None:
        self._counts, self._surveys, self._crowded = {}, {}, set()
        for part in self._parts.values():
            header = part.layout.header
            for place, name in enumerate(column_names(header, part.layout.width)):
                cells = [row[place] for row in part.sample]
                if any(header[place : place + 1]) or any(cells) or place in part.filled:
                    part.places[name] = place
                    self._counts.setdefault(name, Counter()).update(cells)

    def _key_of(self, part: _Part) -> int | None:
        """A column in which a total, a note, an empty row or the header again would stand out."""
        for place, cells in enumerate(zip(*part.sample, strict=True)):
            if any(re.fullmatch(TOTAL, cell) for cell in cells):
                return None
            if all(cells) and not any(re.search(NOTE, cell) for cell in cells):
                return place
        return None

    def _is_read_alike(self, part: _Part) -> bool:
        """Whether DuckDB starts where Python does. It reads only UTF-8, and counts a title with quotes otherwise."""
        import duckdb

        if self._options.encoding or self._key_of(part) is None:
            return False
        rows = min(len(part.sample) // len(part.files), 5)
        try:
            found = self._engine.run(f"FROM {self._scan(part, part.paths[:1])} LIMIT {rows}").fetchall()
        except duckdb.Error:
            return False
        return rows > 0 and [[(cell or "").strip() for cell in row] for row in found] == part.sample[:rows]

    def _scan(self, part: _Part, paths: list[Path]) -> str:
        layout = part.layout
        return _read_csv(part.tag, layout.width, paths, layout.separator, layout.skipped, layout.is_gzip)

    def _cells(self) -> str:
        """A query for the cells as they are written."""
        queries = []
        for part in self._parts.values():
            cells = [f"{part.tag}_{part.places[name]}" if name in part.places else "NULL" for name in self._counts]
            listed = ", ".join(f"{cell}::VARCHAR AS c{place}" for place, cell in enumerate(cells))
            source = part.tidy or f"{self._scan(part, part.paths)} WHERE {self._row_check(part)}"
            queries.append(f"SELECT {listed} FROM {source}")
        return " UNION ALL ".join(queries) or "SELECT NULL WHERE false"

    def _row_check(self, part: _Part) -> str:
        tag, layout, key = part.tag, part.layout, self._key_of(part) or 0
        labels = "|".join([*map(re.escape, layout.header[key : key + 1]), TOTAL])
        standing_out = literal(rf"{NOTE}|^[\s\pZ]*({labels}|)\s*$")
        odd = [f"{tag}_{key} IS NULL", f"regexp_matches({tag}_{key}, {standing_out})"]
        odd += [f"regexp_full_match(trim({tag}_{place}), {literal(TOTAL)})" for place in range(key)]
        for place in range(layout.width):
            cell = f"{tag}_{place}"
            if place not in part.places.values():
                odd.append(f"{cell} IS NOT NULL")
            elif not all(row[place][:1].isdigit() and " " not in row[place] for row in part.sample):
                # A stray quote swallows rows up to the next one. Such a cell has at least a row's separators.
                parts = f"len(string_split({cell}, {literal(layout.separator)}))"
                odd.append(f"CASE WHEN contains({cell}, chr(10)) THEN {parts} >= {layout.width} END")
        return f"CASE WHEN {' OR '.join(odd)} THEN error('<{tag} row>') ELSE true END"

    def _tidy_after(self, error: Exception) -> bool:
        message = str(error)
        untidy = [
            part
            for part in self._parts.values()
            if not part.tidy
            and (
                f"<{part.tag} row>" in message
                or f"<{self._tag} row>" in message
                or any(f"file = {path.absolute()}\n" in message for path in part.paths)
                or (part.layout.is_gzip and "gzip" in message.lower())
            )
        ]
        for part in untidy:
            self._make_tidy(part)
        if untidy:
            self._judge()
        return bool(untidy)

    def _make_tidy(self, part: _Part) -> None:
        """Python reads the files by all our rules, or names the line that breaks them. It is several times slower."""
        path, width = self._engine.folder / f"{part.tag}.csv", part.layout.width
        unnamed, part.sample = set(range(width)) - set(part.places.values()), []
        with path.open("w", encoding="utf-8", newline="") as copy:
            writer = csv.writer(copy)
            for file in part.files:
                with naming(file.path):
                    for cells in self._data_rows(file, width):
                        writer.writerow(cells)
                        part.tidy_rows += 1
                        if part.tidy_rows <= SAMPLE_ROWS:
                            part.sample.append(cells)
                        if unnamed:
                            part.filled.update(place for place in unnamed if cells[place])
        part.tidy, part.places = _read_csv(part.tag, width, [path], ","), {}
        self._count_samples()

    def _data_rows(self, file: File, width: int) -> Iterator[Sequence[str]]:
        """The last few lines are held back, since only the end tells whether they are data."""

        def cells_at(left_out: set[int], place: int) -> Iterator[str]:
            body = open_delimited(file, self._options).body
            return (cells[place] for number, cells in body if place < len(cells) and number not in left_out)

        def padded(number: int, cells: Sequence[str]) -> Sequence[str]:
            if any(cells[width:]):
                raise ValueError(f"Line {number} has more cells than the first lines. Give the file a header.")
            return cells if len(cells) == width else [*cells, *[""] * width][:width]

        body = open_delimited(file, self._options).body
        first, last = list(islice(body, 1)), deque(islice(body, LONGEST_FOOTER), LONGEST_FOOTER)
        if any(re.fullmatch(TOTAL, cell) for _, cells in first for cell in cells):
            last.extend(body)
            surplus = totals_and_notes([*first, *last], width, cells_at)
            yield from (padded(*line) for line in open_delimited(file, self._options).body if line[0] not in surplus)
            return
        yield from (padded(*line) for line in first)
        for line in body:
            yield padded(*last.popleft())
            last.append(line)
        surplus = totals_and_notes([*first, *last], width, cells_at)
        yield from (padded(*line) for line in last if line[0] not in surplus)

    # The types

    def _judge(self) -> None:
        counts = dict(self._counts)
        for name, (_, cells) in self._surveys.items():
            counts[name] = Counter(dict.fromkeys(self._counts[name], 0))
            for cell, times in cells.items():
                counts[name][cell.strip()] += times
        with naming(self._name):
            self._columns = judge(counts, self._options, self._usual_decimal)

    def _is_unsure(self, name: str) -> bool:
        column = self._columns[name]
        if name in self._surveys or name in self._options.text:
            return bool(column.fault)
        return column.type == "text" and (bool(column.fault) or may_be_typed(name, self._counts[name]))

    def _survey(self, names: list[str]) -> None:
        """Finds the distinct cells that the engine cannot convert. Of the others, it takes two of each shape."""
        import duckdb

        while True:
            tests = {name: self._test(name) for name in names}
            try:
                self._engine.run(f"CREATE OR REPLACE TABLE survey AS {self._survey_query(tests)}")
                break
            except duckdb.Error as error:
                if not self._tidy_after(error):
                    raise
        for name, test in tests.items():
            if name in self._crowded and self._surveys[name][0] == test:
                raise ValueError(
                    f"{self._name}: Column {name!r} has too many spellings of a {self._columns[name].type} for a file"
                    f" of this size. Pass text={[*self._options.text, name]}, and convert it in the query."
                )
            found = self._engine.run(
                "SELECT low, high, times FROM survey WHERE place = ? ORDER BY is_usual DESC, times DESC, low LIMIT ?",
                [self.columns.index(name), _MOST_SPELLINGS],
            ).fetchall()
            cells = {high or "": 0 for _, high, _ in found} | {low or "": times for low, _, times in found}
            self._surveys[name] = test, cells
            self._crowded |= {name} if len(found) == _MOST_SPELLINGS else set()
        self._judge()
        for name in names:
            if fault := self._columns[name].fault:
                with naming(self._name):
                    raise refusal(name, self._line_of(name, fault.cell), fault, self._options)

    def _test(self, name: str) -> str:
        column = self._columns[name]
        if column.type == "text":
            return f"regexp_full_match(cell, {literal(_PLAIN_VALUE)}){self._unless_missing('cell')}"
        return f"{self._converted(column, 'cell')} IS NOT NULL"

    def _survey_query(self, tests: dict[str, str]) -> str:
        places = [self.columns.index(name) for name in tests]
        cases = " ".join(f"WHEN {place} THEN {test}" for place, test in zip(places, tests.values(), strict=True))
        cells = f"SELECT unnest({places}) AS place, unnest([{', '.join(f'c{one}' for one in places)}]) AS cell"
        return f"""
            SELECT place, is_usual, min(cell) AS low, max(cell) AS high, count(*) AS times
            FROM (SELECT *, CASE place {cases} END AS is_usual FROM ({cells} FROM ({self._cells()})))
            GROUP BY place, is_usual, CASE WHEN is_usual THEN translate(cell, '012345678', '999999999') ELSE cell END"""

    def _line_of(self, name: str, cell: str) -> str:
        parts = [part for part in self._parts.values() if name in part.places]
        files = [(file, part.places[name]) for part in parts for file in part.files]
        return next(
            f"{number} of {file.path}" if len(files) > 1 else str(number)
            for file, place in files
            for number, cells in open_delimited(file, self._options).body
            if cell in cells[place : place + 1]
        )

    def _typed(self, name: str, cell: str) -> str:
        column, stop = self._columns[name], f"error('<{self._tag} column {self.columns.index(name)}>')"
        if self._is_unsure(name):
            return f"CASE WHEN {cell} IS NOT NULL THEN {stop} END"
        if column.type == "text":
            is_empty = name in self._surveys and not any(column.values.values())
            return "NULL" if is_empty else self._as_text(cell)
        written = self._surveys[name][1] if name in self._surveys else self._counts[name]
        known = [one for one in written if one]
        # An enum is looked up by hash, and unlike a join it keeps the rows in their order.
        kind = f"spellings_{next(self._engine.numbers)}"
        self._engine.run(f"CREATE TYPE {kind} AS ENUM ({', '.join(map(literal, known))})")
        values = self._engine.load([{"all": [column.values[one.strip()] for one in known]}])
        self._engine.run(f"SET VARIABLE {kind} = ({values})")
        code = f"enum_code(try_cast({cell} AS {kind}))"
        other = f"CASE WHEN {code} IS NOT NULL THEN getvariable('{kind}')[{code}::BIGINT + 1]"
        other += f" WHEN {cell} IS NOT NULL THEN {stop} END"
        return f"coalesce({self._converted(column, cell)}, {other})"

    def _as_text(self, cell: str) -> str:
        stripped = f"trim({cell}, {literal(_PADDING)})"
        tidy = f"CASE WHEN {stripped} <> ''{self._unless_missing(stripped)}"
        tidy += f" THEN replace(nfc_normalize({stripped}), chr(160), ' ') END"
        is_tidy = f"regexp_full_match({cell}, '[!-~]([ -~]*[!-~])?'){self._unless_missing(cell)}"
        # DuckDB sees a quote after one space, but not after two.
        is_quoted = f"regexp_matches({cell}, '^  +\"')"
        return f"CASE WHEN {is_tidy} THEN {cell} WHEN {is_quoted} THEN error('<{self._tag} row>') ELSE {tidy} END"

    def _converted(self, column: Column, cell: str) -> str:
        """The value of a cell that is written in the column's usual way, and NULL for any other."""
        if column.type not in ("number", "date"):
            return "NULL"
        value = next(one for one in column.values.values() if one is not None)
        pattern, kind, bare = _number_form(column, value, cell) if column.type == "number" else _date_form(value, cell)
        is_usual = f"regexp_full_match({cell}, {literal(f' *({pattern}) *')}){self._unless_missing(f'trim({cell})')}"
        return f"CASE WHEN {is_usual} THEN try_cast({bare} AS {kind}) END"

    def _unless_missing(self, cell: str) -> str:
        return "".join(f" AND {cell} <> {literal(text)}" for text in self._options.missing)


def _read_csv(tag: str, width: int, paths: list[Path], separator: str, skipped: int = 0, is_gzip: bool = False) -> str:
    """With nothing left for DuckDB's sniffer to guess."""
    columns = ", ".join(f"{tag}_{place}: 'VARCHAR'" for place in range(width))
    return (
        f"read_csv([{', '.join(map(exact_path, paths))}], auto_detect = false, header = false, skip = {skipped},"
        f" delim = {literal(separator)}, quote = '\"', escape = '\"', strict_mode = true, hive_partitioning = false,"
        f" compression = '{'gzip' if is_gzip else 'none'}', buffer_size = {2**23}, columns = {{{columns}}})"
    )


def _number_form(column: Column, value: Any, cell: str) -> tuple[str, str, str]:
    """A pattern for the cells that cannot change the judgement, their type, and their text as DuckDB takes it."""
    kind, whole = "DOUBLE" if isinstance(value, float) else "BIGINT", r"0|[1-9]\d{0,14}"
    mark = column.decimal if kind == "DOUBLE" else None
    amounts = [one for one in map(_AMOUNT.fullmatch, column.values) if one and column.values[one[0]] is not None]
    group = {".": ",", ",": ".", None: ""}[column.decimal]
    marked = next((one for one in amounts if one["before"] or one["after"] or "," in one[0]), None)
    if not marked and not (group == "." and any("." in one[0] for one in amounts)):
        fraction = r"(\.\d+)?([eE][-+]?\d\d?)?" if mark == "." else ""
        return f"-?({whole}){fraction}", kind, cell
    before, after = (re.sub(r"[$]", r"\$", marked[one]) if marked else "" for one in ("before", "after"))
    if not re.fullmatch(r"[\w\s$\\€£¥%]*", before + after):
        before = after = ""
    whole += rf"|[1-9]\d{{0,2}}([{group}]\d{{3}}){{1,4}}" if group else ""
    fraction = rf"([{mark}]\d+)?" if mark else ""
    bare = f"replace(regexp_replace({cell}, '[^-0-9{mark or ''}]', '', 'g'), ',', '.')"
    return f"-?({before})?({whole}){fraction}({after})?", kind, bare


def _date_form(value: Any, cell: str) -> tuple[str, str, str]:
    if not isinstance(value, datetime):
        return _DAY, "DATE", cell
    if value.tzinfo:
        return f"{_DAY}{_CLOCK}{_ZONE}", "TIMESTAMPTZ", cell
    return f"{_DAY}({_CLOCK})?", "TIMESTAMP", cell
