"""Picks the AWS reads that fit a request from botocore's models, and describes them with samples of their rows."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from auto_tool_agent.guest.briefing.samples import choices_in, fields_of, naming_field, sample_of
from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.intent.services import (
    EVERYDAY,
    asks_for_a_listing,
    in_api_words,
    may_mean_resources,
    points_at_resources,
    services_named,
)
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.aws import places
from auto_tool_agent.tools.aws.layout import Layout, layouts_of, noun_of, paginators, service_model
from auto_tool_agent.tools.aws.reading import Reader
from auto_tool_agent.tools.aws.rows import Rows

_LISTINGS, _DETAILS_TRIED, _ROWS_TRIED, _KEYS = 2, 3, 10, 12
_SAMPLE_CHARACTERS = 480
_ENOUGH_ROWS, _PAGES = 50, 10
_READS = re.compile(r"List|Describe|Get")
_ALSO_FIELDS = set(stems("key tag version alias"))  # "the keys of the objects" are none of KMS
_IDENTIFIER_ENDINGS = ("Name", "Id", "Identifier", "Arn", "ARN", "Url")


@dataclass(frozen=True)
class Operation:
    service: str
    model: Any

    @property
    def method(self) -> str:
        from botocore import xform_name

        return str(xform_name(self.model.name))

    @cached_property
    def noun(self) -> list[str]:
        return stems(noun_of(self.model.name))

    @cached_property
    def layout(self) -> Layout | None:
        return next(iter(layouts_of(self.model)), None)

    @property
    def inputs(self) -> Mapping[str, Any]:
        return getattr(self.model.input_shape, "members", {})

    @property
    def required(self) -> list[str]:
        return list(getattr(self.model.input_shape, "required_members", []))

    @property
    def is_listing(self) -> bool:
        is_of_several = noun_of(self.model.name).endswith("s") or self.model.name.startswith("List")
        return is_of_several and not self.required and self.layout is not None and self.layout.is_list

    @property
    def version(self) -> int:
        return int(found[1]) if (found := re.search(r"V(\d)$", self.model.name)) else 1

    def call(self, arguments: Mapping[str, str] = {}) -> str:
        given = "".join(f", {name}={value}" for name, value in arguments.items())
        return f'read_aws("{self.service}", "{self.method}"{given})'


def describe_aws(request: Words, room: int, must_be_named: bool) -> Iterator[Source]:
    words = in_api_words(request)
    services, room = services_named(words), min(room // 2, _SAMPLE_CHARACTERS)
    listings = listings_for(words, must_be_named)[: _LISTINGS + 1]
    unexplained = words.telling - set(stems(" ".join(["value", *services, *(one.service for one in listings)])))
    shown = 0
    for listing in listings:
        if shown == _LISTINGS or (shown and not set(listing.noun) & unexplained):
            return
        if described := _describe_listing(listing, words, room):
            shown, (source, rows) = shown + 1, described
            unexplained -= {*listing.noun, *_explained(rows, words)}
            if rows and shown == 1 and (detail := _describe_detail(listing, rows, words, unexplained, room)):
                yield from [detail] if detail.call else [source, detail]
                return
            yield source
    for service in [] if shown else services[:1]:
        for operation in needing_parameters(service, words)[:_LISTINGS]:
            yield Source("aws", _from_the_model(operation, words))


def listings_for(words: Words, must_be_named: bool) -> list[Operation]:
    """Those that need no parameter, the best first: the request's subject comes early, and in the API's own words."""
    named = services_named(words)
    if not named and (must_be_named or not may_mean_resources(words)):
        return []
    likely = [
        service for service in EVERYDAY if any(words.place_of(stems(noun_of(name))) for name in paginators(service))
    ]
    likely = list(dict.fromkeys([*likely[:3], *["ec2"] * asks_for_a_listing(words)]))
    found = _matching(named, words) or [one for one in _matching(likely, words) if _is_surely_meant(one, words)]
    if not named:
        return [listing for listing in found if " ".join(listing.noun) not in _ALSO_FIELDS] or found
    if any(listing.service in named for listing in found):
        return found
    if any(len(operation.noun) > 1 for operation in needing_parameters(named[0], words)):
        return []
    main = _main_listing(named[0])
    return [*filter(None, [main]), *(listing for listing in found if "".join(listing.noun) not in named[0])]


def details_for(listing: Operation, row: Mapping[str, Any], asked: set[str]) -> list[tuple[Operation, dict[str, str]]]:
    """The calls for one row that tell what `asked` names, the best first, each with the row's keys that feed it."""
    scored = []
    for operation in reads_of(listing.service):
        parameters = _row_parameters(operation, listing, row)
        if parameters and operation.layout and not operation.model.has_streaming_output:
            own = set(operation.noun) - set(listing.noun)
            by_name = len(own & asked) * (1 + len(own & asked) / len(own)) if own else 0
            by_keys = len(_stems_in(operation.layout.members, depth=2) & asked)
            if by_name or by_keys:
                scored.append(((2 * by_name + by_keys, -len(own), operation.version), operation, parameters))
    return [
        (operation, parameters) for _, operation, parameters in sorted(scored, key=lambda one: one[0], reverse=True)
    ]


