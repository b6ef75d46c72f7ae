from typing import Any

from auto_tool_agent.tools import tool
from sandbox.s3_storage_classes import s3_storage_classes


@tool
def s3_bucket_sizes(bucket: str | None = None) -> list[dict[str, Any]]:
    """List the total size in bytes and the count of objects of each S3 bucket, largest first.

    It lists every object, so the number is exact and a large bucket is slow. Old versions are left out.
    """
    totals: dict[str, dict[str, Any]] = {}
    for row in s3_storage_classes(bucket):
        name, place = row["bucket"], {"region": row["region"], "account": row["account"]}
        total = totals.setdefault(name, {"bucket": name, "objects": 0, "bytes": 0, **place})
        total["objects"] += row["objects"]
        total["bytes"] += row["bytes"]
    return sorted(totals.values(), key=lambda total: -total["bytes"])
