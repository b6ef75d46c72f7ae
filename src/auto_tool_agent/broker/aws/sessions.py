"""The user's AWS identities, as botocore sessions on the host, and what to say of a login that does not work."""

import contextlib
import shlex
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import botocore.session
from botocore import exceptions, xform_name
from botocore.config import Config
from botocore.exceptions import UnknownServiceError
from botocore.model import OperationModel
from botocore.parsers import ResponseParserError
from botocore.session import Session

from auto_tool_agent.broker.aws.connector import ALL
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import did_you_mean
from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.tools.aws.layout import loader, service_model

UNKNOWN_ACCOUNT = "unknown"

# The policy reads parameters by their declared names and types, so a profile may not turn validation off.
_CONFIG = Config(retries={"mode": "standard"}, connect_timeout=10, max_pool_connections=32, parameter_validation=True)
LOGIN_ERRORS = (
    exceptions.ConfigParseError,
    exceptions.CredentialRetrievalError,
    exceptions.InvalidConfigError,
    exceptions.LoginError,
    exceptions.NoCredentialsError,
    exceptions.PartialCredentialsError,
    exceptions.ProfileNotFound,
    exceptions.RefreshWithMFAUnsupportedError,
    exceptions.SSOError,
    exceptions.TokenRetrievalError,
)

LOGIN_CODES = {
    "ExpiredToken",
    "ExpiredTokenException",
    "IncompleteSignature",
    "IncompleteSignatureException",
    "InvalidSignatureException",
    "RequestExpired",
    "SignatureDoesNotMatch",
    "TokenRefreshRequired",
}

UNKNOWN_KEY_CODES = {
    "AuthFailure",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidToken",
    "UnrecognizedClientException",
}
"""A good login gets these too, from a region that the account has not enabled."""


