"""Where the rows are in an operation's reply, by botocore's models."""

import contextlib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

TOKEN = re.compile(r"(next|continuation|pagination)\w*(token|marker)|marker|istruncated", re.I)
_VERB = re.compile(r"^(Batch)?[A-Z][a-z]+")


@dataclass(frozen=True)
class Layout:
    path: tuple[str, ...]
    """The keys from the reply down to a row. Lists on the way are walked."""
    shape: Any
    """botocore's shape of one row."""
    is_list: bool

    @property
    def key(self) -> str:
        """The column for rows that are bare strings: QueueUrl for QueueUrls."""
        return singular(self.path[-1].removesuffix("List")) if self.path else "Value"

    @property
    def members(self) -> dict[str, Any]:
        if self.shape.type_name == "structure":
            return dict(self.shape.members)
        if self.shape.type_name == "map":
            return dict.fromkeys(self.shape.key.enum, self.shape.value)
        return {self.key: self.shape}

    def items_in(self, reply: dict[str, Any]) -> list[Any]:
        items = [{key: value for key, value in reply.items() if key != "ResponseMetadata"}]
        for key in self.path:
            found = [item[key] for item in items if key in item]
            items = [one for value in found for one in (value if isinstance(value, list) else [value])]
        return items


def layouts_of(operation: Any) -> list[Layout]:
    """Several where a listing has several kinds of row, as for metric alarms and composite ones."""
    if operation.output_shape is None:
        return []
    paths = [tuple(key.split(".")) for key in result_keys(operation)]
    listed = [layout for path in paths if (layout := _layout(operation, path)) and layout.is_list]
    # Some replies give each item twice, as a name and as a summary.
    return sorted(listed, key=lambda layout: layout.shape.type_name != "structure") or [_unpaged(operation)]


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


def singular(word: str) -> str:
    return re.sub(r"(?<=ss)es$|(?<=ias)es$|(?<=x)es$|(?<![su])s$", "", re.sub(r"ies$", "y", word))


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
        return Layout((*path, noun), shape.member.members[noun].member, is_list=True)
    return Layout(path, shape.member, is_list=True)


def _unpaged(operation: Any) -> Layout:
    """Goes down while there is one way to go."""
    path: tuple[str, ...] = ()
    shape = operation.output_shape
    while shape.type_name == "structure":
        members = [name for name in shape.members if not TOKEN.fullmatch(name)]
        lists = [name for name, _ in _lists_in(shape)]
        noun = noun_of(operation.name)
        if len(members) == 1 and shape.members[members[0]].type_name in ("structure", "list", "map"):
            key = members[0]
        elif lists and not path and (singular(noun) != noun or operation.name.startswith("List")):
            key = lists[0]
        else:
            break
        path, shape = (*path, key), shape.members[key]
    layout = _layout(operation, path)
    assert layout
    return layout


def _lists_in(shape: Any) -> Iterator[tuple[str, Any]]:
    members = getattr(shape, "members", {})
    return ((name, member) for name, member in members.items() if member.type_name == "list")
