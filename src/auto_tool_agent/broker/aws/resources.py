"""What botocore's models tell of a write: the ids of the resources that it names, and the form of its reply."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from botocore.model import OperationModel, Shape
from botocore.validate import ParamValidator

from auto_tool_agent.guest.wire import STAND_IN, CallFailed

_ID = re.compile(r"(Id|ID|Arn|ARN|Identifier|QueueUrl)s?(List)?$|^(id|arn)s?$")
_NAME = re.compile(r"(Name|^name)s?$|^(Bucket|Keys?|Resources)$")
_DOCUMENTED_AS_AN_ID = re.compile(r"(<p>)?\s*(\w+ ){1,4}(names?|IDs?|ARNs?|Amazon Resource Names?|identifiers?)\b")
_NO_RESOURCE = re.compile(
    r"(?i:token|password)|^(?i:Tag(s|Set|ging|List|Specifications)|(External|Request|Requester|Owner|Reservation)Id)$"
    r"|^Expression|^ExpectedBucketOwner$|^SSECustomer"
)
_FAILURES = re.compile(r"(?i)errors|fail|unprocessed|unsuccessful")
_STATEMENT_HEAD = re.compile(
    r"(?is)(?:\s|--[^\n]*|/\*.*?\*/)*(.*?)(?=['(;]|\s(?:as|select|set|using|values|where|with)\b|$)"
)
_GIVES_NO_ROWS = re.compile(r"(?i)(alter|create|delete|drop|insert|merge|msck|optimize|unload|update|vacuum)\b")
_LONGEST_ID, _DEPTH = 2048, 3

Resources = dict[str, list[str]]


def named_in(operation: OperationModel, params: dict[str, Any]) -> Resources:
    """Maps, blobs, tags and all that the model marks sensitive are left out, so no value or body is among them."""
    return _grouped(_asked(operation, params))


def seen_by(operation: OperationModel, params: dict[str, Any]) -> list[str]:
    """What a read looks at: the ids that it names, or else all of its subject, as a query may."""
    ids = [] if _statement(operation, params) else [one for _, one in _asked(operation, params)]
    return ids or [subject_of(operation)]


def gives_rows(operation: OperationModel, params: dict[str, Any]) -> bool:
    """Whether it is a statement that counts as a write and may yet be run for its result, as EXECUTE is."""
    return bool(head := _statement(operation, params)) and not _GIVES_NO_ROWS.match(head)


def changed_by(operation: OperationModel, params: dict[str, Any], response: dict[str, Any]) -> Resources:
    """Those that the request names and those that it created, less any that a batch's reply lists as failed."""
    shape = operation.output_shape
    failures = {name: value for name, value in response.items() if _FAILURES.search(name) and isinstance(value, list)}
    failed = {value for _, value in _ids(failures, shape, is_request=True)}
    replied = list(_ids({name: response[name] for name in response.keys() - failures}, shape, is_request=False))
    own = [(name, value) for name, value in replied if _ID.sub("", name).lower() in operation.name.lower()]
    return _grouped(pair for pair in (*_asked(operation, params), *(own or replied)) if pair[1] not in failed)


def subject_of(operation: OperationModel) -> str:
    """The same for DeleteVolume and DescribeVolumes."""
    return re.sub(r"^(Batch)?[A-Z][a-z]+|(ies|y|e?s|e)?(V\d)?$", "", operation.name)


def check_parameters(operation: OperationModel, params: dict[str, Any]) -> None:
    """As a client does before it sends, but for what its handlers would fill in or convert first."""
    shape = operation.input_shape
    if shape is None or operation.service_model.service_name == "glacier":
        return
    filled = dict.fromkeys(operation.idempotent_members, "0" * 36) | params
    filled |= {"CopySource": "bucket/key"} if "CopySource" in params else {}
    if (errors := ParamValidator().validate(filled, shape)).has_errors():
        raise CallFailed("parameters", errors.generate_report())


def stand_in_for(operation: OperationModel) -> dict[str, Any]:
    """A reply of the right form, so that a loop which reads it goes on to its other writes."""
    metadata = {"RequestId": STAND_IN, "HTTPStatusCode": 200, "HTTPHeaders": {}, "RetryAttempts": 0}
    return {**(_stand_in(operation.output_shape, 4) if operation.output_shape else {}), "ResponseMetadata": metadata}


def _stand_in(shape: Shape, depth: int) -> Any:
    match shape.type_name:
        case "structure":
            members = shape.members.items() if depth > 0 else ()
            return {name: _stand_in(one, 0 if _FAILURES.search(name) else depth - 1) for name, one in members}
        case "list":
            return [_stand_in(shape.member, depth)] if depth > 0 else []
    blank = {"string": STAND_IN, "blob": b"", "map": {}, "boolean": False, "timestamp": datetime.now(UTC)}
    return blank.get(shape.type_name, 0)


def _asked(operation: OperationModel, params: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if head := _statement(operation, params):
        yield "QueryString", head
    yield from _ids(params, operation.input_shape, is_request=True)


def _statement(operation: OperationModel, params: dict[str, Any]) -> str:
    """An Athena statement's verb and table, such as "DROP TABLE t". It is cut before any value."""
    found = operation.name == "StartQueryExecution" and _STATEMENT_HEAD.match(str(params.get("QueryString", "")))
    return (" ".join(found[1].split()[:8]) or "a statement") if found else ""


def _ids(values: Any, shape: Shape | None, is_request: bool, depth: int = _DEPTH) -> Iterator[tuple[str, str]]:
    if shape is None or not isinstance(values, dict) or not depth:
        return
    for name, member in getattr(shape, "members", {}).items():
        item = getattr(member, "member", member)
        if (
            name not in values
            or _NO_RESOURCE.search(name)
            or any(one.metadata.get("sensitive") for one in (member, item))
        ):
            continue
        for value in values[name] if isinstance(values[name], list | tuple) else [values[name]]:
            if item.type_name == "structure":
                yield from _ids(value, item, is_request, depth - 1)
            elif _could_be_an_id(value, item) and _names_a_resource(name, member, is_request, depth == _DEPTH):
                yield name, value


def _could_be_an_id(value: Any, shape: Shape) -> bool:
    is_free_text = shape.type_name == "string" and not shape.enum and isinstance(value, str)
    return is_free_text and 0 < len(value) <= _LONGEST_ID and value.isprintable()


def _names_a_resource(name: str, member: Shape, is_request: bool, is_at_top: bool) -> bool:
    """Some services give a parameter a bare noun, as ECS does `cluster`. Then its documentation tells."""
    if _ID.search(name):
        return True
    return is_request and bool(_NAME.search(name) or (is_at_top and _DOCUMENTED_AS_AN_ID.match(member.documentation)))


def _grouped(pairs: Iterator[tuple[str, str]]) -> Resources:
    """Each id once, under the first name that it had."""
    names: dict[str, str] = {}
    for name, value in pairs:
        names.setdefault(value, name)
    grouped: Resources = {}
    for value, name in names.items():
        grouped.setdefault(name, []).append(value)
    return grouped
