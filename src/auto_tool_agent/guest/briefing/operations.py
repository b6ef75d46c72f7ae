"""Picks the operations that fit a request, from botocore's models."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from auto_tool_agent.intent.services import EVERYDAY, services_named
from auto_tool_agent.intent.words import Words, stems
from auto_tool_agent.tools.aws.layout import Layout, layouts_of, loader, noun_of, paginators

_READS = re.compile(r"List|Describe|Get")
_ASKS_FOR_A_LIST = re.compile(r"\b(aws|account|regions?|each|which|how many|list|show|find|count)\b", re.I)
_MAY_MEAN_RESOURCES = re.compile(r"\w\w[^\Ws]s\b|\b(each|every|my|our|which|list|show|group)\b|\w-\w", re.I)
_ALSO_FIELDS = set(stems("key tag version alias"))  # "the keys of the objects" are none of KMS
_FEEDING_ENDINGS = ("Name", "Id", "Identifier", "Arn", "ARN", "Url")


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


def listings_for(words: Words, must_be_named: bool) -> list[Operation]:
    """Those that need no parameter, the best first: the request's subject comes early, and in the API's own words."""
    named = services_named(words)
    if not named and (must_be_named or not _MAY_MEAN_RESOURCES.search(words.text)):
        return []
    likely = [
        service for service in EVERYDAY if any(_place(stems(noun_of(name)), words) for name in paginators(service))
    ]
    likely = list(dict.fromkeys([*likely[:3], *["ec2"] * bool(_ASKS_FOR_A_LIST.search(words.text))]))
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
        feeding = _feeding(operation, listing, row)
        if feeding and operation.layout and not operation.model.has_streaming_output:
            own = set(operation.noun) - set(listing.noun)
            by_name = len(own & asked) * (1 + len(own & asked) / len(own)) if own else 0
            by_keys = len(_stems_in(operation.layout.members, depth=2) & asked)
            if by_name or by_keys:
                scored.append(((2 * by_name + by_keys, -len(own), operation.version), operation, feeding))
    return [(operation, feeding) for _, operation, feeding in sorted(scored, key=lambda one: one[0], reverse=True)]


def needing_parameters(service: str, words: Words) -> list[Operation]:
    """Reads that the request names, and that no listing leads to."""
    found = [one for one in reads_of(service) if one.required and one.noun and set(one.noun) <= set(words.ordered)]
    return sorted(found, key=lambda one: (-len(one.noun), not one.model.name.startswith("List"), -one.version))


def reads_of(service: str) -> Iterator[Operation]:
    from botocore.model import ServiceModel

    model = ServiceModel(loader().load_service_model(service, "service-2"), service)
    operations = (model.operation_model(name) for name in model.operation_names if _READS.match(name))
    return (Operation(service, operation) for operation in operations if not operation.deprecated)


def _matching(services: list[str], words: Words) -> list[Operation]:
    """A longer noun hides a shorter one inside it: "security groups" says nothing of other groups."""
    found = []
    for rank, service in enumerate(services):
        for operation in reads_of(service):
            # ElastiCache's "cache clusters" are just clusters.
            short = [word for word in operation.noun if word not in service] or operation.noun
            if (place := _place(operation.noun, words) or _place(short, words)) and operation.is_listing:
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
        one
        for _, one in sorted(chosen, key=lambda pair: pair[0][-1] + 1 in starts and _is_singular(pair[0][-1], words))
    ]


def _is_surely_meant(listing: Operation, words: Words) -> bool:
    """Where no service is named. "Write a function" is not about Lambda."""
    place = _place(listing.noun, words)
    if not place:
        return False
    has_a_name = bool(re.search(r"\b(each|every|my|our|which)\b|\w-\w", words.text, re.I))
    return len(place) > 1 or not _is_singular(place[-1], words) or has_a_name


def _is_singular(place: int, words: Words) -> bool:
    return not re.findall(r"[^\W_]+", words.text)[place].endswith("s")


def _place(noun: list[str], words: Words) -> range | None:
    """Where the request says this noun."""
    starts = (at for at in range(len(words.ordered)) if list(words.ordered[at : at + len(noun)]) == noun)
    return next((range(at, at + len(noun)) for at in starts), None) if noun else None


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


def _feeding(operation: Operation, listing: Operation, row: Mapping[str, Any]) -> dict[str, str]:
    """For each parameter that says which row is meant, the row's key. Empty if the operation needs more."""
    keys = {tuple(stems(key)): key for key, value in row.items() if isinstance(value, str)}
    subject, feeding = listing.noun, {}
    for name, shape in operation.inputs.items():
        parts = stems(name)
        about_the_row = set(subject) <= set(parts) or parts[:1] == ["resourc"] or name in operation.required
        if shape.type_name == "string" and about_the_row and (name in operation.required or not operation.required):
            kind = [part for part in parts if part not in (*subject, "resourc")]
            kinds = [kind] if kind and kind != ["identifier"] else [stems(ending) for ending in _FEEDING_ENDINGS]
            spellings = [parts, *([*prefix, *one] for one in kinds for prefix in (subject, subject[-1:], []))]
            if key := next((keys[tuple(one)] for one in spellings if tuple(one) in keys), None):
                feeding[name] = key
    if operation.required:
        return feeding if feeding.keys() >= set(operation.required) else {}
    return dict(list(feeding.items())[:1]) if operation.model.name != listing.model.name else {}


def _stems_in(members: Mapping[str, Any], depth: int) -> set[str]:
    found = {stem for name in members for stem in stems(name)}
    for shape in members.values() if depth > 1 else ():
        found |= _stems_in(getattr(getattr(shape, "member", shape), "members", {}), depth - 1)
    return found
