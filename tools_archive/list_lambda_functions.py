from typing import Any

from auto_tool_agent.tools import read_aws, tool


@tool
def list_lambda_functions() -> list[dict[str, Any]]:
    """List the Lambda functions, with their runtime, memory, timeout, code size and when they were last modified."""
    return [_row(function) for function in read_aws("lambda", "list_functions")]


def _row(function: dict[str, Any]) -> dict[str, Any]:
    return {
        "function": function["FunctionName"],
        "runtime": function.get("Runtime"),  # a container image has none
        "memory_mb": function["MemorySize"],
        "timeout_seconds": function["Timeout"],
        "code_bytes": function["CodeSize"],
        "modified": function["LastModified"],
        "region": function["Region"],
        "account": function["Account"],
    }
