"""AWS as a connector. botocore is imported only when there is a call to make or an option to check."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from auto_tool_agent.broker.base import Connector, Context, RecipeScope, Shortfall
from auto_tool_agent.broker.call_log import Call
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.core.options import Options
from auto_tool_agent.core.report import Report
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.intent.regions import narrowed

if TYPE_CHECKING:
    from botocore.session import Session

    from auto_tool_agent.broker.aws.calls import AwsCaller
    from auto_tool_agent.broker.aws.sessions import Sessions

ALL = "all"

_REGION = re.compile(r"[a-z]{2,4}(-[a-z]+)+-\d+")
_ACCOUNT = re.compile(r"[0-9]{12}")
_ROLE = re.compile(r"/?([\w+=,.@-]+/)*[\w+=,.@-]{1,64}", re.ASCII)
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
            "aws_account": lambda profile: self._sessions.columns(profile),
            "aws": lambda **call: self._caller.call(**call),
        }

    @staticmethod
    def recipe_key(options: Options, environment: Environment) -> list[object]:
        """The first profile and region are the default ones, so their order counts."""
        variables = sorted(item for item in environment.values.items() if item[0].startswith(_SCOPE_VARIABLES))
        wider = [options.org_role, sorted(options.skip_region), sorted(options.skip_account)]
        return [options.profile, options.region, variables, *[wider] * any(wider)]

    @staticmethod
    def recipe_scope() -> RecipeScope:
        from auto_tool_agent.broker.aws.recipe_scope import AwsRecipeScope

        return AwsRecipeScope(_SCOPE_VARIABLES)

    @property
    def scope(self) -> object:
        return self._options.region

    def rights_used(self, calls: Sequence[Call]) -> Mapping[str, Iterable[str]]:
        made = {call.target for call in calls if call.kind == "aws"}
        granted = {right.subject for right in self._context.grants.held}
        return {"aws_grants": made & granted, "aws_reads": made - granted}

    def check_options(self) -> None:
        """At a terminal it also asks for MFA codes, before anything else is on the screen."""
        check_aws_options(self._options)
        if os.isatty(0) and self._is_meant:
            self._sessions.ask_for_codes()

    def check_login(self) -> None:
        try:
            if self._is_meant:
                self._sessions.check_login()
        except CallFailed as failure:
            if failure.kind == "login":  # an outage may pass
                raise UsageError(str(failure)) from None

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
            *coverage.misdirected(calls, self._sessions, code),
            *coverage.counted_twice(calls, self._sessions, code),
            *coverage.read_in_every_account(calls, code),
        ]
        regions = self._options.region
        if regions or len(self._sessions.places) > 1:  # else the code may read where it likes
            found += coverage.unread_scopes(calls + delegated, self._sessions)
        if not (self._context.options.region or ALL in regions):
            found += coverage.unmet_hint(calls + delegated, self._sessions, intent)
        if regions and ALL not in regions:
            found += coverage.unsorted_buckets(self._context.cassette, cells, code, regions)
        return found

    def may_change(self) -> list[str]:
        """A grant may also be for a read, such as that of a secret."""
        names = [right.subject for right in self._context.grants.held if right.kind == "aws"]
        if not names:
            return []
        from auto_tool_agent.broker.aws.policy import may_write

        return [name for name in dict.fromkeys(names) if may_write(name)]

    def end_cell(self) -> None:
        if "_caller" in vars(self):
            self._caller.end_cell()

    def close(self) -> None:
        if "_caller" in vars(self):
            self._caller.queries.close()

    def is_own_word(self, text: str) -> bool:
        """Whether it is the name of a service that the run has called, or an enum's value there."""
        from auto_tool_agent.tools.aws.layout import service_model

        services = {call.target.partition(":")[0] for call in _sent(self._context.call_log.calls)}
        shapes = (model.shape_for(name) for model in map(service_model, services) for name in model.shape_names)
        return text in services or any(text in getattr(shape, "enum", ()) for shape in shapes)

    def record_keys(self) -> Iterator[Collection[str]]:
        from auto_tool_agent.tools.aws.layout import service_model

        for target in {call.target for call in _sent(self._context.call_log.calls)}:
            service, _, operation = target.partition(":")
            shapes, seen = [service_model(service).operation_model(operation).output_shape], set()
            while shapes:
                if (shape := shapes.pop()) is not None and shape.name not in seen:
                    seen.add(shape.name)
                    members = getattr(shape, "members", {})
                    shapes += [*members.values(), getattr(shape, "member", None), getattr(shape, "value", None)]
                    yield members.keys()

    def where_read(self) -> Mapping[str, object]:
        """One login counts by its account, since cron may reach that by other keys than a terminal does."""
        if "_caller" not in vars(self) or not _sent(self._context.call_log.calls):
            return {}
        options, sessions = self._options, self._sessions
        is_one_login = len(options.profile) <= 1 and ALL not in options.profile
        place = {
            "account": is_one_login and sessions.account("default"),
            "profiles": not is_one_login and sorted(options.profile),
            "org_role": options.org_role,
            "regions": sorted(options.region or {region for _, region in sessions.places}),
            "skipped": sorted([*options.skip_region, *options.skip_account]),
            "endpoint": self._context.environment.values.get("AWS_ENDPOINT_URL", "").rpartition("@")[2],
        }
        return {"aws": {name: value for name, value in place.items() if value}}

    def report(self, report: Report, calls: Sequence[Call]) -> None:
        read = [call for call in _sent(calls) if not call.error or call.found_nothing]
        accounts, regions = {call.account for call in read}, {call.region for call in read}
        report.aws_scope = {"accounts": sorted(accounts), "regions": sorted(regions)}

    @cached_property
    def _is_meant(self) -> bool:
        """Whether the run is sure to need a login."""
        options, intent = self._options, self._context.intents[-1]
        if options.profile or options.org_role:
            return True
        if options.database and not intent.speaks_of_aws:
            return False
        if options.attach or options.repo or not (intent.speaks_of_aws or options.system_prompt == "aws.md"):
            return False
        return intent.asks_only_aws and not intent.paths(options.working_dir)

    @cached_property
    def _sessions(self) -> "Sessions":
        from auto_tool_agent.broker.aws.sessions import Sessions

        return Sessions(self._options, self._context.environment, emit=self._context.emit)

    @cached_property
    def _caller(self) -> "AwsCaller":
        from auto_tool_agent.broker.aws.calls import AwsCaller

        return AwsCaller(
            self._sessions, self._context.call_log, self._context.grants, self._context.emit, self._context.writes
        )


