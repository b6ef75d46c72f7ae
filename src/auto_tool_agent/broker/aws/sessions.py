"""The accounts and regions that a run reads, and who it is in each. Nothing is looked up before it is needed."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from botocore import exceptions
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import ClientError, UnknownServiceError
from botocore.model import OperationModel
from botocore.parsers import ResponseParserError
from botocore.session import Session

from auto_tool_agent.broker.aws.clients import CONFIG, Clients
from auto_tool_agent.broker.aws.connector import ALL
from auto_tool_agent.broker.aws.logins import LOGIN_CODES, LOGIN_ERRORS, NETWORK_ERRORS, UNKNOWN_KEY_CODES, Login
from auto_tool_agent.broker.aws.organization import active_accounts, assume_role
from auto_tool_agent.broker.aws.waiting import Once, error_code, for_each, patiently
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import did_you_mean
from auto_tool_agent.core.events import Emit, Notice
from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.tools.aws.layout import loader, service_model
from auto_tool_agent.tools.aws.places import home_of

UNKNOWN_ACCOUNT = "unknown"

_DEFAULT = "default"
# An account must enable any region of the main partition that opened after March 2019, so this list cannot grow.
_ALWAYS_ENABLED = """
    us-east-1 us-east-2 us-west-2 us-west-1 eu-west-1 eu-central-1 eu-west-2 eu-west-3 eu-north-1 ca-central-1 sa-east-1
    ap-southeast-1 ap-southeast-2 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class _Profile:
    """What the jail calls a profile: one of the user's, or an account of the organisation."""

    login: Login
    account: str = ""
    """Known beforehand only in an organisation."""
    account_name: str | None = None
    role_partition: str = ""
    """Set if it is reached from the login through --org-role."""


