from typing import Any

from auto_tool_agent.tools import SCOPES, tool


@tool
def list_lambda_functions() -> list[dict[str, Any]]:
    """List the Lambda functions, with their runtime, memory, timeout, code size and when they were last modified."""
    rows = {  # by ARN, since two profiles may reach one account
        function["FunctionArn"]: _row(function, session.region_name)
        for session in SCOPES
        for page in session.client("lambda").get_paginator("list_functions").paginate()
        for function in page["Functions"]
    }
    return list(rows.values())


def _row(function: dict[str, Any], region: str) -> dict[str, Any]:
    return {
        "function": function["FunctionName"],
        "runtime": function.get("Runtime"),  # a container image has none
        "memory_mb": function["MemorySize"],
        "timeout_seconds": function["Timeout"],
        "code_bytes": function["CodeSize"],
        "modified": function["LastModified"],
        "region": region,
        "account": function["FunctionArn"].split(":")[4],
    }
