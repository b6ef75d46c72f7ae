"""Hides the secret fields of a listing, so that the rest of it can pass."""

from collections.abc import Iterator
from typing import Any

from botocore.model import OperationModel, Shape

from auto_tool_agent.broker.aws_tables import read_table

MASK = "<masked>"

VALUE_MEMBERS = {"value", "variables"}
"""Of a structure such as {"name": "DB_PASSWORD", "value": "..."}, only these members are hidden."""


def mask_secrets(operation: OperationModel, response: dict[str, Any]) -> set[str]:
    """Masks them in place, and names the fields that held something."""
    entries = read_table("fields").get(operation.service_model.service_name, ())
    fields = {name for entry in entries if entry.ruling == "mask" for name in entry.names}
    return set(_mask_within(response, operation.output_shape, fields)) if fields and operation.output_shape else set()


def holds_mask(value: Any) -> bool:
    """Whether these parameters would write a mask over the value that it stands for."""
    if isinstance(value, dict | list):
        return any(map(holds_mask, value.values() if isinstance(value, dict) else value))
    return value in (MASK, MASK.encode())


def _mask_within(value: Any, shape: Shape, fields: set[str]) -> Iterator[str]:
    """Follows the shape, so that a key in the user's own data is never taken for a field."""
    if isinstance(value, list):
        for item in value:
            yield from _mask_within(item, getattr(shape, "member", shape), fields)  # an event stream has no member
    elif isinstance(value, dict) and shape.type_name == "map":
        for item in value.values():
            yield from _mask_within(item, shape.value, fields)
    elif isinstance(value, dict) and shape.type_name == "structure":
        for name in value.keys() & shape.members.keys():
            if name in fields or f"{shape.name}.{name}" in fields:
                clear, value[name] = value[name], _masked(value[name], shape.members[name])
                if value[name] != clear:
                    yield name
            yield from _mask_within(value[name], shape.members[name], fields)


def _masked(value: Any, shape: Shape) -> Any:
    """The value with its names and keys, and none of its content."""
    if not value:
        return value
    match shape.type_name:
        case "list":
            return [_masked(item, shape.member) for item in value]
        case "map":
            return {key: _masked(item, shape.value) for key, item in value.items()}
        case "structure" if not shape.is_document_type:
            hidden = [name for name in value if name.lower() in VALUE_MEMBERS]
            return value | {name: _masked(value[name], shape.members[name]) for name in hidden}
    return MASK.encode() if isinstance(value, bytes) else MASK