class Sessions:
    """The jail's "default" is the profile of that name if it is in scope, else the first, or the caller's account."""

    def __init__(
        self, options: Options, environment: Environment, config: Config = CONFIG, emit: Emit = lambda _: None
    ) -> None:
        self._options, self._environment, self._emit, self._once = options, environment, emit, Once()
        endpoint = None if "AWS_ENDPOINT_URL" in environment.process else environment.get("AWS_ENDPOINT_URL")
        self._clients = Clients(endpoint, config)
        self._without_regions: dict[str, CallFailed] = {}

    @property
    def scope(self) -> dict[str, Any]:
        """The default region of each profile that the jail may name, and the pairs that make up SCOPES."""
        return {
            "profiles": {profile: self.region(profile) for profile in (_DEFAULT, *self._profiles)},
            "scopes": [list(place) for place in self.places],
            "asked": [] if ALL in self._options.region else self._unskipped(self._options.region),
            "skipped": list(self._options.skip_region),
            "is_organization": self.is_organization,
        }

    @property
    def is_organization(self) -> bool:
        return bool(self._options.org_role)

    @property
    def places(self) -> list[tuple[str, str]]:
        return self._once.get("places", self._find_places)

    def name_in_scope(self, profile: str) -> str:
        return next(iter(self._profiles)) if profile == _DEFAULT and profile not in self._profiles else profile

    def columns(self, profile: str) -> dict[str, str | None]:
        """What a row says of its account."""
        account = self.account(profile)
        named = {"AccountName": self._profile(profile).account_name} if self._options.org_role else {}
        return {"Account": None if account == UNKNOWN_ACCOUNT else account} | named

    def send(self, profile: str, operation: OperationModel, region: str, params: dict[str, Any]) -> dict[str, Any]:
        if (failure := self._without_regions.get(self.name_in_scope(profile))) and not home_of(operation, region):
            raise CallFailed(failure.kind, str(failure))  # the rows of one region would pass for those of all
        return self._send(self._profile(profile), operation, region, params)

    def operation(self, profile: str, service: str, operation: str) -> OperationModel:
        return self._operation(self._profile(profile), service, operation)

    def ask_for_codes(self) -> None:
        """Logs in, one by one, where that may need an MFA code. A failure comes up when that login is used."""
        with contextlib.suppress(CallFailed):
            for login in [login for login in self._logins.values() if login.has_mfa]:
                with contextlib.suppress(CallFailed), _sorted_errors(login):
                    self._credentials(_Profile(login))

    def check_login(self) -> None:
        """Raises CallFailed if nothing can be read. Where several profiles are in scope, one that works will do."""
        if self.places and len(self._profiles) == 1:  # to find the places of several is to try them
            self._known_account(self._profile(_DEFAULT))

    def identity(self, profile: str) -> dict[str, str]:
        """Asks STS anew."""
        with self.sorted_errors(profile):
            return self._ask_where_enabled(self._profile(profile), "sts", "GetCallerIdentity")

    def account(self, profile: str) -> str:
        try:
            return self._known_account(self._profile(profile))
        except CallFailed:
            return UNKNOWN_ACCOUNT

    def present_account(self, profile: str) -> str:
        """Unknown unless the login works now."""
        try:
            return self._ask_for_account(self._profile(profile))
        except CallFailed:
            return UNKNOWN_ACCOUNT

    def region(self, profile: str) -> str:
        """Where a call goes that names none."""
        login = self._profile(profile).login
        first = self._first_region(login)
        return self._enabled_region(login) if first in self._options.skip_region else first

    def enabled_regions(self, profile: str) -> list[str]:
        """Less those that are skipped. One profile of several that cannot tell gets one, where its calls are denied."""
        profile, names = self._name(profile), list(self._profiles)
        found = self._once.get("regions", lambda: for_each(self._describe_regions, names))
        if not isinstance(regions := found[profile], CallFailed):
            return self._unskipped(regions)
        if regions.kind == "login" or all(isinstance(one, CallFailed) for one in found.values()):
            raise CallFailed("connection" if regions.kind == "connection" else "login", str(regions))
        self._without_regions[profile] = regions
        return [self._enabled_region(self._profile(profile).login)]

    @contextlib.contextmanager
    def sorted_errors(self, profile: str) -> Iterator[None]:
        """Turns botocore's errors into CallFailed. One bad login of several is a denial, which ends no run."""
        found = self._profile(profile)
        try:
            with _sorted_errors(found.login):
                yield
        except CallFailed as failure:
            is_one_of_several = found.role_partition or (len(self._profiles) > 1 and not self._options.org_role)
            if failure.kind != "login" or not is_one_of_several:
                raise
            whose = f"The account {found.account}" if found.account else f'The profile "{found.login.profile}"'
            raise CallFailed("LoginDenied", whose + str(failure).removeprefix("AWS")) from None

    # The accounts

    @property
    def _logins(self) -> dict[str, Login]:
        return self._once.get("logins", self._find_logins)

    @property
    def _profiles(self) -> dict[str, _Profile]:
        return self._once.get("profiles", self._find_members if self._options.org_role else self._find_profiles)

    def _find_logins(self) -> dict[str, Login]:
        make = partial(Login, environment=self._environment, announce=lambda text: self._emit(Notice(text)))
        logins = {name: make(name) for name in profiles_named(self._options)} or {_DEFAULT: make(None)}
        skipped = () if self._options.org_role else self._options.skip_account
        return {name: one for name, one in logins.items() if not (skipped and {name, one.stated_account} & {*skipped})}

    def _find_profiles(self) -> dict[str, _Profile]:
        profiles, skipped = {name: _Profile(login) for name, login in self._logins.items()}, self._options.skip_account
        if len(profiles) > 1 or skipped:
            self.ask_for_codes()
            accounts = for_each(lambda name: self._known_account(profiles[name]), profiles)
            profiles = {name: one for name, one in profiles.items() if accounts[name] not in skipped}
            failures = [failure for name in profiles if isinstance(failure := accounts[name], CallFailed)]
            if failures and len(failures) == len(profiles):
                raise failures[0]
        if not profiles:
            raise _nothing_left("--skip-account", "account")
        return profiles

    def _find_members(self) -> dict[str, _Profile]:
        """The caller's own account comes first, and is here even if it is skipped."""
        (login,) = self._logins.values()
        with _sorted_errors(login):
            identity = self._ask_where_enabled(_Profile(login), "sts", "GetCallerIdentity")
            names = active_accounts(partial(self._ask_as_caller, login))
        own, partition = identity["Account"], identity["Arn"].split(":")[1]
        others = [account for account in names if account not in (own, *self._options.skip_account)]
        members = {account: _Profile(login, account, names[account], partition) for account in others}
        return {own: _Profile(login, own, names.get(own))} | members

    def _name(self, profile: str) -> str:
        if (name := self.name_in_scope(profile)) not in self._profiles:
            remedy = "Each account's profile is its id." if self._options.org_role else f"Add: --profile {profile}"
            raise CallFailed("refused", f'The AWS profile "{profile}" is not in scope. {remedy}')
        return name

    def _profile(self, profile: str) -> _Profile:
        return self._profiles[self._name(profile)]

    def _known_account(self, profile: _Profile) -> str:
        return profile.account or self._once.get(("account", profile), partial(self._ask_for_account, profile))

    def _ask_for_account(self, profile: _Profile) -> str:
        """Raises only if the login is bad. Stores that only imitate S3 have no STS."""
        with _sorted_errors(profile.login):
            self._credentials(profile)
            try:
                return str(self._ask_where_enabled(profile, "sts", "GetCallerIdentity")["Account"])
            except ClientError as error:
                if error_code(error) in LOGIN_CODES | UNKNOWN_KEY_CODES and not profile.login.has_another_store:
                    raise
            except (exceptions.BotoCoreError, ResponseParserError, KeyError, ValueError):
                pass
        return UNKNOWN_ACCOUNT

    # The regions

    def _find_places(self) -> list[tuple[str, str]]:
        """A second profile of an account adds its regions to the first."""
        names = [name for name, one in self._profiles.items() if one.account not in self._options.skip_account]
        if not names:
            raise _nothing_left("--skip-account", "account")
        if len(names) == 1:  # nothing here depends on its account, but the first reply must name it
            self.ask_for_codes()
            in_background(self.account, names[0])
        firsts, places = dict[str, str](), list[tuple[str, str]]()
        for name in names:
            account = self.account(name) if len(names) > 1 else UNKNOWN_ACCOUNT
            regions = self._regions(name)
            stands_alone = account == UNKNOWN_ACCOUNT or name in self._without_regions
            places += [(name if stands_alone else firsts.setdefault(account, name), region) for region in regions]
        if not places:
            raise _nothing_left("--skip-region", "region")
        covered = {name for name in self._without_regions if self.account(name) in firsts}
        return [place for place in dict.fromkeys(places) if place[0] not in covered]

    def _regions(self, profile: str) -> list[str]:
        if ALL in self._options.region:
            return self.enabled_regions(profile)
        return self._unskipped(self._options.region or [self._first_region(self._profile(profile).login)])

    def _describe_regions(self, name: str) -> list[str]:
        if self._profiles[name].account in self._options.skip_account:
            return [self.region(name)]
        with self.sorted_errors(name):
            try:
                enabled = self._ask_where_enabled(self._profiles[name], "ec2", "DescribeRegions")["Regions"]
            except ClientError as error:
                if error.operation_name != "DescribeRegions" or error_code(error) in LOGIN_CODES | UNKNOWN_KEY_CODES:
                    raise
                cause = f'--region all needs ec2:DescribeRegions, and the profile "{name}" got {error_code(error)}'
                raise CallFailed("RegionsDenied", f"{cause}. Name each region with --region.") from None
        return sorted(region["RegionName"] for region in enabled)

    def _first_region(self, login: Login) -> str:
        named = self._unskipped(region for region in self._options.region if region != ALL)
        with _sorted_errors(login):
            return named[0] if named else login.region or _ALWAYS_ENABLED[0]

    def _enabled_region(self, login: Login) -> str:
        """One that every account of the partition has, and if possible one that the user works in."""
        first = self._first_region(login)
        (main, *_) = loader().load_data("partitions")["partitions"]
        if not re.fullmatch(main["regionRegex"], first):
            return first
        wanted = [region for region in (first, login.region) if region in _ALWAYS_ENABLED]
        return next(iter(self._unskipped([*filter(None, wanted), *_ALWAYS_ENABLED])), _ALWAYS_ENABLED[0])

    def _unskipped(self, regions: Iterable[str]) -> list[str]:
        return [region for region in regions if region not in self._options.skip_region]

    # The calls

    def _credentials(self, profile: _Profile) -> Credentials:
        login, role = profile.login, self._options.org_role
        if not (role and profile.role_partition):
            return login.credentials(lambda: login.region or self._enabled_region(login))
        ask = partial(self._ask_as_caller, login)
        return self._once.get(profile, lambda: assume_role(ask, profile.role_partition, profile.account, role))

    def _operation(self, profile: _Profile, service: str, name: str) -> OperationModel:
        """Else each of the threads that first want an API would parse it, at a great cost in memory."""
        return self._once.get(("api", service, name), partial(find_operation, profile.login.session, service, name))

    def _send(
        self, profile: _Profile, operation: OperationModel, region: str, params: dict[str, Any]
    ) -> dict[str, Any]:
        return self._clients.call(profile.login.session, self._credentials(profile), operation, region, params)

    def _ask(self, profile: _Profile, region: str, service: str, operation: str, **params: Any) -> dict[str, Any]:
        return patiently(partial(self._send, profile, self._operation(profile, service, operation), region, params))

    def _ask_as_caller(self, login: Login, service: str, operation: str, **params: Any) -> dict[str, Any]:
        """A role can be assumed only in a region that both accounts have enabled."""
        return self._ask(_Profile(login), self._enabled_region(login), service, operation, **params)

    def _ask_where_enabled(self, profile: _Profile, service: str, operation: str) -> dict[str, Any]:
        """The user's own region comes first, since a private network may reach no other."""
        first, enabled = self._first_region(profile.login), self._enabled_region(profile.login)
        if first not in (enabled, *self._options.skip_region):
            with contextlib.suppress(ClientError):
                return self._ask(profile, first, service, operation)
        return self._ask(profile, enabled, service, operation)


