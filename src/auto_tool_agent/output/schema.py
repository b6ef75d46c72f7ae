"""The schema that a caller holds an answer to: a JSON Schema, or a type that Pydantic can check."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import simplejson

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.guest.preview import clip

_FAULTS_SHOWN, _FAULT_CHARACTERS = 3, 200

_Fault = tuple[tuple[str | int, ...], str]


@dataclass(frozen=True)
class Schema:
    """It takes the place of the request's `OutputSpec`."""

    text: str
    """As a JSON Schema, for the model."""
    faults_in: Callable[[str], Iterator[_Fault]]
    parse: Callable[[str], Any] = json.loads

    def unmet(self, answer: Answer) -> str | None:
        faults = [
            f"answer{''.join(f'[{part!r}]' for part in place)}: {clip(fault, _FAULT_CHARACTERS)}"
            for place, fault in islice(self.faults_in(as_json(answer)), _FAULTS_SHOWN)
        ]
        return f"The answer does not fit the schema. {'; '.join(faults)}." if faults else None

    def applied(self, answer: Answer) -> Answer:
        """Nothing is mended: what was checked is what is delivered."""
        return answer


def as_json(answer: Answer) -> str:
    return simplejson.dumps(answer.value)


def read_schema(given: object) -> Schema:
    """From a file's path, a dict or a type."""
    if isinstance(given, str | Path):
        try:
            return _json_schema(json.loads(Path(given).expanduser().read_bytes()))
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot read the schema {given}: {error}. --schema takes a JSON Schema file.") from error
    return _json_schema(dict(given)) if isinstance(given, Mapping) else _pydantic_type(given)


def _json_schema(schema: Any) -> Schema:
    import jsonschema
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    latest = jsonschema.Draft202012Validator
    kind = jsonschema.validators.validator_for(schema, latest) if isinstance(schema, dict) else latest
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise UsageError(f"The schema is no JSON Schema: {error.message}. Mend it at {error.json_path}.") from None
    # Unlike the default one, an empty registry fetches nothing.
    registry: Any = Registry()
    root = DRAFT202012.detect(schema).create_resource(schema)
    _check_references(root, registry.resolver_with_root(root))
    validator = kind(schema, registry=registry, format_checker=kind.FORMAT_CHECKER)

    def faults_in(text: str) -> Iterator[_Fault]:
        return ((tuple(error.absolute_path), error.message) for error in validator.iter_errors(json.loads(text)))

    return Schema(json.dumps(schema, ensure_ascii=False), faults_in)


def _check_references(resource: Any, resolver: Any) -> None:
    """Now, before a model has been paid."""
    from referencing.exceptions import Unresolvable

    if isinstance(resource.contents, dict) and (reference := resource.contents.get("$ref")):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise UsageError(
                f"The schema refers to {reference}, which it does not hold. Nothing is fetched: copy it into $defs."
            ) from None
    for part in resource.subresources():
        _check_references(part, resolver.in_subresource(part))


def _pydantic_type(kind: Any) -> Schema:
    import pydantic

    try:
        adapter = pydantic.TypeAdapter(kind)
        described = adapter.json_schema()
    except (pydantic.PydanticUserError, TypeError) as error:
        raise UsageError(f"{kind!r} is no schema. Give a Pydantic model, a JSON Schema or its file.") from error

    def parse(text: str) -> Any:
        return adapter.validate_json(text, strict=True)  # else "3" would be a number in the value, and text in the file

    def faults_in(text: str) -> Iterator[_Fault]:
        try:
            parse(text)
        except pydantic.ValidationError as error:
            yield from ((fault["loc"], fault["msg"]) for fault in error.errors())

    return Schema(json.dumps(described, ensure_ascii=False), faults_in, parse)
