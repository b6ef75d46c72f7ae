"""AWS's read operations as a search sees them: by name, nested fields, enum values and documentation.

A service's model is indexed when a request first points at it, so nothing is stored and nothing goes stale.
"""

import functools
import gzip
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from auto_tool_agent.intent.services import all_services, common_services, models_folder
from auto_tool_agent.intent.words import stems
from auto_tool_agent.tools.aws.layout import Layout, layouts_of, noun_of, service_model
from auto_tool_agent.tools.aws.quirks import quirks_of

_READS = re.compile(r"(Batch)?(List|Describe|Get)(?![a-z])|LookupEvents|FilterLogEvents")
_DEPTH, _MOST_FIELDS, _MOST_ENUMS, _ROOT_LETTERS = 6, 300, 40, 6
_MARKUP, _SENTENCE_END = re.compile(r"<[^>]+>"), re.compile(r"(?<=[a-z])\. ")
_IDENTIFIER_ENDINGS = tuple(stems("name id identifier arn url"))
_EMPTY_NOUNS = frozenset(stems("all summary metadata info names ids"))
stems_of = functools.cache(lambda name: tuple(stems(name)))


def roots(found: Iterable[str]) -> set[str]:
    """Stems cut short, so that "subscribed" meets Subscription and "accessible" Access."""
    return {stem[:_ROOT_LETTERS] for stem in found}


@dataclass(frozen=True)
class Feed:
    """The key of a listing's row that gives a call one of its parameters."""

    key: str
    is_listed: bool = False

    def code(self, value: str) -> str:
        return f"[{value}]" if self.is_listed else value


@dataclass(frozen=True, eq=False)
class Operation:
    service: str
    model: Any

    @property
    def key(self) -> str:
        return f"{self.service}:{self.model.name}"

    @cached_property
    def method(self) -> str:
        from botocore import xform_name

        return str(xform_name(self.model.name))

    @cached_property
    def noun(self) -> list[str]:
        return noun_stems(self.model.name)

    @cached_property
    def layout(self) -> Layout:
        return layouts_of(self.model)[0]

    @property
    def inputs(self) -> Mapping[str, Any]:
        return getattr(self.model.input_shape, "members", {})

    @property
    def required(self) -> list[str]:
        return list(getattr(self.model.input_shape, "required_members", []))

    @cached_property
    def needs(self) -> list[str]:
        """The parameters that `read_aws` cannot do without, since it neither sets them nor walks their parents."""
        quirks = quirks_of(self.model)
        given = {*(quirks.parent.params if quirks.parent else ()), *(quirks.hides.each if quirks.hides else ())}
        given |= {quirks.account.param, *quirks.tokens.page_size, *(quirks.hides.set if quirks.hides else ())}
        return [name for name in self.required if name not in given]

    @cached_property
    def is_listing(self) -> bool:
        is_of_several = noun_of(self.model.name).endswith("s") or self.model.name.startswith("List")
        return is_of_several and self.layout.is_list and not self.needs

    @property
    def version(self) -> int:
        return int(found[1]) if (found := re.search(r"V(\d)$", self.model.name)) else 1

    @cached_property
    def fields(self) -> dict[tuple[str, ...], Any]:
        """The shape at each path of its rows, the shallowest first. A list stands for its items."""
        found: dict[tuple[str, ...], Any] = {}
        unfilled = {name for omission in quirks_of(self.model).omits for name in omission.fields}
        members = [member for layout in layouts_of(self.model) for member in layout.members.items()]
        level: list[tuple[tuple[str, ...], Any]] = [((name,), shape) for name, shape in members if name not in unfilled]
        for _ in range(_DEPTH):
            below = []
            for path, shape in level[: _MOST_FIELDS - len(found)]:
                found[path] = item = shape.member if shape.type_name == "list" else shape
                keys = dict.fromkeys(item.key.enum, item.value) if item.type_name == "map" else {}
                below += [((*path, name), one) for name, one in getattr(item, "members", keys).items()]
            level = below
        return found

    @cached_property
    def name_roots(self) -> set[str]:
        return roots(self.noun)

    @cached_property
    def field_roots(self) -> set[str]:
        return roots(stem for path in self.fields for stem in stems_of(path[-1]))

    @cached_property
    def enum_roots(self) -> set[str]:
        enums = [getattr(shape, "enum", ()) for shape in self.fields.values()]
        return roots(stem for enum in enums if len(enum) <= _MOST_ENUMS for value in enum for stem in stems_of(value))

    @cached_property
    def documented_roots(self) -> set[str]:
        """Where rows are pairs of a key and a value, only the documentation names the keys."""
        holder = self.model.output_shape.members.get("".join(self.layout.path[:1]))
        texts = [self.summary, *(_sentence(shape.documentation) for shape in self.fields.values())]
        if len(self.fields) <= 2:
            texts += [_MARKUP.sub(" ", one.documentation) for one in filter(None, [holder, *self.fields.values()])]
        return roots(stem for word in set(re.findall(r"[A-Za-z0-9]+", " ".join(texts))) for stem in stems_of(word))

    @property
    def summary(self) -> str:
        return _sentence(self.model.documentation)

    def call(self, arguments: Mapping[str, str] = {}) -> str:
        given = "".join(f", {name}={value}" for name, value in arguments.items())
        return f'read_aws("{self.service}", "{self.method}"{given})'

    def is_per_row_of(self, listing: "Operation") -> bool:
        """A listing that can be read whole is better joined, unless its rows do not say whose they are."""
        needs_a_row = quirks_of(self.model).parent or self.required or not self.is_listing
        return bool(needs_a_row and self.fed_by(listing))

    def fed_by(self, listing: "Operation") -> dict[str, Feed]:
        """For each parameter that says which of the listing's rows is meant, its key. Empty if it needs more."""
        return _feeds(self, listing) if self is not listing else {}


