"""Makes the first made-up data from a real call. Nothing else in the package sees the user's data."""

import contextlib
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from auto_tool_agent.guest.made_tests.code import Code
from auto_tool_agent.guest.made_tests.data import AS_JSON, Data, NoTests, Source, address_of, leaves, slots, words_in
from auto_tool_agent.guest.made_tests.disguise import Disguise
from auto_tool_agent.guest.made_tests.documents import MOST_ROWS, read_document
from auto_tool_agent.guest.made_tests.replies import AwsReplies, Reply, other_sources, own_words_of_aws, web_sources
from auto_tool_agent.guest.made_tests.values import meaning

_FEWEST_ROWS, _MOST_VARIED, _MOST_JOINED = 3, 6, 4
_MOST_OPENED, _MOST_LISTED, _MOST_CHOICES = 12, 60, 60
_FIELD_NAME = re.compile(r"[^\W\d][\w:$ -]{0,40}")
_ABOUT_PAGES = re.compile(
    r"next|prev|page|total|count|more|cursor|offset|limit|link|meta|^(self|first|last|href)$", re.I
)


def made_up(
    arguments: Mapping[str, Any],
    paths: Mapping[str, bool],
    replies: Sequence[Reply],
    scope: Mapping[str, Any],
    code: Code,
    request: str,
) -> Data:
    """`paths` are those that were read, each with whether it was listed as a folder."""
    of_aws = [reply for reply in replies if reply["function"] == "aws"]
    aws = AwsReplies(of_aws, scope, code)
    others = [
        {"kind": "arguments", "content": _as_data(arguments)},
        *_files(paths, code),
        *web_sources([reply for reply in replies if reply["function"] == "http"], code),
        *other_sources(replies),
    ]
    data = [*others, *aws.sources]
    for source in data:
        source |= {key: _opened(source[key]) for key in ("content", "params") if key in source}
    known = f"{code.text}\n{request}"
    data = _Choice(data, code, words_in(known) | words_in(list(aws.own_words))).few()
    data_keys = aws.data_keys | {key for one in data if "call" not in one or "format" in one for key in _data_keys(one)}
    own_words = aws.own_words | set(own_words_of_aws([one for one in data if one["kind"] == "aws"]))
    disguise = Disguise(known, own_words, data_keys, [[one.get("content"), one.get("params")] for one in data])
    return [_disguised(source, disguise) for source in data]


def _as_data(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_data(item) for key, item in islice(value.items(), MOST_ROWS)}
    if isinstance(value, Sequence | set | frozenset) and not isinstance(value, str | bytes):
        return [_as_data(item) for item in islice(value, MOST_ROWS)]
    if isinstance(value, PurePath):
        return {"as Path": str(value)}
    return str(value) if isinstance(value, str) else value


def _files(paths: Mapping[str, bool], code: Code) -> Iterator[Source]:
    """A file that was only listed has a name and a size."""
    opened = [path for path, is_folder in paths.items() if not is_folder and Path(path).is_file()]
    found = {os.path.realpath(path): path for path in reversed(opened)}
    for path in [path for path in opened if path in found.values() or path in code.text][:_MOST_OPENED]:
        try:
            yield {"kind": "file", "path": os.path.normpath(path), **read_document(Path(path), code.text)}
        except (OSError, ValueError):
            raise NoTests(f"It reads a {Path(path).suffix[:6] or 'plain'} file that cannot be made up.") from None
    folders = [path for path, is_folder in paths.items() if is_folder and Path(path).is_dir()]
    for folder in folders[:_MOST_OPENED]:
        yield {"kind": "folder", "path": os.path.normpath(folder)}
        for file in sorted(islice(Path(folder).iterdir(), _MOST_LISTED)):
            if file.is_file() and found.setdefault(os.path.realpath(file), "") == "":
                found[os.path.realpath(file)] = str(file)
                yield {"kind": "file", "path": str(file), "format": "binary", "content": {"size": file.stat().st_size}}


def _opened(value: Any) -> Any:
    """With the JSON in its texts parsed, and no list longer than can be chosen from."""
    if isinstance(value, dict):
        return {key: _opened(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_opened(item) for item in [*value[: MOST_ROWS - 1], *value[MOST_ROWS - 1 :][-1:]]]
    if isinstance(value, str) and value[:1] in ("{", "["):
        with contextlib.suppress(ValueError):
            return {AS_JSON: _opened(json.loads(value))}
    return value


def _data_keys(source: Source) -> Iterator[str]:
    """A key names a field if it looks like one, and its dict is a row or holds values of several kinds."""
    content = source.get("content")
    parts = [(holder[key], isinstance(holder, list)) for holder, key, _ in slots(content)]
    if "columns" not in source and source["kind"] != "arguments" and source.get("format") != "binary":
        parts.append((content, False))
    dicts = [(part, is_row) for part, is_row in parts if isinstance(part, dict) and not {AS_JSON, "as Path"} & {*part}]
    fields = {key for part, is_row in dicts if is_row for key in part}
    for part, is_row in dicts:
        kinds = {type(item) for item in part.values()}
        is_a_map = not is_row and len(kinds) == 1 and (len(part) > 1 or kinds.isdisjoint({list, dict}))
        for key in part if not (is_row and "columns" in source) else ():
            if not _FIELD_NAME.fullmatch(str(key)) or (is_a_map and key not in fields and not _ABOUT_PAGES.search(key)):
                yield key


def _disguised(source: Source, disguise: Disguise) -> Source:
    changes: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(("params", "content", "above", "places", "accounts"), disguise.value),
        **dict.fromkeys(("path", "profile"), disguise.text),
        **dict.fromkeys(("url", "location"), disguise.address),
        **({"content": disguise.markup} if source.get("format") == "markup" else {}),
    }
    return {key: changes[key](value) if key in changes else value for key, value in source.items()}


