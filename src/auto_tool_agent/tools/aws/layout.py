"""Where the rows are in an operation's reply, by botocore's models."""

import contextlib
import functools
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from auto_tool_agent.tools.aws import singular
from auto_tool_agent.tools.aws.quirks import quirks_of

TOKEN = re.compile(r"(next|continuation|pagination)\w*(token|marker)|marker|istruncated", re.I)
_FAILURES = re.compile(r"fail|error|unprocessed|unsuccessful|notfound|unidentified|invalid", re.I)
_VERB = re.compile(r"^(Batch)?[A-Z][a-z]+")
_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class Layout:
    path: tuple[str, ...]
    """The keys from the reply down to a row. Lists on the way are walked."""
    shape: Any
    """botocore's shape of one row."""
    is_list: bool
    inherited: Mapping[str, Any] = field(default_factory=dict)
    """The fields of the item that holds the rows, which say whose they are."""

    @property
    def key(self) -> str:
        """The column for rows that are bare strings: QueueUrl for QueueUrls."""
        return singular(self.path[-1].removesuffix("List")) if self.path else "Value"

    @property
    def members(self) -> dict[str, Any]:
        if self.shape.type_name == "structure":
            return {**self.shape.members, **self.inherited}
        if self.shape.type_name == "map":
            return dict.fromkeys(self.shape.key.enum, self.shape.value)
        return {self.key: self.shape}

    def items_in(self, reply: dict[str, Any]) -> list[Any]:
        items = [{key: value for key, value in reply.items() if key != "ResponseMetadata"}]
        for key in self.path:
            items = [self._with_owner(one, item) for item in items if key in item for one in _as_list(item[key])]
        return items

    def _with_owner(self, item: Any, holder: dict[str, Any]) -> Any:
        owner = {name: holder[name] for name in self.inherited if name in holder}
        return owner | item if owner else item


@functools.cache
def layouts_of(operation: Any) -> list[Layout]:
    """Several where a listing has several kinds of row, as for metric alarms and composite ones."""
    if operation.output_shape is None:
        return []
    stated = quirks_of(operation).lists
    paths = [tuple(key.split(".")) for key in (stated.rows if stated else result_keys(operation))]
    listed = [layout for path in paths if (layout := _layout(operation, path)) and layout.is_list]
    if stated:
        return listed or [Layout((), operation.output_shape, is_list=False)]
    # Some replies give each item twice, as a name and as a summary.
    listed = [one for one in listed if one.path[-1] not in failure_lists(operation)] or listed
    return sorted(listed, key=lambda layout: layout.shape.type_name != "structure") or _unpaged(operation)


@functools.cache
def failure_lists(operation: Any) -> list[str]:
    """The lists of a reply that name what could not be read, in a call that succeeded."""
    if stated := quirks_of(operation).lists:
        return list(stated.failures)
    lists = [name for name, _ in _lists_in(operation.output_shape)]
    failures = [name for name in lists if _FAILURES.search(name) and not _FAILURES.search(operation.name)]
    return failures if len(failures) < len(lists) else []


def service_model(service: str) -> Any:
    with _loading:  # else calls to many regions at once would each parse it
        return _service_model(service)


@functools.cache
def _service_model(service: str) -> Any:
    from botocore.model import ServiceModel

    return ServiceModel(loader().load_service_model(service, "service-2"), service)


def result_keys(operation: Any) -> list[str]:
    keys = paginators(operation.service_model.service_name).get(operation.name, {}).get("result_key", [])
    return [keys] if isinstance(keys, str) else list(keys)


@functools.cache
def paginators(service: str) -> dict[str, Any]:
    from botocore.exceptions import DataNotFoundError

    with contextlib.suppress(DataNotFoundError):
        return dict(loader().load_service_model(service, "paginators-1")["pagination"])
    return {}


@functools.cache
def loader() -> Any:
    """One for all sessions, so that each model is parsed once."""
    from botocore.loaders import create_loader

    return create_loader()


def noun_of(operation: str) -> str:
    """Such as "LogGroups" for DescribeLogGroups."""
    return re.sub(r"V\d$", "", _VERB.sub("", operation))


def _layout(operation: Any, path: tuple[str, ...]) -> Layout | None:
    shape = operation.output_shape
    for key in path:
        if key not in getattr(shape, "members", {}):
            return None
        shape = shape.members[key]
    if shape.type_name != "list":
        return Layout(path, shape, is_list=False)
    noun = noun_of(operation.name)
    if noun != path[-1] and noun in dict(_lists_in(shape.member)):  # a wrapper, such as Reservations
        row, holder = shape.member.members[noun].member, shape.member.members
        is_anonymous = row.type_name == "structure" and f"{singular(noun)}Id" not in row.members
        owner = {name: one for name, one in holder.items() if is_anonymous and one.type_name == "string"}
        return Layout((*path, noun), row, is_list=True, inherited=owner)
    return Layout(path, shape.member, is_list=True)


def _unpaged(operation: Any) -> list[Layout]:
    """Goes down while there is one way to go. A listing's rows are those of all its lists."""
    path: tuple[str, ...] = ()
    shape, noun, failures = operation.output_shape, noun_of(operation.name), failure_lists(operation)
    while shape.type_name == "structure":
        members = [name for name in shape.members if not TOKEN.fullmatch(name) and name not in failures]
        lists = {name: one.member.type_name for name, one in _lists_in(shape) if name in members}
        if len(members) == 1 and shape.members[members[0]].type_name in ("structure", "list", "map"):
            path, shape = (*path, members[0]), shape.members[members[0]]
        elif lists and not path and (singular(noun) != noun or operation.name.startswith("List")):
            keys = [name for name, kind in lists.items() if kind == "structure"] or list(lists)[:1]
            return [layout for key in keys if (layout := _layout(operation, (key,)))]
        else:
            break
    return [layout for layout in [_layout(operation, path)] if layout]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _lists_in(shape: Any) -> Iterator[tuple[str, Any]]:
    members = getattr(shape, "members", {})
    return ((name, member) for name, member in members.items() if member.type_name == "list")
