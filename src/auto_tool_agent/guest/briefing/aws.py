"""Describes the AWS reads that were chosen for a request, with samples of their rows and how they fit together."""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from auto_tool_agent.guest.briefing.operations import Operation, roots, stems_of
from auto_tool_agent.guest.briefing.samples import EACH, Field, fields_of, naming_field, sample_of
from auto_tool_agent.guest.briefing.search import Search
from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.intent.services import s3_place
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.aws import places, singular
from auto_tool_agent.tools.aws.errors import code_of, means_not_there
from auto_tool_agent.tools.aws.layout import TOKEN
from auto_tool_agent.tools.aws.reading import Reader
from auto_tool_agent.tools.aws.rows import Rows

_ROWS_TRIED, _KEYS, _MOST_OPERATIONS = 10, 12, 3
_SAMPLE_CHARACTERS = 480
_ENOUGH_ROWS, _PAGES = 50, 10


@functools.lru_cache(maxsize=2)
def search_for(request: str, must_be_named: bool) -> Search:
    return Search(Words.of(request), must_be_named)


def candidate_lines(search: Search, guesses: Sequence[tuple[str, str]] = ()) -> dict[str, str]:
    """For each candidate, its call and the fields of it that the request speaks of."""
    found, lines = search.candidates(guesses), {}
    for one in found:
        feeder = search.feeder_of(one, found)
        feeds = one.fed_by(feeder) if feeder else {}
        arguments = {name: feed.code(f"row[{feed.key!r}]") for name, feed in feeds.items()}
        arguments |= {name: "..." for name in one.needs if name not in arguments}
        notes = [f"for each row of {feeder.method}"] if feeder else []
        notes += [f"has {', '.join(fields)}"] if (fields := search.matched_fields(one)) else []
        lines[one.key] = f"{one.call(arguments)}  # {'; '.join(notes)}" if notes else one.call(arguments)
    return lines