def _latest_regions(intents: Sequence[Intent]) -> tuple[str, ...]:
    return next((intent.regions for intent in reversed(intents) if intent.regions), ())


def _sent(calls: Sequence[Call]) -> list[Call]:
    return [call for call in calls if call.kind == "aws" and call.account]


def check_aws_options(options: Options) -> None:
    """Raises a UsageError for a grant or an option of the scope that cannot be meant."""
    _check_org_role(options)
    odd_regions = [region for region in options.region if region != ALL and not _REGION.fullmatch(region)]
    odd_skips = [region for region in options.skip_region if not _REGION.fullmatch(region)]
    odd_accounts = [account for account in options.skip_account if not _ACCOUNT.fullmatch(account)]
    if options.region and not odd_skips and {*options.region} <= {*options.skip_region}:
        raise UsageError("--skip-region leaves no region to read. Skip fewer, or name another with --region.")
    if not (options.allow_aws or options.profile or odd_regions or odd_skips or odd_accounts):
        return
    from botocore.session import Session

    session = Session()
    for subject in options.allow_aws:
        _check_operation(session, subject)
    for profile in options.profile:
        _check_profile(session, profile)
    for account in odd_accounts:
        # A profile that cannot log in has no id to go by.
        if options.org_role or not options.profile or account not in session.available_profiles:
            raise UsageError(f"--skip-account {account}: give an account's id of 12 digits, or a profile in scope.")
    if odd := odd_regions or odd_skips:
        partitions = session.get_data("partitions")["partitions"]
        nearest = did_you_mean(odd[0].lower(), (name for part in partitions for name in part["regions"]))
        form = (
            "--region takes one name such as us-east-1, or all. For a store that only imitates AWS, set AWS_REGION."
            if odd_regions
            else "--skip-region takes one name such as us-east-1."
        )
        raise UsageError(f'"{odd[0]}" is not an AWS region.{nearest} {form}')


def _check_org_role(options: Options) -> None:
    if not options.org_role:
        return
    if not _ROLE.fullmatch(options.org_role):
        form = "give the name that the role has in every account, such as OrganizationAccountAccessRole, and no ARN"
        raise UsageError(f"--org-role {options.org_role}: {form}.")
    if len(options.profile) > 1 or ALL in options.profile:
        raise UsageError("--org-role starts from one login. Give one --profile, or none.")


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
