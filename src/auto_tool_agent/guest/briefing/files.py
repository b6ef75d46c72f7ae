"""Describes a file, a folder or a web reply, from its profile."""

import contextlib
import itertools
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from auto_tool_agent.guest.briefing.samples import literal, sample_of
from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.guest.profile import ROWS, Profile, profile
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.next_page import next_page
from auto_tool_agent.tools.tables import read_table

_WHOLE_BYTES, _REPLY_BYTES, _FILES = 300_000, 2**22, 2000
_SAMPLE_CHARACTERS, _SECONDS = 600, 10


def describe_file(name: str, words: Words, room: int) -> Source:
    found, quoted = profile(name), json.dumps(name, ensure_ascii=False)
    room = min(room, _SAMPLE_CHARACTERS)
    if found["kind"] == "sqlite":
        return _database(quoted, found, words, room)
    if any(table["rows"] for table in found.get("tables", {}).values()):
        return _tables(name, found, words, room, is_small=Path(name).stat().st_size < _WHOLE_BYTES)
    match found["kind"]:
        case "json":
            return Source("json", f"json.load(open({quoted})) returns\n{_value(found['value'], room)}")
        case "text":
            return _lines(quoted, found["lines"], room)
        case "folder":
            return _folder(name, words, room)
        case "table":
            return Source("table", f"read_table({quoted}) returns no rows", 0)
    return Source("other", f"{quoted} is a binary file" if found["kind"] == "binary" else f"{quoted} cannot be read")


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
        return replace(_tables(url, found, words, room, is_small=False), rows=count)
    if found["kind"] != "json":
        return Source("web", f"requests.get({quoted}).text starts\n{clip(chr(10).join(found.get('lines', [])), room)}")
    more = f"\nThat is one page: {following.remedy}." if following else ""
    return Source("web", f"reply = requests.get({quoted}).json() is\n{_value(found['value'], room)}{more}")


def _tables(name: str, found: Profile, words: Words, room: int, is_small: bool) -> Source:
    tables = {sheet: table["rows"] for sheet, table in found["tables"].items() if table["rows"]}
    sheets = sorted(tables, key=lambda sheet: not words.mentions(sheet))[:3]
    texts, names, count = [], [], None
    for sheet in sheets:
        rows, problem = tables[sheet], ""
        try:
            rows = read_table(name, sheet or None) if is_small else rows
            count = len(rows) if is_small and len(sheets) == 1 else None
        except ValueError as error:
            problem = f"\nIt raises: {error}"
        sample = sample_of(rows, words, room // len(sheets), whole=True, is_partial=not is_small and len(rows) >= ROWS)
        arguments = json.dumps([name, sheet] if len(found["tables"]) > 1 else [name], ensure_ascii=False)[1:-1]
        texts.append(f"read_table({arguments}) returns rows such as\n{sample.text}{problem}")
        names += sample.names
    call = f"read_table({arguments})" if len(sheets) == 1 and not problem else ""
    variable = re.sub(r"\W", "_", f"{Path(name).stem}_rows").lstrip("0123456789")
    return Source("table", "\n".join(texts), count, names, call, variable)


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


def _lines(quoted: str, lines: list[str], room: int) -> Source:
    """Lines of different forms come first. Where they are columns, the first one's are numbered."""
    forms = {re.sub(r"\d+", "0", re.sub(r"[a-z]+", "a", line)): line for line in reversed(lines)}
    shown = sorted(
        sorted(set(lines), key=lambda line: (line not in forms.values(), lines.index(line)))[:4], key=lines.index
    )
    text = f"open({quoted}) has lines such as\n{clip(chr(10).join(map(repr, shown)), room * 2 // 3)}"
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