class _Choice:
    """Cuts every list down to a few rows: those that differ in what the code reads, and those that they join."""

    def __init__(self, data: Data, code: Code, known: set[str]) -> None:
        self._data, self._code, self._known = data, code, known

    def few(self) -> Data:
        alike = defaultdict[object, Data](list)
        for source in self._data:
            alike[_group_of(source)].append(source)
        groups = [group for group in alike.values() if len(group) > _FEWEST_ROWS]
        tables = [one for source in self._data for one in _outer_collections(source.get("content"))]
        tables = [one for one in tables if len(one) > _FEWEST_ROWS]
        lists = [*groups, *(list(one.values()) if isinstance(one, dict) else one for one in tables)]
        chosen = [self._varied(rows) for rows in lists]
        self._join(lists, chosen, len(groups))
        for table, places in zip(tables, chosen[len(groups) :], strict=True):
            _cut(table, places)
        left_out = {id(one) for group in groups for one in group}
        left_out -= {id(group[place]) for group, places in zip(groups, chosen, strict=False) for place in places}
        data = [source for source in self._data if id(source) not in left_out]
        for source in data:
            self._trim_inner(source.get("content"), is_inner=False)
        return data

    def _trim_inner(self, value: Any, is_inner: bool) -> None:
        if isinstance(value, list) and is_inner and len(value) > _MOST_VARIED:
            value[:] = [value[place] for place in sorted(self._varied(value))]
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            self._trim_inner(item, is_inner or isinstance(value, list))

    def _varied(self, rows: Sequence[Any]) -> set[int]:
        places = list(dict.fromkeys([*range(min(len(rows), _MOST_CHOICES)), len(rows) - 1]))
        traits, seen, chosen = {place: self._traits(rows[place]) for place in places}, set[object](), set[int]()
        while traits and len(chosen) < _MOST_VARIED:
            best = max(traits, key=lambda place: len(traits[place] - seen))
            if len(chosen) >= _FEWEST_ROWS and traits[best] <= seen:
                break
            seen |= traits.pop(best)
            chosen.add(best)
        return chosen

    def _traits(self, row: Any) -> set[object]:
        found = set[object]()
        for holder, key, field in slots([row]):
            value = holder[key]
            if self._code.mentions(field) or field in ("", "error", "status", "path"):
                is_plain = isinstance(value, str | int) and not isinstance(value, bool)
                known = frozenset(words_in(value) & self._known) if is_plain else None
                form = re.sub(r"\w+", "w", value)[:6] if isinstance(value, str) and field else None
                found |= {(field, type(meaning(value)), bool(value)), (field, known), (field, form)}
        return found

    def _join(self, lists: Sequence[Sequence[Any]], chosen: Sequence[set[int]], groups: int) -> None:
        """Adds the rows that chosen calls were made for, then those that rows name, and then the calls for those."""
        names = [[self._names(address_of(row) if n < groups else row) for row in rows] for n, rows in enumerate(lists)]
        order = [*range(groups, len(lists))] * 2 + [*range(groups)]
        for own in order if len(lists) > 1 else ():
            wanted = {name for n, places in enumerate(chosen) if n != own for one in places for name in names[n][one]}
            counts = Counter(name for row in names[own] for name in row)
            wanted -= {name for place in chosen[own] for name in names[own][place]}
            for place, row in enumerate(names[own]):
                is_joined = any(counts[name] <= max(len(names[own]) // 3, 1) for name in row & wanted)
                if is_joined and (own < groups or len(chosen[own]) < _FEWEST_ROWS + _MOST_JOINED):
                    chosen[own].add(place)
                    wanted -= row

    def _names(self, row: Any) -> set[str]:
        texts = {str(one) for one in leaves(row) if type(one) in (str, int)}
        return {part for text in texts for part in (text, re.split("[/:=]", text)[-1])} - self._known - {""}


def _group_of(source: Source) -> object:
    """Sources of one group differ only in what they were asked about, as the calls for each row do."""
    match source:
        case {"kind": "web", "content": content}:
            return source["method"], source["url"].count("/"), frozenset(content if isinstance(content, dict) else ())
        case {"kind": "file", "format": "binary"}:
            return Path(source["path"]).parent
        case {"kind": "database"}:
            return repr(source["columns"])
        case {"kind": "aws", "call": call, "params": params}:  # one operation may both list and describe
            return call, source.get("region"), frozenset(params)
        case {"call": call}:
            return call, source.get("region")
    return id(source)


def _cut(table: list[Any] | dict[Any, Any], places: set[int]) -> None:
    if isinstance(table, list):
        table[:] = _with_repeats([table[place] for place in sorted(places)], table)
    else:
        for key in [key for place, key in enumerate(table) if place not in places]:
            del table[key]


def _outer_collections(value: Any) -> Iterator[Any]:
    """The outermost lists, and dicts that are too long to be a record."""
    if isinstance(value, list) or (
        isinstance(value, dict) and len(value) > 40 and len({*map(type, value.values())}) == 1
    ):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from _outer_collections(item)


def _with_repeats(chosen: list[Any], rows: Sequence[Any]) -> list[Any]:
    """A column whose values repeat must do so here too, or they would be taken for ids, and no group would grow."""
    if not all(isinstance(row, dict) for row in rows):
        return chosen
    for key in chosen[0]:
        few, every = ([row[key] for row in some if isinstance(row.get(key), str)] for some in (chosen, rows))
        if len(set(few)) == len(few) and len(set(every)) <= len(every) / 2:
            chosen += [row for row in rows if row.get(key) in few and all(row is not one for one in chosen)][:1]
    return chosen
