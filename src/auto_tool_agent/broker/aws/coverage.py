"""Whether the calls covered every page of their listings, and the accounts and regions that were asked for."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from auto_tool_agent.broker.aws.sessions import UNKNOWN_ACCOUNT, Sessions
from auto_tool_agent.broker.base import Shortfall, some_of
from auto_tool_agent.broker.call_log import Call, Page
from auto_tool_agent.broker.cassette import Cassette
from auto_tool_agent.guest.paging import MOST_ITEMS, Paging
from auto_tool_agent.intent.reading import Intent

_ORDERING = re.compile(r"(sort|order)(by|order|criteria)?|descending|reverseorder|scanindexforward", re.I)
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


def page_of(paging: Paging, params: Mapping[str, Any], response: dict[str, Any]) -> Page:
    limit = paging.limit_in(params)
    listing = {name: value for name, value in params.items() if name != limit and name not in paging.inputs}
    token, next_token = paging.token_in(params), paging.token_after(response)
    return Page(
        listing=hash(repr(sorted(listing.items()))),
        token=repr(token) if token else "",
        next_token=repr(next_token) if next_token else "",
        token_name=paging.inputs[0],
        limit_name=limit,
        is_probe=bool(limit) and str(params[limit]) == "1" and not token,
        is_ordered=any(map(_ORDERING.fullmatch, params)),
        has_paginator=bool(paging.results),
    )


def unfinished_listings(calls: Sequence[Call], intent: Intent) -> list[Shortfall]:
    """A listing is judged by its latest page, so reading it again in full mends it."""
    latest: dict[tuple[str, str, str, int], tuple[Call, Page]] = {}
    awaiting: dict[tuple[str, str, str, str], tuple[str, str, str, int]] = {}
    for call in calls:
        if (page := call.page) and not page.is_probe:
            place = call.target, call.account, call.region
            key = (*place, page.listing)
            if key not in latest and (earlier := awaiting.get((*place, page.token))):
                latest.pop(earlier, None)  # some operations take the token in place of the other parameters
            latest[key] = call, page
            if page.next_token:
                awaiting[(*place, page.next_token)] = key
    by_operation: dict[str, list[tuple[Call, Page]]] = {}
    for call, page in latest.values():
        if page.next_token and not intent.is_met_by_a_start(page.is_ordered):
            by_operation.setdefault(call.target, []).append((call, page))
    return [
        Shortfall(
            f"A listing has pages left that were not read: {some_of(call.description for call, _ in left)}.",
            _remedy(target, left[0][1]),
        )
        for target, left in by_operation.items()
    ]


def _remedy(target: str, page: Page) -> str:
    if not page.has_paginator:
        return f"Call {target} again with the reply's {page.token_name}, until a reply has none."
    if page.limit_name:
        return f"Call {target} with no {page.limit_name}, PaginationConfig or break: one plain call gives every page."
    return (
        f"Read every page of the paginator of {target}, with no break and no MaxItems. "
        f"A plain call gives every page too, up to {MOST_ITEMS:,} items."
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


def unsorted_buckets(cassette: Cassette, cells: Collection[int], code: str, regions: Sequence[str]) -> list[Shortfall]:
    """`regions` are those that were named. A bucket whose region the listing leaves out may be anywhere."""
    if _MINDS_BUCKET_REGIONS.search(code):
        return []
    for entry in cassette.entries:
        arguments = entry.arguments
        is_listing = (arguments.get("service"), arguments.get("operation")) == ("s3", "ListBuckets")
        if is_listing and entry.cell in cells and entry.reply[1]:
            buckets = cassette.reply_of(entry).get("value", {}).get("response", {}).get("Buckets", [])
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
