"""Whether the calls covered the accounts and regions that were asked for."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from botocore import xform_name

from auto_tool_agent.broker.aws.listings import called_plainly
from auto_tool_agent.broker.aws.sessions import UNKNOWN_ACCOUNT, Sessions
from auto_tool_agent.broker.base import Shortfall, some_of
from auto_tool_agent.broker.call_log import Call
from auto_tool_agent.broker.cassette import Cassette
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.tools.aws.errors import means_not_offered
from auto_tool_agent.tools.aws.layout import service_model
from auto_tool_agent.tools.aws.places import endpoint_entry, home_of
from auto_tool_agent.tools.aws.quirks import quirks_of

_FINDING_THE_WAY = {"sts:GetCallerIdentity", "ec2:DescribeRegions"}
# A table is in one place, and a query is billed wherever it is run.
_OF_AN_ATHENA_QUERY = re.compile(r"athena:(Start|Stop|Get|BatchGet)Query\w+")
_MINDS_BUCKET_REGIONS = re.compile(r"""BucketRegion|["']Region["']|get_bucket_location|head_bucket|read_aws""")

_DEFAULT_CLIENT = re.compile(r"""boto3\.(client|resource)\(\s*["'][\w-]+["']\s*\)""")
_DROPS_REPEATS = re.compile(
    r"\bset\(|\bfor\b[^{}]*\}|\] = |\bnot in\b|\bbreak\b|setdefault|fromkeys|unique|drop_duplicates|HomeRegion"
    r"|region_name [=!]=|[=!]= \w+\.region_name"
)
_SINGLES_OUT = re.compile(r"(Prefix|Dimensions|MetricDataQueries|LookupAttributes)$")
_REGION_OF_A_ROW = re.compile(r"""read_aws\((?:[^()]|\([^()]*\))*\b[Rr]egion(_name)?=\w+\[["']Region(Name)?["']\]""")

_EVERY_SCOPE = "Use read_aws, or loop over SCOPES."
_BUCKET_REGIONS = (
    "The listing of buckets is global, whatever the client's region. A bucket's region is "
    's3.get_bucket_location(Bucket=name)["LocationConstraint"] or "us-east-1". '
    "Keep only the buckets of the regions that were asked for."
)
_MOST_NAMED = 40


def lost_places(calls: Sequence[Call], sessions: Sessions) -> list[Shortfall]:
    """Names every account and region that gave nothing while others did, with the options that leave them out."""
    answered = [call for call in calls if not call.is_beyond_code]
    lost = [call for call in calls if call.is_beyond_code and not means_not_offered(call.error) and call.profile]
    profiles = {call.profile for call in lost} - {call.profile for call in answered}
    regions = {call.region for call in lost if call.profile not in profiles} - {call.region for call in answered}
    accounts = sorted(_account(sessions, profile) for profile in profiles)
    pairs = {
        (call.profile, call.region) for call in lost if call.profile not in profiles and call.region not in regions
    }
    pairs -= {(call.profile, call.region) for call in answered}
    places = [
        *(f"the account {account}" for account in accounts),
        *sorted(regions),
        *sorted(f"{region} of the account {_account(sessions, profile)}" for profile, region in pairs),
    ]
    if not (answered and places):
        return []
    flags = [*(f"--skip-account {one}" for one in accounts), *(f"--skip-region {one}" for one in sorted(regions))]
    remedy = f" If that is always so, add: {_named(flags, ' ')}" if flags else ""
    return [Shortfall(f"Nothing could be read from {_named(places, ', ')}.{remedy}")]


def unread_scopes(calls: Sequence[Call], sessions: Sessions) -> list[Shortfall]:
    """A call that failed counts as made: that it failed is a shortfall of its own."""
    by_service = defaultdict(list)
    for call in _reads(calls):
        is_for_the_caller = sessions.is_organization and quirks_of(_operation(call)).account.is_of_organization
        if not (is_for_the_caller or _OF_AN_ATHENA_QUERY.fullmatch(call.target)):
            by_service[_service(call)].append(call)
    unread = {service: _unread(own, sessions) for service, own in by_service.items()}
    if not all(unread.values()):  # calls about the rows of a whole listing go only where those rows are
        unread = {service: places for service, places in unread.items() if any(map(_lists_all, by_service[service]))}
    lacking = [f"{service} in {some_of(places, ', ')}" for service, places in unread.items() if places]
    return [Shortfall(f"This was asked for but not read: {some_of(lacking)}.", _EVERY_SCOPE)] if lacking else []


def unmet_hint(calls: Sequence[Call], sessions: Sessions, intent: Intent) -> list[Shortfall]:
    """For a request that speaks of regions in a way that we do not understand. A cell that widened them has judged."""
    read = {call.region for call in _reads(calls) if not home_of(_operation(call), call.region)}
    if not read or read - {region for _, region in sessions.places} or not intent.hints_at_regions(read):
        return []
    text = (
        f"The request speaks of regions, and only {', '.join(sorted(read))} was read. "
        "Say which with --region NAME or --region all."
    )
    return [Shortfall(text, 'Give read_aws region="all", or region=[...] with the names of those that are meant.')]


def misdirected(calls: Sequence[Call], sessions: Sessions, code: str) -> list[Shortfall]:
    """Calls about single things that all went to the first place, though the code had listed those of others.

    In the first account's other regions, a name from elsewhere is not found, or else is in both and so comes twice.
    """
    first, reads = sessions.name_in_scope("default"), _reads(calls)
    about_one = [call for call in reads if call.profile == "default" and not _lists(call)]
    if first == "default":  # then a call that read_aws or SCOPES sent there on purpose bears that name too
        about_one = [call for call in about_one if _has_default_client(_service(call), code)]
    times = Counter((call.cell, call.description) for call in about_one if not (call.page and call.page.token))
    astray = [call for call in about_one if times[call.cell, call.description] > 1 and _DEFAULT_CLIENT.search(code)]
    if "SCOPES" in code:
        astray += [call for call in about_one if call.found_nothing and _has_default_client(_service(call), code)]
    astray = [call for call in astray if call.subject and not home_of(_operation(call), call.region)]
    suspects = {
        "account": (about_one, [call for call in reads if call.profile not in ("default", first)]),
        "region": (astray, [call for call in reads if astray and call.region != astray[0].region]),
    }
    for kind, (here, elsewhere) in suspects.items():
        listed = {_service(call) for call in elsewhere if call.page and call.page.rows}
        strays = {call.target for call in here if _service(call) in listed}
        if strays := strays - {call.target for call in elsewhere}:
            text = f"{some_of(sorted(strays))} went only to the first {kind}, though the rows came from several."
            return [Shortfall(text, "Make that call with read_aws, and give it the row's value as it is.")]
    return []


def counted_twice(calls: Sequence[Call], sessions: Sessions, code: str) -> list[Shortfall]:
    """A loop over `SCOPES` that got the same rows in each region, in code that shows no sign of dropping repeats."""
    if "SCOPES" not in code or _DROPS_REPEATS.search(code):
        return []
    regions, times = Counter(profile for profile, _ in sessions.places), Counter[tuple[int, str, str, str]]()
    for call in _reads(calls):
        if (page := call.page) and page.rows and _lists(call):
            is_global = home_of(page.request.operation, call.region) and not page.token
            seen = [page.request.key[-1]] if is_global else page.identities
            times.update((call.cell, call.profile, call.target, one) for one in seen)
    for (_, profile, target, _), count in times.items():
        service, _, name = target.partition(":")
        if count >= regions[profile] > 1 and called_plainly(name, code):
            remedy = f'Use read_aws("{service}", "{xform_name(name)}"), which gives each row once.'
            return [Shortfall(f"{target} gave the same rows in each of {regions[profile]} regions.", remedy)]
    return []


def read_in_every_account(calls: Sequence[Call], code: str) -> list[Shortfall]:
    """A row's region does not say whose it is, so for the rows of two accounts each account is read twice."""
    if not _REGION_OF_A_ROW.search(code) or "Account=" in code:
        return []
    pages = [(call, call.page) for call in _reads(calls) if call.page and call.page.rows and not call.page.token]
    times = Counter((call.cell, call.target, call.region, page.request.key[-1], call.profile) for call, page in pages)
    accounts = Counter(key[:-1] for key, count in times.items() if count > 1)
    for (_, target, region, _), count in accounts.items():
        if count > 1:
            text = f"{target} in {region} was read in every account for each row, so its rows came more than once."
            return [Shortfall(text, 'Beside the row\'s region, give read_aws Account=row["Account"].')]
    return []


def refuse_after_a_loss(name: str, calls: Sequence[Call]) -> None:
    """Code is not told that a listing lacks a place, and may take what it did not see for unused. `name` is a write."""
    if not any(call.error for call in calls):
        return
    latest = {(call.target, call.profile, call.region): call for call in calls if call.kind == "aws"}.values()
    answered = {call.target for call in latest if call.page}
    for call in latest:
        if call.is_beyond_code and not means_not_offered(call.error) and call.target in answered and _lists(call):
            cause = f"{call.description} failed ({call.error}), so the code has seen only some of the rows"
            remedy = "Leave out what cannot be read, with --skip-region or --skip-account."
            raise CallFailed("refused", f"{name} is refused: {cause}. {remedy}")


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


def _has_default_client(service: str, code: str) -> bool:
    return bool(re.search(rf"""boto3\.(client|resource)\(\s*(["']{service}["']|\w)|Session\(\)""", code))


def _reads(calls: Sequence[Call]) -> list[Call]:
    made = [call for call in calls if call.profile and (call.account or call.is_beyond_code)]
    return [call for call in made if not call.changed and call.target not in _FINDING_THE_WAY]


def _lists(call: Call) -> bool:
    """Whether it asks for all that there is, and not for things that it names."""
    if not call.page:
        return not call.subject
    return not any(
        re.search(r"(Id|Name|Arn|Url|Identifier)s?$|^Bucket$", name, re.I) for name in call.page.request.params
    )


def _lists_all(call: Call) -> bool:
    """Nor does it name them by a prefix, a metric's dimension or the like."""
    return _lists(call) and not (call.page and any(map(_SINGLES_OUT.search, call.page.request.params)))


def _unread(calls: Sequence[Call], sessions: Sessions) -> list[str]:
    read = {(_account(sessions, call.profile), call.region) for call in calls}
    accounts, operations = {account for account, _ in read}, {_operation(call) for call in calls}
    has_several_profiles = len({profile for profile, _ in sessions.places}) > 1
    places = []
    for profile, region in sessions.places:
        account = _account(sessions, profile)
        if (account, region) in read:
            continue
        if all(home_of(operation, region) for operation in operations):
            places += [f"the profile {profile}"] * (account not in accounts)
        elif _is_offered(next(iter(operations)), region):
            places.append(f"{region} of the profile {profile}" if has_several_profiles else region)
    return places


def _is_offered(operation: Any, region: str) -> bool:
    """A service or a region that botocore's table lacks counts as offered."""
    partition, entry = endpoint_entry(operation.service_model, region)
    return not entry or region not in partition["regions"] or region in entry["endpoints"]


def _service(call: Call) -> str:
    return call.target.partition(":")[0]


def _operation(call: Call) -> Any:
    service, _, name = call.target.partition(":")
    return service_model(service).operation_model(name)


def _account(sessions: Sessions, profile: str) -> str:
    """Two profiles of one account are one. Where it is unknown, the profile stands for it."""
    name = sessions.name_in_scope(profile)
    account = sessions.account(name)
    return name if account == UNKNOWN_ACCOUNT else account


def _named(names: Iterable[str], separator: str) -> str:
    return some_of(names, separator, _MOST_NAMED)
