"""Describes the AWS reads that fit a request, with samples from their first pages."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from auto_tool_agent.guest.briefing.fields import choices_in, fields_of, naming_field
from auto_tool_agent.guest.briefing.operations import Operation, details_for, listings_for, needing_parameters
from auto_tool_agent.guest.briefing.samples import sample_of
from auto_tool_agent.guest.briefing.source import Source
from auto_tool_agent.intent.services import in_api_words, services_named
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.aws.places import regions_asked
from auto_tool_agent.tools.aws.reading import read_pages
from auto_tool_agent.tools.aws.rows import Rows

_LISTINGS, _DETAILS_TRIED, _ROWS_TRIED, _KEYS = 2, 3, 10, 12
_SAMPLE_CHARACTERS = 480
_ENOUGH_ROWS, _PAGES = 50, 10
# Left to themselves, these list what every account has published.
_OUR_OWN: dict[str, dict[str, Any]] = {
    "ec2:DescribeImages": {"Owners": ["self"]},
    "ec2:DescribeSnapshots": {"OwnerIds": ["self"]},
    "iam:ListPolicies": {"Scope": "Local"},
}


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


def _describe_listing(listing: Operation, words: Words, room: int) -> tuple[Source, list[Any]] | None:
    """None for one that needs a parameter after all, which the models do not always say."""
    params = _OUR_OWN.get(f"{listing.service}:{listing.model.name}", {})
    call = listing.call({name: repr(value) for name, value in params.items()})
    try:
        rows = read_pages(listing.service, listing.method, dict(params), _PAGES, _ENOUGH_ROWS)
    except Exception as error:
        is_about_parameters = re.search(
            "NotFound|Validation|Invalid(Arg|Param|Req)|Missing", type(error).__name__ + str(error)
        )
        return None if is_about_parameters else (Source("aws", _from_the_model(listing, words, call)), [])
    if not rows:
        return Source("aws", _from_the_model(listing, words, call), 0), []
    count = len(rows) if len(rows) < _ENOUGH_ROWS else None
    sample = sample_of(rows, words, room, listing.noun, is_partial=count is None)
    where = f" the rows of {', '.join(regions_asked())}," if regions_asked() else " rows"
    text = f"{call} returns{where} such as\n{sample.text}"
    return Source("aws", text, count, sample.names, call, listing.method.partition("_")[2], choices_in(rows)), rows


def _describe_detail(listing: Operation, rows: list[Any], words: Words, asked: set[str], room: int) -> Source | None:
    """Of the calls that fit, the first that gives something. For a row that the request names, it stands alone."""
    naming = naming_field(fields_of(rows), set(listing.noun))
    named = [row for row in rows if naming and words.mentions(row[naming.path[0]])]
    is_one = len(named) == 1
    tried, found = named if is_one else rows[:: len(rows) // _ROWS_TRIED + 1], []
    for operation, feeding in details_for(listing, rows[0], asked)[:_DETAILS_TRIED]:
        replies = [_first_page(operation, {name: row[key] for name, key in feeding.items()}) for row in tried]
        if any(reply is not None for reply in replies):
            arguments = {name: repr(named[0][key]) if is_one else f"row[{key!r}]" for name, key in feeding.items()}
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
        item.pop("Account"), item.pop("Region")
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
        return read_pages(operation.service, operation.method, dict(params), most_pages=1)
    return None


def _explained(rows: list[Any], words: Words) -> set[str]:
    """The stems that the rows hold already, in a key or in a value."""
    fields = fields_of(rows)
    values = [value for field in fields for value in field.distinct if words.mentions(value)]
    return {stem for field in fields for stem in field.stems} | {stem for value in values for stem in stems(str(value))}