class Service:
    """Its read operations, and how rare each word is among them."""

    def __init__(self, name: str) -> None:
        model = service_model(name)
        reads = [model.operation_model(one) for one in model.operation_names if _READS.match(one)]
        self.name = name
        self.reads = [Operation(name, one) for one in reads if not one.deprecated and layouts_of(one)]
        self.own_roots = roots([*stems(name), *stems(str(model.service_id))])
        self._names = [f" {' '.join(stems_of(one))} " for one in model.operation_names]

    def find(self, name: str) -> Operation | None:
        """By boto3's name or the API's."""
        letters = name.replace("_", "").replace("-", "").lower()
        return next((one for one in self.reads if one.model.name.lower() == letters), None)

    def rarity(self, root: str) -> float:
        """From 0 for a word that every operation has, to 1 for one that a single one has."""
        return math.log((len(self.reads) + 1) / max(self._counts[root], 1)) / math.log(len(self.reads) + 1)

    def centrality(self, listing: Operation) -> int:
        """How many of the service's operations are about what it lists."""
        noun = f" {' '.join(listing.noun)} "
        return sum(noun in name for name in self._names) + sum(bool(one.fed_by(listing)) for one in self.reads)

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(stem for one in self.reads for stem in one.name_roots | one.field_roots)


service_index = functools.cache(Service)


def noun_stems(operation: str) -> list[str]:
    found = [stem for stem in stems_of(noun_of(operation)) if stem not in _EMPTY_NOUNS]
    return found or list(stems_of(noun_of(operation)))


@functools.cache
def listed_nouns(service: str) -> set[tuple[str, ...]]:
    """What it lists, found without parsing its model. For an uncommon service, the listings that have pages."""
    newest = max((models_folder() / service).iterdir())
    if service in common_services():
        text = gzip.decompress((newest / "service-2.json.gz").read_bytes()).partition(b'"shapes":')[0].decode()
        names: Iterable[str] = re.findall(r'"name": ?"(List\w+|(?:Describe|Get)\w+s)"', text)
    else:
        file = newest / "paginators-1.json"
        names = json.loads(file.read_bytes())["pagination"] if file.exists() else ()
    return {tuple(noun_stems(name)) for name in names if _READS.match(name)}


def uncommon_services() -> list[str]:
    return [service for service in all_services() if service not in common_services()]


@functools.cache
def _feeds(operation: Operation, listing: Operation) -> dict[str, Feed]:
    keys = {stems_of(key): key for key, shape in listing.layout.members.items() if shape.type_name == "string"}
    if parent := quirks_of(listing.model).parent:
        keys = {stems_of(name): name for name, key in parent.params.items() if isinstance(key, str)} | keys
    subject, feeds = listing.noun, {}
    is_own = operation.service == listing.service
    for name, shape in operation.inputs.items():
        item = shape.member if shape.type_name == "list" else shape
        if item.type_name != "string" or item.enum or (operation.required and name not in operation.required):
            continue
        parts = list(stems_of(name))
        key = _own_key(parts, keys, subject, name in operation.required) if is_own else _foreign_key(parts, keys)
        if key:
            feeds[name] = Feed(key, is_listed=shape.type_name == "list")
    if operation.required:
        return (
            feeds if feeds.keys() >= set(operation.required) or (feeds and set(operation.needs) <= feeds.keys()) else {}
        )
    return dict(list(feeds.items())[:1]) if is_own else {}


def _own_key(
    parts: list[str], keys: Mapping[tuple[str, ...], str], subject: list[str], is_required: bool
) -> str | None:
    """The row's key for a parameter of the same service: FunctionName for FunctionName, Name for Bucket."""
    is_about_the_row = subject[-1] in parts or parts[:1] == ["resourc"] or (is_required and len(parts) == 1)
    if is_required and tuple(parts) in keys:
        return keys[tuple(parts)]
    if not is_about_the_row:  # DefaultVersionId gives a VersionId
        return keys.get(("default", *parts)) if is_required else None
    kind = [part for part in parts if part not in (*subject, "resourc")]
    kinds = [kind] if kind and kind != ["identifier"] else [[ending] for ending in _IDENTIFIER_ENDINGS]
    spellings = [parts, *([*prefix, *one] for one in kinds for prefix in (subject, subject[-1:], []))]
    found = next((keys[tuple(one)] for one in spellings if tuple(one) in keys), None)
    is_bare = len(keys) == 1 and (not kind or kind[-1] in _IDENTIFIER_ENDINGS)  # the rows are names or ARNs alone
    return found or (next(iter(keys.values())) if is_bare else None)


def _foreign_key(parts: list[str], keys: Mapping[tuple[str, ...], str]) -> str | None:
    """The row's key that points at another service's resource: S3BucketName for Bucket."""
    noun = [part for part in parts if part not in _IDENTIFIER_ENDINGS]
    for spelling, key in keys.items():
        rest = [part for part in spelling if part not in _IDENTIFIER_ENDINGS]
        is_same_kind = parts == noun or parts[-1] == spelling[-1]
        if (
            noun
            and noun != ["resourc"]
            and rest[-len(noun) :] == noun
            and is_same_kind
            and spelling[-1] in _IDENTIFIER_ENDINGS
        ):
            return key
    return None


def _sentence(documentation: str) -> str:
    return _SENTENCE_END.split(_MARKUP.sub("", documentation[:500]), 1)[0].strip()