def needing_parameters(service: str, words: Words) -> list[Operation]:
    """Reads that the request names, and that no listing leads to."""
    found = [one for one in reads_of(service) if one.required and one.noun and set(one.noun) <= set(words.ordered)]
    return sorted(found, key=lambda one: (-len(one.noun), not one.model.name.startswith("List"), -one.version))


def reads_of(service: str) -> Iterator[Operation]:
    model = service_model(service)
    operations = (model.operation_model(name) for name in model.operation_names if _READS.match(name))
    return (Operation(service, operation) for operation in operations if not operation.deprecated)


def _describe_listing(listing: Operation, words: Words, room: int) -> tuple[Source, list[Any]] | None:
    """None for one that needs a parameter after all, which the models do not always say."""
    call = listing.call()
    try:
        rows = Reader(places.gateway(), _PAGES, _ENOUGH_ROWS).read(listing.model, {})
    except Exception as error:
        is_about_parameters = re.search(
            "NotFound|Validation|Invalid(Arg|Param|Req)|Missing", type(error).__name__ + str(error)
        )
        return None if is_about_parameters else (Source("aws", _from_the_model(listing, words, call)), [])
    if not rows:
        return Source("aws", _from_the_model(listing, words, call), 0), []
    count = len(rows) if len(rows) < _ENOUGH_ROWS and not rows.is_cut else None
    sample = sample_of(rows, words, room, listing.noun, is_partial=count is None)
    asked = places.gateway().scope.asked
    where = f" the rows of {', '.join(asked)}," if asked else " rows"
    text = f"{call} returns{where} such as\n{sample.text}"
    return Source("aws", text, count, sample.names, call, listing.method.partition("_")[2], choices_in(rows)), rows


