"""Hints for the names that boto3 does not know."""

import re
from collections.abc import Collection

from auto_tool_agent.guest.hints.context import ErrorContext, did_you_mean, fold, is_a, listed, nearest

_READS = re.compile(r"(list|describe|get)_?(all_)?", re.IGNORECASE)


def unknown_service(context: ErrorContext) -> str:
    if is_a(context.error, "ResourceNotExistsError"):
        return "Use boto3.client, not boto3.resource."
    found = re.match(r"Unknown service: '(.*?)'\. Valid service names are: (.*)", context.message)
    if not found:
        return ""
    return did_you_mean(nearest(found[1], found[2].split(", "))).strip() or "Use the service's name in the AWS CLI."


def unknown_method(context: ErrorContext) -> str:
    if not (isinstance(context.error, AttributeError) and is_a(context.error.obj, "BaseClient")):
        return ""
    methods = vars(context.error.obj)["meta"].method_to_api_mapping
    return _nearest_methods(context.error.name or "", methods)


def unknown_paginator(context: ErrorContext) -> str:
    if is_a(context.error, "OperationNotPageableError"):
        return f"It has no paginator. Call it directly: client.{vars(context.error)['kwargs']['operation_name']}(...)"
    if (
        not isinstance(context.error, KeyError)
        or context.is_in_written_code
        or "get_paginator" not in context.functions()
    ):
        return ""
    client = context.local_of_library("BaseClient")
    return _nearest_methods(context.error.args[0], client.meta.method_to_api_mapping) if client else ""


def wrong_parameters(context: ErrorContext) -> str:
    if not is_a(context.error, "ParamValidationError"):
        return ""
    hint = ""
    for unknown, choices in re.findall(r'Unknown parameter in .*?: "(.*?)", must be one of: (.*)', context.message)[:2]:
        near = nearest(unknown, choices.split(", "))
        known = f"the parameters are {listed(choices.split(', '))}" if choices else "it takes no parameters"
        hint += f"For {unknown!r}, write {' or '.join(map(repr, near))}. " if near else f"Drop {unknown!r}: {known}. "
    operation = context.local_of_library("OperationModel")
    if operation and operation.input_shape and (required := operation.input_shape.required_members):
        hint += f"{operation.name} requires {listed(required)}."
    return hint.strip()


def _nearest_methods(name: str, methods: Collection[str]) -> str:
    """A read is matched with reads alone, by its noun: list_instances means describe_instances, not stop_instances."""
    reads = [method for method in methods if _READS.match(method)]
    if (verb := _READS.match(name)) and fold(name) not in map(fold, methods):
        nouns = {method: method.partition("_")[2] for method in reads}
        wanted = name[verb.end() :]
        near = [method for noun in nearest(f"_{wanted}", nouns.values()) for method in reads if nouns[method] == noun]
    else:
        near = nearest(name, methods)
    listings = sorted((method for method in reads if not method.startswith("get")), key=len)
    return did_you_mean(near[:3]).strip() or f"Some of its methods are {listed(listings or reads)}."
