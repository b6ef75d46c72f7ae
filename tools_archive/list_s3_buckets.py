from collections.abc import Iterator
from typing import Any

from auto_tool_agent.tools import SCOPES, tool


@tool
def list_s3_buckets() -> list[dict[str, Any]]:
    """List the S3 buckets, each with its region and creation date."""
    return [row for row, _ in buckets_with_sessions()]


def buckets_with_sessions() -> Iterator[tuple[dict[str, Any], Any]]:
    """Each bucket's row, and a session that reaches it. The listing is global, so an account is read once."""
    profiles = {session.profile_name: session for session in reversed(SCOPES)}.values()
    accounts = {session.client("sts").get_caller_identity()["Account"]: session for session in profiles}
    for account, session in sorted(accounts.items()):
        s3 = session.client("s3")
        # Given a page size, S3 names each bucket's region too.
        for page in s3.get_paginator("list_buckets").paginate(PaginationConfig={"PageSize": 1000}):
            for bucket in page["Buckets"]:
                name = bucket["Name"]
                region = bucket.get("BucketRegion") or _region_of(s3, name)
                yield {"bucket": name, "created": bucket["CreationDate"], "region": region, "account": account}, session


def _region_of(s3: Any, bucket: str) -> str:
    location = s3.get_bucket_location(Bucket=bucket).get("LocationConstraint") or "us-east-1"
    return "eu-west-1" if location == "EU" else location
