"""The parts of a piece of data, as paths such as `items[].name`, so that two days' data can be compared."""

from collections.abc import Iterable
from typing import Any

_DEPTH, _KEYS = 6, 200


def outline(values: list[Any]) -> dict[str, list[str]]:
    """`always` holds the parts that every value has, `present` those that any has, `empty` those with nothing in."""
    found: dict[str, list[str]] = {"always": [], "present": [], "empty": []}
    _walk(values, "", True, found, _DEPTH)
    return found


def lost_parts(before: Iterable[str], now: dict[str, list[str]]) -> list[str]:
    """An empty list has lost nothing."""
    present = set(now["present"])
    beneath_empty = tuple(f"{part}{mark}" for part in now["empty"] for mark in ".[")
    return [part for part in before if part not in present and not part.startswith(beneath_empty)]


def _walk(values: list[Any], path: str, always: bool, found: dict[str, list[str]], depth: int) -> None:
    values = [value for value in values if value is not None]
    if not values:
        found["empty"].append(path)
    if not values or not depth:
        return
    if lists := [value for value in values if isinstance(value, list)]:
        _walk([item for items in lists for item in items], f"{path}[]", always, found, depth - 1)
    dicts = [value for value in values if isinstance(value, dict)]
    if dicts and not any(dicts):
        found["empty"].append(f"{path}.*")
    if members := _members_of_maps(dicts):
        _walk(members, f"{path}.*", always, found, depth - 1)
    for key in list(dict.fromkeys(key for one in dicts for key in one))[:_KEYS]:
        inner = [one[key] for one in dicts if key in one]
        everywhere = always and len(inner) == len(dicts) and not _is_map(dicts)
        found["present"].append(f"{path}.{key}")
        found["always"] += [f"{path}.{key}"] * everywhere
        _walk(inner, f"{path}.{key}", everywhere, found, depth - 1)


def _members_of_maps(dicts: list[dict[str, Any]]) -> list[Any]:
    """Also for one member alone, since a map may shrink to that."""
    members = [member for one in dicts for member in one.values()]
    return members if all(isinstance(member, dict) for member in members) else []


def _is_map(dicts: list[dict[str, Any]]) -> bool:
    """Whether the keys are data, as in {"web-1": {...}, "web-2": {...}}, and so may come and go."""
    members = _members_of_maps(dicts[:1])
    return len(members) > 1 and all(member.keys() == members[0].keys() for member in members)
