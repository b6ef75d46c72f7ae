"""Describes a file, a folder or a web reply, from its profile."""

import ast
import contextlib
import glob
import itertools
import json
import os
import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from auto_tool_agent.guest.briefing.samples import literal, sample_of
from auto_tool_agent.guest.briefing.schemas import schema_of
from auto_tool_agent.guest.briefing.source import Schema, Source
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.guest.profile import ROWS, Profile, profile
from auto_tool_agent.intent.paths import patterns_of_one_table, without_s3_addresses
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.next_page import next_page
from auto_tool_agent.tools.tables import peek_tables, read_table

_WHOLE_BYTES, _REPLY_BYTES, _FILES = 300_000, 2**22, 2000
_SAMPLE_CHARACTERS, _SECONDS, _LEAST_LINES = 600, 10, 5
_MOST_COLUMNS, _MOST_MARKS, _OBJECTS, _OBJECT_BYTES = 30, 3, 1000, 2**25
_BYTES_FOR_PYTHON = 10_000_000
"""As dicts, rows take ten to twenty times their size as text, and code makes copies."""
_READ_FROM_THE_END = (".parquet", ".zip", ".xlsx")
_COMPRESSED, _COMPRESSION = (".gz", ".bz2", ".xz", *_READ_FROM_THE_END), 8
_A_DOUBTFUL_COMMA = re.compile(r"'([^'.]*\d,\d{3}[^'.]*)' may be (-?\d+) or")
_OF_A_TABLE = re.compile(r"(?<!manifest)\.(csv|tsv|jsonl?|ndjson|parquet|xlsx|log)(\.gz|\.zip)?$", re.I)


def describe_file(name: str, words: Words, room: int) -> Source:
    """`name` may be one of the patterns that `with_patterns` gives."""
    files = _matches(name) or [name]
    found, quoted = profile(files[0]), json.dumps(name, ensure_ascii=False)
    room = min(room, _SAMPLE_CHARACTERS)
    if found["kind"] == "sqlite":
        return _database(quoted, found, words, room)
    tables = found.get("tables", {})
    if any(table["rows"] for table in tables.values()):
        is_wide = any(len(table["columns"]) > _MOST_COLUMNS for table in tables.values())
        size = sum(_plain_size(file, Path(file).stat().st_size) for file in files)
        return _tables(name, _peeked(files[0]) if is_wide else tables, words, room, size)
    opening = f'{packing}.open({quoted}, "rt")' if (packing := found.get("packing")) else f"open({quoted})"
    match found["kind"]:
        case "json":
            return Source("json", f"json.load({opening}) returns\n{_value(found['value'], room)}")
        case "text":
            return _lines(opening, found["lines"], room)
        case "folder":
            return _folder(name, words, room)
        case "table":
            return Source("table", f"read_table({quoted}) returns no rows", 0)
    return Source("other", f"{quoted} is a binary file" if found["kind"] == "binary" else f"{quoted} cannot be read")


def schema_of_file(name: str, words: Words) -> Schema | None:
    """Of a table that Python can hold. It is read whole, since a value that the request names may be in any row."""
    first = (_matches(name) or [name])[0]
    if _plain_size(first, Path(first).stat().st_size) > _BYTES_FOR_PYTHON:
        return None
    found = profile(first)
    tables = _peeked(first) if _is_delimited(found.get("lines", [])) else found["tables"]
    sheet = _sheet_for({sheet: table["columns"] for sheet, table in tables.items() if table["rows"]}, words)
    assumption = ""
    try:
        rows, keywords = _read_with_marks(name, sheet)
    except ValueError as error:
        if not (doubt := _A_DOUBTFUL_COMMA.search(str(error))):
            raise
        rows, keywords = _read_with_marks(name, sheet, decimal=".")
        assumption = (
            f"In {name}, {doubt[1]} was read as {doubt[2]}. If its comma is a decimal one, the answer is wrong."
        )
    filled = [row for row in rows if any(cell is not None for cell in row.values()) or len(row) == 1]
    table = {column: [row.get(column) for row in filled] for column in _narrowed(rows, words)[0]}
    arguments = f", {json.dumps(sheet, ensure_ascii=False)}" * (len(tables) > 1) + keywords
    schema = schema_of(Path(name).name.partition(".")[0], table, words)
    return schema and replace(
        schema, path=name, arguments=arguments, assumption=assumption, has_empty_rows=filled != rows
    )


