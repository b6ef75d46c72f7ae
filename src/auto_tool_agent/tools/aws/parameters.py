"""The parameters that make a listing whole: those that bring back hidden rows, and those that keep strangers' out."""

from collections.abc import Collection, Mapping
from typing import Any

from auto_tool_agent.tools.aws.quirks import EVERY_VALUE, Parent, quirks_of


def widened(
    operation: Any, params: Mapping[str, Any], filters: Collection[str] = ()
) -> list[tuple[dict[str, Any], dict[str, Any], str]]:
    """The calls that together give every row. Each has its parameters, the columns that tell its rows from the
    others', and the one region that serves it, if only one does. What the caller gave is never changed, and a caller
    who `filters` the rows by their owner is not narrowed to the account's own.
    """
    quirks, whole = quirks_of(operation), dict(params)
    entries = [one for one in (quirks.hides, quirks.strangers) if one and params.keys().isdisjoint(one.unless)]
    entries = [entry for entry in entries if entry.owner_field not in filters]
    for entry in entries:
        whole = _merged(_spelt_out(entry.set, operation.input_shape), whole)
    calls: list[tuple[dict[str, Any], dict[str, Any], str]] = [(whole, {}, "")]
    for entry in entries:
        for name, values in entry.each.items():
            every = operation.input_shape.members[name].enum if values == EVERY_VALUE else values
            calls = [
                (
                    call | ({name: value} if value else {}),
                    columns | ({name: value} if isinstance(value, str) and name not in params else {}),
                    entry.only_in.get(str(value), region),
                )
                for call, columns, region in calls
                for value in ([params[name]] if name in params else every)
            ]
    return calls


def missing_owner(operation: Any, params: Mapping[str, Any]) -> Mapping[str, Any]:
    """What a call lacks whose filters only describe a state, as "encrypted" does: it looks no stranger's row up."""
    strangers = quirks_of(operation).strangers
    if not (strangers and strangers.state_filters) or params.keys() & {*strangers.unless, *strangers.set} != {
        "Filters"
    }:
        return {}
    return strangers.set if all(one.get("Name") in strangers.state_filters for one in params["Filters"]) else {}


def parent_to_walk(operation: Any, params: Mapping[str, Any]) -> Parent | None:
    parent = quirks_of(operation).parent
    if not parent or params.keys() >= parent.params.keys() or not params.keys().isdisjoint(parent.unless):
        return None
    return parent


def fed_from(row: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters of a call about this row."""
    return {name: [row[key[0]]] if isinstance(key, list) else row[key] for name, key in keys.items()}


def _spelt_out(value: Any, shape: Any) -> Any:
    if value == EVERY_VALUE and shape.type_name == "list":
        return list(shape.member.enum)
    if isinstance(value, dict) and shape.type_name == "structure":
        return {name: _spelt_out(item, shape.members[name]) for name, item in value.items()}
    return value


def _merged(ours: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    both = {name: _merged(ours[name], given[name]) for name in given if _are_dicts(ours.get(name), given[name])}
    return {**ours, **given, **both}


def _are_dicts(*values: Any) -> bool:
    return all(isinstance(value, dict) for value in values)
