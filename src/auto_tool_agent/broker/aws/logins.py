"""One profile's credentials, found as the AWS CLI finds them, and what to say of a login that does not work."""

import contextlib
import getpass
import json
import shlex
import sys
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from botocore import exceptions
from botocore.credentials import Credentials, create_credential_resolver
from botocore.utils import JSONFileCache

from auto_tool_agent.broker.aws.clients import SharedSession
from auto_tool_agent.broker.aws.waiting import Once, error_code, patiently
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.guest.wire import CallFailed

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
NETWORK_ERRORS = (exceptions.ConnectionError, exceptions.HTTPClientError)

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


class Login:
    """`profile` is None for the login that the environment gives. `announce` is called before a person is asked."""

    def __init__(self, profile: str | None, environment: Environment, announce: Callable[[str], None]) -> None:
        self._environment, self._announce, self._once = environment, announce, Once()
        self._is_named = profile is not None
        # Keys in the environment come before a profile that a variable names, as in the AWS CLI.
        has_keys = "AWS_ACCESS_KEY_ID" in environment.process
        self.profile = profile or (None if has_keys else environment.get("AWS_PROFILE"))
        self.session = SharedSession(self.profile)

    @property
    def region(self) -> str | None:
        """The one that is configured."""
        chosen = self._environment.get("AWS_REGION") or self._environment.get("AWS_DEFAULT_REGION")
        return chosen or self.session.get_config_variable("region")

    @property
    def stated_account(self) -> str:
        """The id that a named profile's settings give away, which is known without logging in."""
        settings = self.session.get_scoped_config() if self._is_named else {}
        if arn := settings.get("role_arn") or settings.get("login_session"):
            return "".join(arn.split(":")[4:5])
        return str(settings.get("sso_account_id") or settings.get("aws_account_id") or "")

    @property
    def has_mfa(self) -> bool:
        return any("mfa_serial" in one and "role_arn" in one for one in self._chain.values())

    @property
    def has_another_store(self) -> bool:
        """Whether its keys may be those of a store that imitates S3, of which STS knows nothing."""
        return bool(self._environment.get("AWS_ENDPOINT_URL_S3")) or "services" in self.session.get_scoped_config()

    def credentials(self, sts_region: Callable[[], str]) -> Credentials:
        """They refresh themselves. The profile's role, if it has one, is assumed in `sts_region`."""
        return self._once.get("credentials", lambda: self._load(sts_region()))

    def failure(self, error: Exception) -> CallFailed:
        """Quotes neither AWS nor a credential_process, since either may repeat a key or a token."""
        cause, (source, settings) = str(error).rstrip("."), [*self._chain.items()][-1]
        flag = f" --profile {shlex.quote(source)}" if source else ""
        is_of_a_role = isinstance(error, exceptions.ClientError) and error.operation_name == "AssumeRole"
        if isinstance(error, exceptions.ClientError):
            cause = f"{error.operation_name} failed with {error_code(error)}"
        if is_of_a_role and error_code(error) in ("AccessDenied", "ValidationError"):
            remedy = f"Check {'the MFA code, ' * self.has_mfa}the profile's role_arn and that role's trust policy."
        elif isinstance(error, exceptions.RefreshWithMFAUnsupportedError):
            remedy = "Ask again, to give a new MFA code."
        elif isinstance(error, exceptions.ParamValidationError):
            cause, remedy = "the role's settings or the MFA code are malformed", "An MFA code has six digits."
        elif "credential_process" in settings:
            cause = cause if isinstance(error, exceptions.ClientError) else "its credential_process gave no valid keys"
            remedy = f"To see why, run `aws sts get-caller-identity{flag}`."
        elif "login_session" in settings:
            remedy = f"Log in with `aws login{flag}`."
        elif settings.keys() & {"sso_session", "sso_start_url"}:
            remedy = f"Log in with `aws sso login{flag}`."
        else:
            remedy = f"Log in with `aws sso login{flag}`, or set keys with `aws configure{flag}`."
        return CallFailed("login", f"AWS cannot be used: {cause}. {remedy}")

    @property
    def _chain(self) -> dict[str | None, dict[str, Any]]:
        """The settings of the profile, and then those of each source_profile behind it."""
        chain, name = dict[str | None, dict[str, Any]](), self.profile
        if not name and "AWS_ACCESS_KEY_ID" in self._environment.process:
            return {None: {}}
        with contextlib.suppress(exceptions.ConfigParseError):
            while name not in chain:
                chain[name] = self.session.full_config["profiles"].get(name or "default", {})
                name = chain[name].get("source_profile", name)
        return chain or {name: {}}

    def _load(self, sts_region: str) -> Credentials:
        if keys := self._keys_in_a_file():
            return keys
        try:
            resolver = create_credential_resolver(self.session, _CliCache(), sts_region)
            resolver.get_provider("assume-role")._prompter = self._ask_for_code
            if not (credentials := resolver.load_credentials()):
                raise exceptions.NoCredentialsError
            patiently(credentials.get_frozen_credentials)
        except NETWORK_ERRORS as error:
            raise CallFailed("connection", str(error)) from None
        except CallFailed:
            raise
        except Exception as error:  # botocore does not check what a credential_process prints, or a cache holds
            raise self.failure(error) from None
        return credentials

    def _keys_in_a_file(self) -> Credentials | None:
        """botocore sees the process's variables by itself, but not those of a `.env` file."""
        environment = self._environment
        if environment.is_from_working_file("AWS_ENDPOINT_URL"):
            keys = environment.working_file
            if "AWS_ACCESS_KEY_ID" not in keys:
                remedy = "Put AWS keys in that file, or set AWS_ENDPOINT_URL in your environment."
                raise CallFailed("login", f"The working folder's .env names an AWS endpoint but no keys. {remedy}")
        elif self._is_named or environment.process.keys() & {"AWS_ACCESS_KEY_ID", "AWS_PROFILE"}:
            return None
        else:
            has_keys = "AWS_ACCESS_KEY_ID" in environment.working_file
            keys = environment.working_file if has_keys else environment.data_file
        if "AWS_ACCESS_KEY_ID" not in keys:
            return None
        secret, token = keys.get("AWS_SECRET_ACCESS_KEY", ""), keys.get("AWS_SESSION_TOKEN")
        return Credentials(keys["AWS_ACCESS_KEY_ID"], secret, token)

    def _ask_for_code(self, prompt: str) -> str:
        profile = self.profile or "default"
        if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
            self._announce(f'The AWS profile "{profile}" needs an MFA code, at the terminal.')
            with contextlib.suppress(EOFError):
                return getpass.getpass(prompt).strip()
        command = f"aws sts get-caller-identity --profile {shlex.quote(profile)}"
        raise CallFailed(
            "login",
            f'AWS cannot be used: the profile "{profile}" needs an MFA code, and none can be read from a terminal. '
            f"Ask at one, or first run `{command}` there: the login lasts until the role's session ends.",
        )


class _CliCache(JSONFileCache):  # type: ignore[misc]
    """Where the AWS CLI keeps the keys of roles and of SSO. botocore names the entries as the CLI does."""

    def __init__(self) -> None:
        super().__init__(Path.home() / ".aws/cli/cache", partial(json.dumps, default=datetime.isoformat))

    def __contains__(self, key: str) -> bool:
        """A damaged entry counts as none."""
        try:
            return "Expiration" in self[key]["Credentials"]
        except (KeyError, TypeError):
            return False

    def __setitem__(self, key: str, value: Any) -> None:
        with contextlib.suppress(OSError):  # a job's home is often read-only, and its login works all the same
            super().__setitem__(key, value)