def with_patterns(paths: list[str], request: str) -> list[str]:
    """Puts a pattern that the request gives in place of its matches, where those are the parts of one table."""
    for pattern in patterns_of_one_table(request):
        files = _matches(pattern)
        ends = [profile(file).get("tables", {}) for file in {*files[:2], *files[-1:]}]
        columns = [{column for table in tables.values() for column in table["columns"]} for tables in ends]
        if columns and 2 * len(set.intersection(*columns)) > len(set.union(*columns)):
            matched = {Path(file).resolve() for file in files}
            paths = list(dict.fromkeys(pattern if Path(one).resolve() in matched else one for one in paths))
    return paths


def describe_objects(address: str, words: Words, room: int) -> Source | None:
    """A table in S3, by the start of its first object. None if the request may be about the objects themselves."""
    from auto_tool_agent.tools.tables.s3 import each_object_at

    objects = list(itertools.islice(each_object_at(address), _OBJECTS))
    first = next((one for one in objects if _OF_A_TABLE.search(one.key)), None)
    if not first:
        return None
    is_whole = first.size <= _OBJECT_BYTES
    if not is_whole and first.key.lower().endswith(_READ_FROM_THE_END):
        return Source("table-too-large", f"""sql("DESCRIBE FROM '{address}'") gives the columns of that large table""")
    with tempfile.TemporaryDirectory() as folder:
        copy = first.copy_to(Path(folder), None if is_whole else _REPLY_BYTES)
        tables = _peeked(copy if is_whole else _whole_lines(copy))
    columns = {stem for table in tables.values() for column in table["columns"] for stem in stems(column)}
    if not (_OF_A_TABLE.search(address) or columns & Words.of(without_s3_addresses(words.text)).telling):
        return None
    size = sum(_plain_size(one.key, one.size) for one in objects)
    return _tables(address, tables, words, min(room, _SAMPLE_CHARACTERS), size)


def describe_url(url: str, words: Words, room: int) -> Source:
    import requests

    from auto_tool_agent.tools.tables.web import ending_of

    room, quoted = min(room, _SAMPLE_CHARACTERS), json.dumps(url)
    with requests.get(url, timeout=_SECONDS, stream=True) as response, tempfile.TemporaryDirectory() as folder:
        response.raise_for_status()
        (copy := Path(folder, f"reply{ending_of(response)}")).write_bytes(next(response.iter_content(_REPLY_BYTES)))
        found = profile(str(copy))
    following, tables = next_page(found.get("value"), response.headers), found.get("tables", {})
    if len(tables) == 1 and (rows := next(iter(tables.values()))["rows"]) and (not following or following.is_link):
        count = len(rows) if not following and len(rows) < ROWS else None
        return replace(_tables(url, tables, words, room), rows=count)
    if found["kind"] != "json":
        return Source("web", f"requests.get({quoted}).text starts\n{clip(chr(10).join(found.get('lines', [])), room)}")
    more = f"\nThat is one page: {following.remedy}." if following else ""
    return Source("web", f"reply = requests.get({quoted}).json() is\n{_value(found['value'], room)}{more}")


