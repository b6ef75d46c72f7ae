"""Rows that know their API's keys. AWS omits what is empty, and a misspelt key must not pass for an omitted one."""

import difflib
import re
from collections.abc import Callable, ItemsView, Mapping
from copy import deepcopy
from typing import Any

from auto_tool_agent.tools.aws.audits import Audited, Dated, PolicyDocument, PolicyText
from auto_tool_agent.tools.aws.places import Place
from auto_tool_agent.tools.aws.policies import may_be_policy, with_lists
from auto_tool_agent.tools.aws.values import Arn, as_setting

_TAG_KEYS = (("Key", "Value"), ("key", "value"), ("TagKey", "TagValue"))
_HOLDS_SETTINGS = re.compile(r"Attribute|Parameter|Setting|Option")
"""In a shape's name. Tags and variables are the user's own words, and stay as they are."""


class Row(Audited, Dated, dict[str, Any]):
    """A key that the API has and this row lacks is empty. Any other raises, in `get` too."""

    __slots__ = ("kind", "members", "omitted", "place")
    members: Mapping[str, Any]
    omitted: Mapping[str, Callable[["Row"], Mapping[str, Any]]]
    """For each field that the listing never fills, what fetches it. That happens when code first reads it."""
    place: Place
    kind: str
    """The reply's list that it is from. Only the rows of a read have these two, and none nested in them."""

    def __missing__(self, key: str) -> Any:
        name = self._real_name(key)
        return self[name] if name in self else empty(self.members[name])

    def __contains__(self, key: object) -> bool:
        if isinstance(key, str) and not super().__contains__(key) and (fetch := self.omitted.get(key)):
            self.update(fetch(self))
            self.omitted = {name: other for name, other in self.omitted.items() if other is not fetch}
        return super().__contains__(key)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def copy(self) -> "Row":
        """A copy can still fetch what the listing omitted."""
        row = Row(self)
        for name in self.__slots__:
            if hasattr(self, name):
                setattr(row, name, getattr(self, name))
        return row

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> "Row":
        row = self.copy()
        row.update(deepcopy(dict(self), memo))
        return row

    def __or__(self, other: Any) -> Any:
        row = self.copy()
        row.update(other)
        return row

    def get(self, key: str, default: Any = None) -> Any:
        name = self._real_name(key)
        return self[name] if name in self else default  # noqa: SIM401

    def _real_name(self, key: str) -> str:
        if key in self.members or key in self:
            return key
        names = {_plain(name): name for name in [*self.members, *self]}
        if _plain(key) in names:
            return names[_plain(key)]
        inside = [f"row[{name!r}][{key!r}]" for name, value in self.items() if isinstance(value, dict) and key in value]
        like = [name for plain, name in names.items() if _plain(key) in plain or plain in _plain(key)]
        near = like + [names[plain] for plain in difflib.get_close_matches(_plain(key), names)]
        known = ", ".join(map(repr, list(dict.fromkeys(near))[:3] or list(names.values())[:25]))
        remedy = (
            f"Use {inside[0]}." if inside else f"Use {'the key' if len(set(near)) == 1 else 'one of the keys'} {known}."
        )
        raise UnknownKey(f"There is no key {key!r}.\n{remedy}")


class UnknownKey(KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


class Rows(Audited, Dated, list[Any]):
    """A list. Tags can also be read by their names, and the only row of a reply by its keys."""

    __slots__ = ("beside", "is_cut", "is_tags", "row_members")
    row_members: Mapping[str, Any]
    is_tags: bool
    beside: Mapping[str, Any]
    """The reply's lists that hold no rows, which are read by their names."""
    is_cut: bool
    """Whether it is a sample that stopped short."""

    def __getitem__(self, key: Any) -> Any:
        return self._as_mapping(key)[key] if isinstance(key, str) else super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        return key in self._as_mapping(key) if isinstance(key, str) else super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self._as_mapping(key).get(key, default) if self or key in self.beside else default

    def items(self) -> ItemsView[str, Any]:
        return self._as_mapping("items").items()

    def _as_mapping(self, wanted: str) -> Mapping[str, Any]:
        if wanted in self.beside:
            return self.beside
        if self.is_tags:
            return {tag[key]: tag[value] for tag in self for key, value in _TAG_KEYS if key in tag}
        raise TypeError(
            f"This is a list of {len(self)} rows, so it has no key {wanted!r}. Loop over it: for row in rows."
        )


class OneRow(Rows):
    """Settings that were never made give no row, and then each of their keys is empty."""

    __slots__ = ()

    def _as_mapping(self, wanted: str) -> Mapping[str, Any]:
        if len(self) > 1 or wanted in self.beside:
            return super()._as_mapping(wanted)
        return self[0] if self else row_of({}, self.row_members)


def row_of(values: Mapping[str, Any], members: Mapping[str, Any], omitted: Mapping[str, Any] = {}) -> Row:
    row = Row({key: shaped(value, members.get(key)) for key, value in values.items()})
    row.members, row.omitted = members, omitted
    return row


def rows_of(items: list[Any], shape: Any, kind: type[Rows] = Rows) -> Rows:
    rows = kind(items)
    rows.row_members = getattr(shape, "members", {})
    rows.is_tags = any(rows.row_members.keys() >= set(pair) for pair in _TAG_KEYS)
    rows.beside, rows.is_cut = {}, False
    return rows


def empty(shape: Any) -> Any:
    match getattr(shape, "type_name", None):
        case "list":
            return shaped([], shape)
        case "structure":
            return row_of({}, shape.members)
        case "map":
            return {}
    return None


def shaped(value: Any, shape: Any) -> Any:
    if type(value) is str:
        if value.startswith("arn:") and value.count(":") >= 5:
            return Arn(value)
        return PolicyText(value) if may_be_policy(value) else value
    kind = getattr(shape, "type_name", None)
    if kind == "structure" and isinstance(value, dict) and not shape.is_document_type:
        return row_of(with_settings(value, shape), shape.members)
    if kind == "list" and isinstance(value, list) and shape.member.type_name == "structure":
        return rows_of([shaped(item, shape.member) for item in value], shape.member)
    if kind == "list" and isinstance(value, list) and shape.member.type_name == "string":
        return [shaped(item, shape.member) for item in value]
    if kind == "map" and isinstance(value, dict) and shape.value.type_name == "string":
        return {key: shaped(item, shape.value) for key, item in with_settings(value, shape).items()}
    if kind == "string" and isinstance(value, dict) and "Statement" in value:  # botocore has parsed a policy
        return PolicyDocument(with_lists(value))
    return value


def with_settings(values: dict[str, Any], shape: Any) -> dict[str, Any]:
    """Settings of every type come as text: in a map, or as the values of named pairs."""
    if not _HOLDS_SETTINGS.search(shape.name):
        return values
    is_map = shape.type_name == "map"
    return {
        key: as_setting(value) if type(value) is str and (is_map or key.lower().endswith("value")) else value
        for key, value in values.items()
    }


def _plain(key: object) -> str:
    return str(key).replace("_", "").lower()