def _describe_detail(listing: Operation, rows: list[Any], words: Words, asked: set[str], room: int) -> Source | None:
    """Of the calls that fit, the first that gives something. For a row that the request names, it stands alone."""
    naming = naming_field(fields_of(rows), set(listing.noun))
    named = [row for row in rows if naming and words.mentions(row[naming.path[0]])]
    is_one = len(named) == 1
    tried, found = named if is_one else rows[:: len(rows) // _ROWS_TRIED + 1], []
    for operation, parameters in details_for(listing, rows[0], asked)[:_DETAILS_TRIED]:
        replies = [_first_page(operation, {name: row[key] for name, key in parameters.items()}) for row in tried]
        if any(reply is not None for reply in replies):
            arguments = {name: repr(named[0][key]) if is_one else f"row[{key!r}]" for name, key in parameters.items()}
            call = "For each row, " * (not is_one) + operation.call(arguments)
            text = _replies(call, operation, replies, words, room)
            choices = choices_in([item for reply in replies for item in reply or []])
            found.append(Source("aws" if is_one else "aws-detail", text, call=call * is_one, choices=choices))
            if any(replies):
                return found[-1]
    return next(iter(found), None)


def _replies(call: str, operation: Operation, replies: list[Rows | None], words: Words, room: int) -> str:
    items = [item for reply in replies for item in reply or []]
    if not items:
        return _from_the_model(operation, words, call)
    ending = ", or []" if [] in replies else ""
    if tags := next((reply for reply in replies if reply and reply.is_tags), None):
        names = list(dict.fromkeys(name for reply in replies if reply for name, _ in reply.items()))
        name = next((name for name in names if words.mentions(name)), names[0])
        values = list(dict.fromkeys(repr(reply.get(name)) for reply in replies if reply is not None))
        return f"{call} returns tags{ending}.\ntags.get({name!r}) is {' or '.join(values[:4]) if tags else None}"
    assert operation.layout
    for item in items:
        item.pop("Account"), item.pop("Region"), item.pop("AccountName", None)
    name, plural = ("item", "items") if operation.layout.is_list else ("info", "info")
    return (
        f"{call} returns {plural} such as{ending and ' this' + ending}\n{sample_of(items, words, room, name=name).text}"
    )


def _from_the_model(operation: Operation, words: Words, call: str = "") -> str:
    """Where there is no sample: the keys that the request speaks of, and the first of the others."""
    members = operation.layout.members if operation.layout else {}
    keys = sorted(members, key=lambda key: not (set(stems(key)) - set(operation.noun)) & words.telling)[:_KEYS]
    call = call or operation.call({name: _placeholder(operation.inputs[name]) for name in operation.required})
    return f"{call} returns rows with the keys {', '.join(map(repr, keys))}"


def _placeholder(shape: Any) -> str:
    if shape.type_name == "structure":
        return "{" + ", ".join(f"{name!r}: ..." for name in shape.required_members) + "}"
    return "|".join(map(repr, getattr(shape, "enum", [])[:4])) or ("[...]" if shape.type_name == "list" else "...")


def _first_page(operation: Operation, params: Mapping[str, Any]) -> Rows | None:
    with contextlib.suppress(Exception):
        return Reader(places.gateway(), most_pages=1).read(operation.model, dict(params))
    return None


def _explained(rows: list[Any], words: Words) -> set[str]:
    """The stems that the rows hold already, in a key or in a value."""
    fields = fields_of(rows)
    values = [value for field in fields for value in field.distinct if words.mentions(value)]
    return {stem for field in fields for stem in field.stems} | {stem for value in values for stem in stems(str(value))}


def _matching(services: list[str], words: Words) -> list[Operation]:
    """A longer noun hides a shorter one inside it: "security groups" says nothing of other groups."""
    found = []
    for rank, service in enumerate(services):
        for operation in reads_of(service):
            # ElastiCache's "cache clusters" are just clusters.
            short = [word for word in operation.noun if word not in service] or operation.noun
            if (place := words.place_of(operation.noun) or words.place_of(short)) and operation.is_listing:
                is_unpaged = operation.model.name not in paginators(service)
                found.append(((place[0], -len(place), rank, is_unpaged, -operation.version), place, operation))
    chosen, taken = [], set[int]()
    for _, place, operation in sorted(found, key=lambda one: one[0]):
        if not taken & set(place):
            chosen.append((place, operation))
            taken |= set(place)
    # In "instance snapshots", the last noun is the subject.
    starts = {place[0] for place, _ in chosen}
    return [
        one for _, one in sorted(chosen, key=lambda pair: pair[0][-1] + 1 in starts and words.is_singular(pair[0][-1]))
    ]


def _is_surely_meant(listing: Operation, words: Words) -> bool:
    """Where no service is named. "Write a function" is not about Lambda."""
    place = words.place_of(listing.noun)
    if not place:
        return False
    return len(place) > 1 or not words.is_singular(place[-1]) or points_at_resources(words)


def _main_listing(service: str) -> Operation | None:
    """That of the resource which most of the service's reads are about."""
    reads = list(reads_of(service))
    listings = [operation for operation in reads if operation.is_listing and operation.noun]
    return max(
        listings,
        key=lambda listing: sum(
            set(listing.noun) <= set(stems(" ".join([one.model.name, *one.required]))) for one in reads
        ),
        default=None,
    )


def _row_parameters(operation: Operation, listing: Operation, row: Mapping[str, Any]) -> dict[str, str]:
    """For each parameter that says which row is meant, the row's key. Empty if the operation needs more."""
    keys = {tuple(stems(key)): key for key, value in row.items() if isinstance(value, str)}
    subject, parameters = listing.noun, {}
    for name, shape in operation.inputs.items():
        parts = stems(name)
        about_the_row = set(subject) <= set(parts) or parts[:1] == ["resourc"] or name in operation.required
        if shape.type_name == "string" and about_the_row and (name in operation.required or not operation.required):
            kind = [part for part in parts if part not in (*subject, "resourc")]
            kinds = [kind] if kind and kind != ["identifier"] else [stems(ending) for ending in _IDENTIFIER_ENDINGS]
            spellings = [parts, *([*prefix, *one] for one in kinds for prefix in (subject, subject[-1:], []))]
            if key := next((keys[tuple(one)] for one in spellings if tuple(one) in keys), None):
                parameters[name] = key
    if operation.required:
        return parameters if parameters.keys() >= set(operation.required) else {}
    return dict(list(parameters.items())[:1]) if operation.model.name != listing.model.name else {}


def _stems_in(members: Mapping[str, Any], depth: int) -> set[str]:
    found = {stem for name in members for stem in stems(name)}
    for shape in members.values() if depth > 1 else ():
        found |= _stems_in(getattr(getattr(shape, "member", shape), "members", {}), depth - 1)
    return found