def _tables(name: str, tables: dict[str, Any], words: Words, room: int, size: float | None = None) -> Source:
    """`size` is that of the whole as plain text, if it is known. Only a small table is read to its end."""
    sheets = sorted((one for one in tables if tables[one]["rows"]), key=lambda sheet: not words.mentions(sheet))[:3]
    is_small = size is not None and size < _WHOLE_BYTES and "://" not in name
    texts, names, count = [], [], None
    for sheet in sheets:
        rows, after, keywords = tables[sheet]["rows"], "", ""
        try:
            rows, keywords = _read_with_marks(name, sheet) if is_small else (rows, "")
            count = len(rows) if is_small and len(sheets) == 1 else None
        except ValueError as error:
            after = f"\nIt raises: {error}"
        is_partial = not is_small and len(rows) >= ROWS
        sample = sample_of(_narrowed(rows, words), words, room // len(sheets), whole=True, is_partial=is_partial)
        sample = replace(sample, notes=[]) if after else sample  # they would be about rows that cannot be had
        width = len(tables[sheet]["columns"])
        such_as = "returns rows " + f"of {width} columns, " * (width > _MOST_COLUMNS) + "such as"
        if size and size > _BYTES_FOR_PYTHON and len(tables) == 1:
            query = json.dumps("SELECT * FROM '{}' LIMIT 9".format(name.replace("'", "''")), ensure_ascii=False)
            text = f"{name} is too large for Python's memory. sql({query}) {such_as}\n{sample.text_for_sql}"
            return Source("table-too-large", text, names=sample.names)
        call = _call(name, sheet * (len(tables) > 1), keywords)
        texts.append(f"{call} {such_as}\n{sample.text}{after}")
        names += sample.names
    if len(sheets) != 1 or after:
        return Source("table", "\n".join(texts), count, names)
    variable = re.sub(r"\W", "_", f"{Path(name).stem}_rows").lstrip("0123456789")
    source = Source("table", texts[0], count, names, call, variable, keywords=keywords)
    return replace(source, statements=sample.statements, order=sample.order, singled_out=sample.singled_out)


def _is_delimited(lines: Sequence[str]) -> bool:
    """Whatever its name ends in. Commas show nothing, since prose has them too."""
    counts = ({line.count(separator) for line in lines[len(lines) // 3 :]} for separator in "|\t")
    return len(lines) > _LEAST_LINES and any(len(found) == 1 and 0 not in found for found in counts)


def _sheet_for(columns: Mapping[str, Sequence[str]], words: Words) -> str:
    """The one that the request names, or else speaks of the columns of. It raises if that leaves several."""
    tables = [sheet for sheet in columns if len(columns[sheet]) > 1] or list(columns)
    spoken_of = [sheet for sheet in tables if words.telling.intersection(stems(" ".join(columns[sheet])))]
    (sheet,) = [*filter(words.mentions, tables)] or spoken_of or tables
    return sheet


def _call(name: str, sheet: str, keywords: str) -> str:
    return f"read_table({json.dumps([name, sheet] if sheet else [name], ensure_ascii=False)[1:-1]}{keywords})"


def _read_with_marks(name: str, sheet: str, decimal: str | None = None) -> tuple[list[dict[str, Any]], str]:
    """The rows, and the keywords that read them. A word such as "tbc" among figures is offered as a mark for none."""
    marks: list[str] = []
    while True:
        try:
            rows = read_table(name, sheet or None, missing=marks, decimal=decimal)
            return rows, f", decimal={decimal!r}" * bool(decimal) + f", missing={marks}" * bool(marks)
        except ValueError as error:
            remedy = re.search(r"as None with missing=(\[[^1-9]+?\])\. To keep", str(error))
            if not remedy or len(marks) == _MOST_MARKS or (more := ast.literal_eval(remedy[1])) == marks:
                raise
            marks = more


def _narrowed(rows: Sequence[dict[str, Any]], words: Words) -> Sequence[dict[str, Any]]:
    """Of a wide table, the columns whose names or values the request speaks of, and then the first that are filled."""
    if not rows or len(rows[0]) <= _MOST_COLUMNS:
        return rows
    rows, asked = rows[: ROWS * 4], words.telling
    own = {column: set(stems(column)) for column in rows[0]}
    spread = Counter(stem for found in own.values() for stem in found)

    def rank(column: str) -> tuple[float, bool]:
        values = [row[column] for row in rows[:ROWS] if row[column] is not None]
        by_value = any(map(words.mentions, {value for value in values if isinstance(value, str)}))
        return -sum(1 / spread[stem] for stem in own[column] & asked) - by_value, not values

    kept = set(sorted(own, key=rank)[:_MOST_COLUMNS])
    return [{column: cell for column, cell in row.items() if column in kept} for row in rows]


def _peeked(path: str | Path) -> dict[str, Any]:
    """A profile's rows are cut short, and the column that is asked for may be the last of hundreds."""
    return {sheet: {"columns": one.columns, "rows": one.rows} for sheet, one in peek_tables(path, ROWS).items()}


def _plain_size(name: str, size: int) -> float:
    return size * (_COMPRESSION if name.lower().endswith(_COMPRESSED) else 1)


def _matches(name: str) -> list[str]:
    return sorted(glob.glob(os.path.expanduser(name), recursive=True)) if "*" in name else []  # noqa: PTH111, PTH207


def _whole_lines(start: Path) -> Path:
    """Makes a file that can be read from the first bytes of one."""
    data = start.read_bytes()
    if start.suffix.lower() == ".gz":
        data, start = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(data, _REPLY_BYTES), start.with_suffix("")
    start.write_bytes(data[: data.rfind(b"\n") + 1])
    return start


def _database(quoted: str, found: Profile, words: Words, room: int) -> Source:
    tables = sorted(found["tables"].items(), key=lambda pair: not words.mentions(pair[0]))
    lines = [
        f"{name}({', '.join(table['columns'])})"
        + "".join(f" such as ({', '.join(map(literal, row.values()))})" for row in table["rows"][:1] if place < 4)
        for place, (name, table) in enumerate(tables)
    ]
    text = clip("\n".join([*lines, *itertools.islice(_joins(dict(tables)), 3)]), room)
    return Source("sqlite", f"sqlite3.connect({quoted}) has the tables\n{text}")


def _joins(tables: dict[str, Any]) -> Iterator[str]:
    """By the columns' names, since many databases declare no foreign keys."""
    for (name, table), (other, parent) in itertools.permutations(tables.items(), 2):
        for column in table["columns"]:
            key = next((key for key in ("id", column) if key in parent["columns"]), None)
            if key and stems(column) == [*stems(other), "id"]:
                yield f"JOIN {other} ON {name}.{column} = {other}.{key}"


def _lines(opening: str, lines: list[str], room: int) -> Source:
    """Lines of different forms come first. Where they are columns, the first one's are numbered."""
    forms = {re.sub(r"\d+", "0", re.sub(r"[a-z]+", "a", line)): line for line in reversed(lines)}
    shown = sorted(
        sorted(set(lines), key=lambda line: (line not in forms.values(), lines.index(line)))[:4], key=lines.index
    )
    text = f"{opening} has lines such as\n{clip(chr(10).join(map(repr, shown)), room * 2 // 3)}"
    separators = [
        found for found in re.findall(r"[=:;,|\t]+", "".join(shown[:1])) if all(found in one for one in shown)
    ]
    has_words = min((len(line.split()) for line in shown), default=0) >= 3
    if separator := None if has_words else next(iter(separators), ""):
        text += f"\nline.strip().split({separator!r}) gives {_numbered(shown[0].split(separator), room // 2)}"
    elif has_words:
        text += f"\nline.split() gives {_numbered(shown[0].split(), room // 2)}"
    return Source("text", text)


def _numbered(parts: list[str], room: int) -> str:
    return clip(", ".join(f"[{place}] {part!r}" for place, part in enumerate(parts[:12])), room)


def _folder(name: str, words: Words, room: int) -> Source:
    files = list(itertools.islice(_files_in(name), _FILES))
    endings = Counter(Path(file).suffix for file in files)
    shown = list({(Path(file).suffix, file.count("/")): file for file in sorted(files, reverse=True)}.values())[-4:]
    text = f'Path({json.dumps(name, ensure_ascii=False)}).rglob("*") gives paths such as {literal(shown[:2])[1:-1]}'
    text += "".join(f", {literal(file)}" for file in shown[2:]) if files else "none: the folder is empty"
    with contextlib.suppress(Exception):
        if len(endings) == 1 and not words.is_about_size:
            text += f"\n{describe_file(min(files), words, room // 2).text}"
    return Source("folder", text)


def _files_in(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (f"{parent.rstrip('/')}/{file}" for file in files)


def _value(value: Any, room: int) -> str:
    return clip(literal(value), room)
