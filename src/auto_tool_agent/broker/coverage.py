"""Whether the calls covered the accounts and regions that were asked for."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from auto_tool_agent.broker.aws_sessions import UNKNOWN_ACCOUNT, Sessions
from auto_tool_agent.broker.ledger import Call
from auto_tool_agent.broker.shortfall import Shortfall, some_of
from auto_tool_agent.broker.tape import Tape

# botocore's endpoints data has these in several regions or not at all, but each region gives the same answer.
_SAME_EVERYWHERE = {"s3", "route53domains", "globalaccelerator", "pricing", "cur", "cost-optimization-hub", "freetier"}
_FINDING_THE_WAY = {"sts:GetCallerIdentity", "ec2:DescribeRegions"}
_MINDS_BUCKET_REGIONS = re.compile(r"""BucketRegion|["']Region["']|get_bucket_location|head_bucket|read_aws""")

_EVERY_SCOPE = "Use read_aws, or loop over SCOPES."
_BUCKET_REGIONS = (
    "The listing of buckets is global, whatever the client's region. A bucket's region is "
    's3.get_bucket_location(Bucket=name)["LocationConstraint"] or "us-east-1". '
    "Keep only the buckets of the regions that were asked for."
)


def unread_scopes(calls: Sequence[Call], sessions: Sessions) -> list[Shortfall]:
    """A call that failed counts as made: that it failed is a shortfall of its own."""
    by_service: dict[str, set[tuple[str, str]]] = {}
    for call in calls:
        if call.kind == "aws" and call.account and not call.changed and call.target not in _FINDING_THE_WAY:
            read = by_service.setdefault(call.target.partition(":")[0], set())
            read.add((_account(sessions, call.profile), call.region))
    lacking = [
        f"{service} in {some_of(places, ', ')}"
        for service, read in by_service.items()
        if (places := _unread(service, read, sessions))
    ]
    return [Shortfall(f"This was asked for but not read: {some_of(lacking)}.", _EVERY_SCOPE)] if lacking else []


def unsorted_buckets(tape: Tape, cells: Collection[int], code: str, regions: Sequence[str]) -> list[Shortfall]:
    """`regions` are those that were named. A bucket whose region the listing leaves out may be anywhere."""
    if _MINDS_BUCKET_REGIONS.search(code):
        return []
    for entry in tape.entries:
        arguments = entry.arguments
        is_listing = (arguments.get("service"), arguments.get("operation")) == ("s3", "ListBuckets")
        if is_listing and entry.cell in cells and entry.reply[1]:
            buckets = tape.reply_of(entry).get("value", {}).get("response", {}).get("Buckets", [])
            if any(bucket.get("BucketRegion") not in regions for bucket in buckets):
                text = f"s3:ListBuckets gave the buckets of every region, not only those of {', '.join(regions)}."
                return [Shortfall(text, _BUCKET_REGIONS)]
    return []


def _unread(service: str, read: set[tuple[str, str]], sessions: Sessions) -> list[str]:
    scopes = sessions.scope["scopes"]
    has_several_profiles = len({profile for profile, _ in scopes}) > 1
    accounts = {account for account, _ in read}
    places = []
    for profile, region in scopes:
        account = _account(sessions, profile)
        if (account, region) in read:
            continue
        reach = _reach(sessions, service, region)
        if reach == "regional":
            places.append(f"{region} of the profile {profile}" if has_several_profiles else region)
        elif reach == "global" and account not in accounts:
            places.append(f"the profile {profile}")
    return places


def _reach(sessions: Sessions, service: str, region: str) -> Literal["global", "regional", "absent"]:
    """A service or a region that botocore's endpoints data lacks counts as regional."""
    if service in _SAME_EVERYWHERE:
        return "global"
    client = sessions.client("default", service, sessions.region("default"))
    for partition in client._loader.load_data("endpoints")["partitions"]:
        entry = partition["services"].get(client.meta.service_model.endpoint_prefix)
        if entry and region in partition["regions"]:
            if not entry.get("isRegionalized", entry["endpoints"].keys() & partition["regions"].keys()):
                return "global"
            return "regional" if region in entry["endpoints"] else "absent"
    return "regional"


def _account(sessions: Sessions, profile: str) -> str:
    """Two profiles of one account are one. Where it is unknown, the profile stands for it."""
    name = sessions.scope["scopes"][0][0] if profile == "default" else profile
    account = sessions.account(name)
    return name if account == UNKNOWN_ACCOUNT else account
