"""What is odd about each AWS service, as `services/NAME.toml` states it. `services/README.md` gives the format."""

import functools
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).with_name("services")
EVERY_VALUE = "*"


@dataclass(frozen=True)
class Widening:
    """Parameters that bring back hidden rows, or that keep strangers' rows out."""

    set: Mapping[str, Any] = field(default_factory=dict)
    each: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """A parameter that takes one value at a time, so that the listing is read once for each."""
    only_in: Mapping[str, str] = field(default_factory=dict)
    """For a value of `each` that only one region serves, that region."""
    unless: Sequence[str] = ()
    owner_field: str = ""
    state_filters: Sequence[str] = ()
    """Filters that look nothing up, and so match strangers' rows by the thousand."""


@dataclass(frozen=True)
class Parent:
    listing: str
    params: Mapping[str, Any]
    """For each parameter, the key of the parent's row that feeds it. A key in a list feeds a list of one."""
    unless: Sequence[str] = ()


@dataclass(frozen=True)
class Omission:
    fields: Sequence[str]
    call: str
    params: Mapping[str, Any] = field(default_factory=dict)
    """As for a parent. With none, the call cannot be made for the code, and an error names it."""


@dataclass(frozen=True)
class Tokens:
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    more: str = ""
    results: Sequence[str] = ()
    page_size: Mapping[str, Any] = field(default_factory=dict)
    set: Mapping[str, Any] = field(default_factory=dict)
    token_after_last: bool = False
    endless: bool = False


@dataclass(frozen=True)
class Lists:
    rows: Sequence[str] = ()
    failures: Sequence[str] = ()


@dataclass(frozen=True)
class Home:
    region: str = ""
    """The one region that serves the operation, or "any" if each gives the same rows."""
    identity: str = ""
    """For resources that several regions list: the key that tells one from another."""
    region_field: str = ""


@dataclass(frozen=True)
class Account:
    """How a call says which account it is about."""

    param: str = ""
    """The parameter that must hold the caller's own id."""
    dimension: str = ""
    """That of Cost Explorer's filter, without which the management account gives its members' rows too."""
    is_of_organization: bool = False
    """Whether the rows are the whole organisation's, and its members may not read them."""


@dataclass(frozen=True)
class Quirks:
    """Those of one operation."""

    hides: Widening | None = None
    strangers: Widening | None = None
    parent: Parent | None = None
    omits: Sequence[Omission] = ()
    tokens: Tokens = field(default_factory=Tokens)
    lists: Lists | None = None
    home: Home = field(default_factory=Home)
    account: Account = field(default_factory=Account)
    is_metadata: bool = False
    """Whether a call costs next to nothing and gives no contents, so that it may be made before it is asked for."""


@functools.cache
def quirks_of(operation: Any) -> Quirks:
    """`operation` is botocore's model of one."""

    def all_of(kind: str) -> list[dict[str, Any]]:
        entries = entries_of(operation.service_model.service_name).get(kind, [])
        fitted = (_fitted(entry, operation) for entry in entries if holds_for(entry, operation.name))
        return [entry for entry in fitted if entry is not None]

    def first(kind: str, make: Any) -> Any:
        return next((make(**entry) for entry in all_of(kind)), None)

    return Quirks(
        first("hides", Widening),
        first("strangers", Widening),
        first("parent", Parent),
        [Omission(**entry) for entry in all_of("omits")],
        first("tokens", Tokens) or Tokens(),
        first("lists", Lists),
        first("home", Home) or Home(),
        first("account", Account) or Account(),
        bool(all_of("metadata")),
    )


@functools.cache
def entries_of(service: str) -> dict[str, list[dict[str, Any]]]:
    """By kind."""
    file = FOLDER / f"{service}.toml"
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}


def holds_for(entry: Mapping[str, Any], operation: str) -> bool:
    """An entry that names no operations holds for all but those under `but`."""

    def is_among(patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(operation, pattern) for pattern in patterns)

    return is_among(entry.get("operations", ["*"])) and not is_among(entry.get("but", []))


def _fitted(entry: Mapping[str, Any], operation: Any) -> dict[str, Any] | None:
    """The part of an entry that the installed botocore knows, which may be older or newer than the entry."""
    model, fitted = operation.service_model, {key: entry[key] for key in entry.keys() - {"operations", "but", "reason"}}
    if not all(entry[key] in model.operation_names for key in entry.keys() & {"listing", "call"}):
        return None
    takes = (model.operation_model(entry["call"]) if "call" in entry else operation).input_shape
    named = {*entry.get("params", ()), *entry.get("inputs", ()), *filter(None, [entry.get("param")])}
    if not named <= getattr(takes, "members", {}).keys():
        return None
    return fitted | {key: _known(entry[key], takes) for key in entry.keys() & {"set", "each", "page_size"}}


def _known(params: Mapping[str, Any], shape: Any) -> dict[str, Any]:
    members = getattr(shape, "members", {})
    return {
        name: _known(value, members[name]) if members[name].type_name == "structure" else value
        for name, value in params.items()
        if name in members
    }
