from collections import Counter
from typing import Any

from auto_tool_agent.tools import tool
from sandbox.list_s3_buckets import buckets_with_sessions


@tool
def s3_storage_classes(bucket: str | None = None) -> list[dict[str, Any]]:
    """List the storage classes used in each S3 bucket, with their objects and bytes.

    An empty bucket has one row with no class. Old versions of objects are left out.
    """
    rows = []
    for found, session in buckets_with_sessions():
        if bucket in (None, found["bucket"]):
            name, place = found["bucket"], {"region": found["region"], "account": found["account"]}
            objects, sizes = _totals(session.client("s3", region_name=found["region"]), name)
            rows += [
                {"bucket": name, "storage_class": kind, "objects": objects[kind], "bytes": sizes[kind], **place}
                for kind in sorted(objects) or [None]
            ]
    if bucket and not rows:
        raise LookupError(f'There is no bucket "{bucket}" in the accounts that were read.')
    return rows


def _totals(s3: Any, bucket: str) -> tuple[Counter[Any], Counter[Any]]:
    objects: Counter[Any] = Counter()
    sizes: Counter[Any] = Counter()
    for page in s3.get_paginator("list_objects_v2").paginate(Bucket=bucket):
        for item in page.get("Contents", []):
            kind = item.get("StorageClass", "STANDARD")
            objects[kind] += 1
            sizes[kind] += item["Size"]
    return objects, sizes