def profiles_named(options: Options) -> list[str]:
    named = [profile for profile in options.profile if profile != ALL]
    return list(dict.fromkeys(named + (Session().available_profiles if ALL in options.profile else [])))


@contextlib.contextmanager
def _sorted_errors(login: Login) -> Iterator[None]:
    """A ClientError that gets this far is a bad login."""
    try:
        yield
    except (*LOGIN_ERRORS, ClientError) as error:
        raise login.failure(error) from None
    except NETWORK_ERRORS as error:
        raise CallFailed("connection", str(error)) from None
    except exceptions.ParamValidationError as error:
        raise CallFailed("parameters", error.kwargs["report"]) from None


def _nothing_left(flag: str, kind: str) -> CallFailed:
    return CallFailed("login", f"{flag} leaves no {kind} to read. Skip fewer, or widen the scope.")


def find_operation(session: Session, service: str, operation: str) -> OperationModel:
    """Takes no alias and no other spelling, since the policy and the grants go by name. Raises LookupError."""
    try:
        model = service_model(service)
    except UnknownServiceError:
        nearest = _nearest(service, session.get_available_services())
        raise LookupError(f'boto3 has no service "{service}".{nearest}') from None
    if operation not in model.operation_names:
        raise LookupError(f'{service} has no operation "{operation}".{_nearest(operation, model.operation_names)}')
    return model.operation_model(operation)


def _nearest(word: str, names: Iterable[str]) -> str:
    """The same word in another case, as in delete_bucket, comes before any that only looks alike."""
    by_letters = {name.lower(): name for name in names}
    same = by_letters.get(word.lower().replace("_", ""))
    return f" Did you mean {same}?" if same else did_you_mean(word, by_letters.values())
