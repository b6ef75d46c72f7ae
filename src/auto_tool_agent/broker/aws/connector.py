"""AWS as a connector. botocore is imported only when there is a call to make or an option to check."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from auto_tool_agent.broker.base import Connector, Context, Shortfall
from auto_tool_agent.broker.call_log import Call
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.regions import narrowed

if TYPE_CHECKING:
    from botocore.session import Session

    from auto_tool_agent.broker.aws.calls import AwsCaller
    from auto_tool_agent.broker.aws.sessions import Sessions

ALL = "all"

_REGION = re.compile(r"[a-z]{2,4}(-[a-z]+)+-\d+")
_SCOPE_VARIABLES = ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL")


class AwsConnector(Connector):
    """Its regions are those of --region, or else those of the latest request that names any."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._options = replace(context.options, region=context.options.region or _latest_regions(context.intents))

    @property
    def functions(self) -> Mapping[str, Callable[..., Any]]:
        return {
            "aws_scope": lambda: self._caller.scope(),
            "aws_regions": lambda profile: self._caller.regions(profile),
            "aws": lambda **call: self._caller.call(**call),
        }

    @staticmethod
    def recipe_key(options: Options, environment: Environment) -> list[object]:
        """The first profile and region are the default ones, so their order counts."""
        variables = sorted(item for item in environment.values.items() if item[0].startswith(_SCOPE_VARIABLES))
        wider = [options.org_role, sorted(options.skip_region), sorted(options.skip_account)]
        return [options.profile, options.region, variables, *[wider] * any(wider)]

    @property
    def scope(self) -> object:
        return self._options.region

    def check_options(self) -> None:
        check_aws_options(self._options)

    def narrowed(self, options: Options, tasks: Sequence[Intent]) -> Options:
        return replace(options, region=narrowed(self._options.region, _latest_regions(tasks)))

    def shortfalls(self, cells: Collection[int], code: str, intent: Intent) -> list[Shortfall]:
        everything = [call for call in self._context.call_log.calls if call.kind == "aws"]
        calls = [call for call in everything if call.cell in cells]
        delegated = [call for call in everything if call.part_of and call.part_of in cells]
        if not any(call.account for call in calls + delegated):
            return []
        from auto_tool_agent.broker.aws import coverage, listings

        found = [
            *listings.short_listings(calls, intent, code, self._caller.probe),
            *self._caller.queries.shortfalls(cells, intent),
            *coverage.lost_places(calls, self._sessions),
            *coverage.misdirected(calls, self._sessions),
        ]
        regions = self._options.region
        if regions or len(self._sessions.places) > 1:  # else the code may read where it likes
            found += coverage.unread_scopes(calls + delegated, self._sessions)
        if not regions and intent.hints_at_regions:
            found += coverage.only_the_default_region(calls + delegated, self._sessions)
        if regions and ALL not in regions:
            found += coverage.unsorted_buckets(self._context.cassette, cells, code, regions)
        return found

    def end_cell(self) -> None:
        if "_caller" in vars(self):
            self._caller.end_cell()

    def close(self) -> None:
        if "_caller" in vars(self):
            self._caller.queries.close()

    def is_own_word(self, text: str) -> bool:
        """Whether it is an enum's value in a service that the run has called."""
        from auto_tool_agent.tools.aws.layout import service_model

        services = {call.target.partition(":")[0] for call in _sent(self._context.call_log.calls)}
        models = map(service_model, services)
        return any(text in getattr(one.shape_for(name), "enum", ()) for one in models for name in one.shape_names)

    def report(self, report: Report, calls: Sequence[Call]) -> None:
        read = [call for call in _sent(calls) if not call.error or call.found_nothing]
        accounts, regions = {call.account for call in read}, {call.region for call in read}
        report.aws_scope = {"accounts": sorted(accounts), "regions": sorted(regions)}

    @cached_property
    def _sessions(self) -> "Sessions":
        from auto_tool_agent.broker.aws.sessions import Sessions

        return Sessions(self._options, self._context.environment)

    @cached_property
    def _caller(self) -> "AwsCaller":
        from auto_tool_agent.broker.aws.calls import AwsCaller

        return AwsCaller(self._sessions, self._context.call_log, self._context.grants, self._context.emit)


def _latest_regions(intents: Sequence[Intent]) -> tuple[str, ...]:
    return next((intent.regions for intent in reversed(intents) if intent.regions), ())


def _sent(calls: Sequence[Call]) -> list[Call]:
    return [call for call in calls if call.kind == "aws" and call.account]


def check_aws_options(options: Options) -> None:
    """Raises a UsageError for an --allow-aws, a --profile or a --region that cannot be meant."""
    odd_regions = [region for region in options.region if region != ALL and not _REGION.fullmatch(region)]
    if not (options.allow_aws or options.profile or odd_regions):
        return
    from botocore.session import Session

    session = Session()
    for subject in options.allow_aws:
        _check_operation(session, subject)
    for profile in options.profile:
        _check_profile(session, profile)
    if odd_regions:
        partitions = session.get_data("partitions")["partitions"]
        nearest = did_you_mean(odd_regions[0].lower(), (name for part in partitions for name in part["regions"]))
        raise UsageError(
            f'"{odd_regions[0]}" is not an AWS region.{nearest} --region takes one name such as us-east-1, or all. '
            "For a store that only imitates AWS, set AWS_REGION."
        )


def _check_operation(session: "Session", subject: str) -> None:
    from auto_tool_agent.broker.aws.sessions import find_operation

    form = "It takes one SERVICE:OPERATION, such as s3:PutObject."
    service, colon, operation = subject.partition(":")
    if not colon or "*" in subject:
        raise UsageError(f"--allow-aws {subject} names no single operation. {form}")
    try:
        find_operation(session, service, operation)
    except LookupError as error:
        raise UsageError(f"--allow-aws {subject}: {error} {form}") from None


def _check_profile(session: "Session", profile: str) -> None:
    from botocore.exceptions import ConfigParseError

    try:
        known = session.available_profiles
    except ConfigParseError as error:
        raise UsageError(f"{error}. Mend that file.") from None
    if not known:
        raise UsageError(f"--profile {profile}: there are no AWS profiles. Make one with `aws configure sso`.")
    if profile not in (ALL, *known):
        nearest = did_you_mean(profile, known)
        raise UsageError(f'There is no AWS profile "{profile}".{nearest} See: aws configure list-profiles')