def describe_aws(search: Search, chosen: Sequence[Operation], room: int, with_values: bool = True) -> Iterator[Source]:
    """The listings come first, each followed by the calls that its rows feed."""
    words, room = search.request, min(room // max(len(chosen), 2), _SAMPLE_CHARACTERS)
    sampled: dict[Operation, list[Any]] = {}
    sources: list[Source] = []
    for operation in _in_order(search, chosen)[:_MOST_OPERATIONS]:
        feeder = next((one for one in sampled if operation.is_per_row_of(one)), None)
        if not with_values:
            sources.append(Source("aws", _from_the_model(operation, words)))
        elif given := _given_by_the_request(operation, words):
            sources = [_describe_listing(operation, words, room, given)[0]]
        elif feeder:
            detail = _describe_detail(operation, feeder, sampled[feeder], words, room)
            is_alone = detail.call and len(sources) == 1  # it is about the one row that the request names
            sources = [detail] if is_alone else [*sources, detail]
        elif operation.needs:
            sources.append(Source("aws", _from_the_model(operation, words)))
        else:
            source, rows = _describe_listing(operation, words, room)
            joins = (_join(first, its, operation, rows) for first, its in sampled.items())
            sources.append(replace(source, text="\n".join([source.text, *itertools.islice(filter(None, joins), 1)])))
            sampled[operation] = rows
        sources[-1] = replace(sources[-1], operation=operation.key, fields=search.matched_fields(operation))
    yield from sources


def describe_operation(operation: Operation) -> str:
    """All that a cell needs in order to call it."""

    def kind(shape: Any) -> str:
        return "|".join(shape.enum[:12]) if getattr(shape, "enum", None) else str(shape.type_name)

    inputs = [f"{name}{'*' * (name in operation.needs)}: {kind(shape)}" for name, shape in operation.inputs.items()]
    fields = [f"{'.'.join(path)}: {kind(shape)}" for path, shape in operation.fields.items() if len(path) <= 3]
    leaves = [field for field in fields if not field.endswith(": structure")]
    return "\n".join(
        [
            f"{operation.call()}  # {operation.summary}",
            f"Parameters (* is required): {', '.join(inputs) or 'none'}",
            f"Keys of its rows, in which a list stands for its items: {', '.join(leaves[:80])}",
        ]
    )


def _in_order(search: Search, chosen: Sequence[Operation]) -> list[Operation]:
    """With the listings that feed them, and the request's own subject first."""
    listings = [one for one in chosen if one.is_listing]
    feeders = [search.feeder_of(one, [*listings, *search.subjects]) for one in chosen]
    feeders = [
        feeder for feeder, one in zip(feeders, chosen, strict=True) if not _given_by_the_request(one, search.request)
    ]
    everything = list(dict.fromkeys([*filter(None, feeders), *chosen]))

    def rank(one: Operation) -> tuple[bool, int]:
        is_fed = any(one.is_per_row_of(other) for other in everything if other.is_listing)
        return is_fed, search.subjects.index(one) if one in search.subjects else len(search.subjects)

    return sorted(everything, key=rank)


def _given_by_the_request(operation: Operation, words: Words) -> dict[str, str]:
    given = s3_place(words) if "Bucket" in operation.required else {}
    return {name: value for name, value in given.items() if value and name in operation.inputs}


def _describe_listing(
    listing: Operation, words: Words, room: int, params: Mapping[str, str] = {}
) -> tuple[Source, list[Any]]:
    call = listing.call({name: repr(value) for name, value in params.items()})
    source = Source("aws", _from_the_model(listing, words, call), call=call, variable=_plural(listing))
    source = replace(source, parameters=[name for name in _text_parameters(listing) if name not in params])
    try:
        rows = Reader(places.gateway(), _PAGES, _ENOUGH_ROWS).read(listing.model, dict(params))
    except Exception:
        return replace(source, call=""), []
    if not rows:
        return replace(source, rows=0), []
    count = len(rows) if len(rows) < _ENOUGH_ROWS and not rows.is_cut else None
    sample = sample_of(rows, words, room, listing.noun, is_partial=count is None)
    asked = places.gateway().scope.asked
    where = f" the rows of {', '.join(asked)}," if asked else " rows"
    text = f"{call} returns{where} such as\n{sample.text}"
    kind = "aws-with-rules" if ".is_public(port" in text else "aws"
    return replace(source, kind=kind, text=text, rows=count, names=sample.names), rows


def _text_parameters(listing: Operation) -> list[str]:
    texts = [name for name, shape in listing.inputs.items() if shape.type_name == "string" and not shape.enum]
    return [name for name in texts if not TOKEN.fullmatch(name)]


def _describe_detail(operation: Operation, listing: Operation, rows: list[Any], words: Words, room: int) -> Source:
    """For a row that the request names, the call has that row's values."""
    feeds, naming = operation.fed_by(listing), naming_field(fields_of(rows), set(listing.noun)) if rows else None
    named = [row for row in rows if naming and words.mentions(str(row[naming.path[0]]).rstrip("."))]
    is_one = len(named) == 1
    tried = named if is_one else rows[:: len(rows) // _ROWS_TRIED + 1]
    outcomes = [
        _first_page(operation, {name: [row[one.key]] if one.is_listed else row[one.key] for name, one in feeds.items()})
        for row in tried
    ]
    arguments = {
        name: one.code(repr(named[0][one.key]) if is_one else f"row[{one.key!r}]") for name, one in feeds.items()
    }
    arguments |= {name: _placeholder(operation.inputs[name]) for name in operation.needs if name not in arguments}
    call = "For each row, " * (not is_one) + operation.call(arguments)
    replies = [one for one in outcomes if isinstance(one, Rows)]
    text, kind = _replies(call, operation, replies, words, room), "aws-detail"
    asked_of_it = roots(words.telling) - listing.name_roots - listing.field_roots - operation.name_roots
    if absent := next((one for one in outcomes if isinstance(one, str) and means_not_there(one)), None):
        text, kind = f"{text}\nIt raises {absent} where there is none.", "aws-detail-or-error"
    elif [] in replies and not any(one.is_tags for one in replies) and not asked_of_it & operation.field_roots:
        kind = "aws-detail-or-none"
    return Source("aws" if is_one else kind, text, call=call * is_one)


def _join(first: Operation, first_rows: list[Any], second: Operation, second_rows: list[Any]) -> str:
    """Which field of one listing names the rows of the other: by the samples' values, or else by the keys' names."""
    ours, theirs = _joinable(first_rows), _joinable(second_rows)
    scored = [
        (_overlap(one, other), one, other) for one in ours for other in theirs if one.identifies or other.identifies
    ]
    (shared, prefix), one, other = max(scored, key=lambda found: found[0], default=((0, ""), None, None))
    if shared and one and other:
        left, right = _values(one, _singular(first)), _values(other, _singular(second))
        left = f"{prefix!r} + {left}" if prefix and EACH not in one.path else left
        if EACH in one.path:
            return f"They match where {right} in {left}"
        return f"They match where {left} in {right}" if EACH in other.path else f"They match where {right} == {left}"
    for listing, another in [(first, second), (second, first)]:
        ids = [key for key in listing.layout.members if stems_of(key) == (*listing.noun[-1:], "id")]
        if paths := [path for path in another.fields if path[-1] in ids]:
            keys = "".join(f"[{key!r}]" for key in paths[0])
            return f"They match where {_singular(another)}{keys} == {_singular(listing)}[{ids[0]!r}]"
    return ""


def _values(field: Field, row: str) -> str:
    """Code for its value, or for all of them. Shown `[i]`, a small model takes only the first item of a list."""
    *lists, last = field.code(row).split("[i]")
    loops = "".join(f" for x in {'x' * bool(depth)}{path}" for depth, path in enumerate(lists))
    return f"[x{last}{loops}]" if lists else last


def _joinable(rows: list[Any]) -> list[Field]:
    fields = [one for one in fields_of(rows) if one.path[0] not in ("Account", "AccountName", "Region", "OwnerId")]
    return [one for one in fields if one.values and isinstance(one.values[0], str)]


def _overlap(one: Field, other: Field) -> tuple[float, str]:
    """How many values they share, and what stands before each in the other. An id is better than a name."""
    ours, theirs = set(one.values), set(other.values)
    if shared := ours & theirs:
        return len(shared) + 0.1 * (one.path[-1] == other.path[-1]) + 0.2 * one.path[-1].endswith("Id"), ""
    prefixes = [text.removesuffix(own) for own in ours if len(own) > 3 for text in theirs if text.endswith(f"/{own}")]
    best = max(prefixes, key=prefixes.count, default="")
    return 0.9 * prefixes.count(best) / (1 + best.startswith("arn:")), best  # an ARN's start holds in one region only


def _plural(listing: Operation) -> str:
    return re.sub(r"_v\d$", "", listing.method.partition("_")[2])


def _singular(listing: Operation) -> str:
    return singular(_plural(listing).rpartition("_")[2])


def _replies(call: str, operation: Operation, replies: list[Rows], words: Words, room: int) -> str:
    items = [item for reply in replies for item in reply]
    if not items:
        return _from_the_model(operation, words, call)
    ending = ", or []" if [] in replies else ""
    if any(reply.is_tags for reply in replies):
        names = list(dict.fromkeys(name for reply in replies if reply for name, _ in reply.items()))
        name = next((name for name in names if words.mentions(name)), names[0])
        values = list(dict.fromkeys(repr(reply.get(name)) for reply in replies))
        return f"{call} returns tags{ending}.\ntags.get({name!r}) is {' or '.join(values[:4])}"
    for item in items:
        item.pop("Account"), item.pop("Region"), item.pop("AccountName", None)
    name, plural = ("item", "items") if operation.layout.is_list else ("info", "info")
    return (
        f"{call} returns {plural} such as{ending and ' this' + ending}\n{sample_of(items, words, room, name=name).text}"
    )


def _from_the_model(operation: Operation, words: Words, call: str = "") -> str:
    """Where there is no sample: the keys that the request speaks of, and the first of the others."""
    members = operation.layout.members
    keys = sorted(members, key=lambda key: not (set(stems(key)) - set(operation.noun)) & words.telling)[:_KEYS]
    call = call or operation.call({name: _placeholder(operation.inputs[name]) for name in operation.needs})
    return f"{call} returns rows with the keys {', '.join(map(repr, keys))}"


def _placeholder(shape: Any) -> str:
    if shape.type_name == "structure":
        return "{" + ", ".join(f"{name!r}: ..." for name in shape.required_members) + "}"
    return "|".join(map(repr, getattr(shape, "enum", [])[:4])) or ("[...]" if shape.type_name == "list" else "...")


def _first_page(operation: Operation, params: Mapping[str, Any]) -> Rows | str:
    """Or the code of its error."""
    try:
        return Reader(places.gateway(), most_pages=1).read(operation.model, dict(params))
    except Exception as error:
        return code_of(error)