class Sessions:
    """The jail calls the run's first profile "default", whatever its name."""

    def __init__(self, options: Options, environment: Environment, config: Config = _CONFIG) -> None:
        self._options, self._environment, self._config = options, environment, config
        self._lock = threading.RLock()  # botocore's sessions are not safe to share between threads; its clients are
        self._sessions: dict[str | None, Any] = {}
        self._clients: dict[tuple[str | None, str, str], Any] = {}
        self._accounts: dict[str, str] = {}

    @cached_property
    def scope(self) -> dict[str, Any]:
        """The default region of each profile that the jail may name, and the pairs that make up SCOPES."""
        profiles = self._profiles or ["default"]
        return {
            "profiles": {profile: self.region(profile) for profile in ("default", *profiles)},
            "scopes": [[profile, region] for profile in profiles for region in self._regions(profile)],
            "asked": [] if ALL in self._options.region else list(self._options.region),
            "skipped": list(self._options.skip_region),
        }

    @cached_property
    def places(self) -> list[tuple[str, str]]:
        return [(profile, region) for profile, region in self.scope["scopes"]]

    def name_in_scope(self, profile: str) -> str:
        return self._profiles[0] if profile == "default" and self._profiles else profile

    def columns(self, profile: str) -> dict[str, str | None]:
        """What a row says of its account."""
        account = self.account(profile)
        return {"Account": None if account == UNKNOWN_ACCOUNT else account}

    def send(self, profile: str, operation: OperationModel, region: str, params: dict[str, Any]) -> dict[str, Any]:
        client = self.client(profile, operation.service_model.service_name, region)
        return dict(getattr(client, xform_name(operation.name))(**params))

    def operation(self, profile: str, service: str, operation: str) -> OperationModel:
        with self._lock:
            return find_operation(self._session(profile), service, operation)

    def client(self, profile: str, service: str, region: str) -> Any:
        with self._lock:
            if (key := (self._real_name(profile), service, region)) not in self._clients:
                endpoint = None if "AWS_ENDPOINT_URL" in self._environment.process else self._get("AWS_ENDPOINT_URL")
                create = self._session(profile).create_client
                self._clients[key] = create(service, region, endpoint_url=endpoint, config=self._config)
            return self._clients[key]

    def identity(self, profile: str) -> dict[str, str]:
        """Asks STS anew."""
        with self.sorted_errors(profile):
            return dict(self.client(profile, "sts", self.region(profile)).get_caller_identity())

    def account(self, profile: str) -> str:
        with self._lock:
            if profile not in self._accounts:
                self._accounts[profile] = self.present_account(profile)
            return self._accounts[profile]

    def present_account(self, profile: str) -> str:
        try:
            return self.identity(profile).get("Account", UNKNOWN_ACCOUNT)
        except (CallFailed, exceptions.BotoCoreError, ResponseParserError, KeyError):
            return UNKNOWN_ACCOUNT  # stores that only imitate S3 have no STS

    def region(self, profile: str) -> str:
        named = next((region for region in self._options.region if region != ALL), None)
        chosen = named or self._get("AWS_REGION") or self._get("AWS_DEFAULT_REGION")
        with self.sorted_errors(profile):
            return chosen or self._session(profile).get_config_variable("region") or "us-east-1"

    @contextlib.contextmanager
    def sorted_errors(self, profile: str) -> Iterator[None]:
        """Turns botocore's errors into CallFailed. A ClientError that gets this far is a bad login."""
        try:
            yield
        except (*LOGIN_ERRORS, exceptions.ClientError) as error:
            raise login_failure(self._real_name(profile), error) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise CallFailed("connection", str(error)) from None
        except exceptions.ParamValidationError as error:
            raise CallFailed("parameters", error.kwargs["report"]) from None

    @cached_property
    def _profiles(self) -> list[str]:
        named = [profile for profile in self._options.profile if profile != ALL]
        others = botocore.session.Session().available_profiles if ALL in self._options.profile else []
        return list(dict.fromkeys(named + others))

    def _regions(self, profile: str) -> list[str]:
        if ALL not in self._options.region:
            return list(self._options.region or [self.region(profile)])
        return self.enabled_regions(profile)

    def enabled_regions(self, profile: str) -> list[str]:
        with self.sorted_errors(profile):
            try:
                enabled = self.client(profile, "ec2", self.region(profile)).describe_regions()["Regions"]
            except exceptions.ClientError as error:
                if error.operation_name != "DescribeRegions" or error_code(error) in LOGIN_CODES | UNKNOWN_KEY_CODES:
                    raise
                cause = f'--region all needs ec2:DescribeRegions, and the profile "{profile}" got {error_code(error)}'
                raise CallFailed("login", f"{cause}. Name each region with --region.") from None
        return sorted(region["RegionName"] for region in enabled)

    def _real_name(self, profile: str) -> str | None:
        if profile in self._profiles:
            return profile
        if profile != "default":
            raise CallFailed("refused", f'The AWS profile "{profile}" is not in scope. Add: --profile {profile}')
        if self._profiles:
            return self._profiles[0]
        # Keys in the environment come before a profile that a variable names, as in the AWS CLI.
        return None if "AWS_ACCESS_KEY_ID" in self._environment.process else self._get("AWS_PROFILE")

    def _session(self, profile: str) -> Any:
        with self._lock:
            if (name := self._real_name(profile)) not in self._sessions:
                session = botocore.session.Session(profile=name)
                session.register_component("data_loader", loader())  # else each profile parses every API anew
                self._sessions[name] = self._with_file_keys(session)
            return self._sessions[name]

    def _with_file_keys(self, session: Any) -> Any:
        """botocore sees the process's variables by itself, but not those of a `.env` file."""
        environment = self._environment
        if environment.is_from_working_file("AWS_ENDPOINT_URL"):
            keys = environment.working_file
            if "AWS_ACCESS_KEY_ID" not in keys:
                remedy = "Put AWS keys in that file, or set AWS_ENDPOINT_URL in your environment."
                raise CallFailed("login", f"The working folder's .env names an AWS endpoint but no keys. {remedy}")
        elif self._options.profile or environment.process.keys() & {"AWS_ACCESS_KEY_ID", "AWS_PROFILE"}:
            return session
        else:
            keys = (
                environment.working_file if "AWS_ACCESS_KEY_ID" in environment.working_file else environment.data_file
            )
        if "AWS_ACCESS_KEY_ID" in keys:
            secret, token = keys.get("AWS_SECRET_ACCESS_KEY", ""), keys.get("AWS_SESSION_TOKEN")
            session.set_credentials(keys["AWS_ACCESS_KEY_ID"], secret, token)
        return session

    def _get(self, name: str) -> str | None:
        return self._environment.get(name)


def error_code(error: exceptions.ClientError) -> str:
    return error.response.get("Error", {}).get("Code") or "Error"


def login_failure(profile: str | None, error: Exception) -> CallFailed:
    """Gives AWS's code and not its message, which may quote the key or the session token."""
    cause = str(error).rstrip(".")
    if isinstance(error, exceptions.ClientError):
        cause = f"{error.operation_name} failed with {error_code(error)}"
    flag = f" --profile {shlex.quote(profile)}" if profile else ""
    if isinstance(error, exceptions.SSOError | exceptions.TokenRetrievalError):
        remedy = f"Log in with `aws sso login{flag}`."
    elif isinstance(error, exceptions.LoginError):
        remedy = f"Log in with `aws login{flag}`."
    else:
        remedy = f"Log in with `aws sso login{flag}`, or set keys with `aws configure{flag}`."
    return CallFailed("login", f"AWS cannot be used: {cause}. {remedy}")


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
