import boto3

from auto_tool_agent.tools import tool


@tool
def queue_names() -> list[str]:
    """List the names of the SQS queues."""
    return sorted(url.rpartition("/")[2] for url in boto3.client("sqs").list_queues().get("QueueUrls", []))
