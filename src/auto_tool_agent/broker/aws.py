"""Makes one AWS call for the jail, and sorts what can go wrong."""

import contextlib
from collections.abc import Iterator
from typing import Any

from botocore import exceptions, xform_name
from botocore.eventstream import EventStream

from auto_tool_agent.broker.aws_sessions import Sessions
from auto_tool_agent.broker.ledger import Call, Ledger
from auto_tool_agent.guest.wire import CallFailed

_READING_VERBS = ("Describe", "List", "Get", "Head", "BatchGet", "Query", "Scan", "Search", "Lookup", "Filter")
_NOT_PLAINLY_READS = ("Secret", "Password", "Credential", "Token", "Parameter")

_LOGIN_ERRORS = (
    exceptions.NoCredentialsError,
    exceptions.PartialCredentialsError,
    exceptions.CredentialRetrievalError,
    exceptions.TokenRetrievalError,
    exceptions.SSOError,
    exceptions.ProfileNotFound,
    exceptions.ConfigParseError,
)
_LOGIN_CODES = {
    "ExpiredToken",
    "ExpiredTokenException",
    "RequestExpired",
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
}


class Aws:
    def __init__(self, sessions: Sessions, ledger: Ledger) -> None:
        self._sessions, self._ledger = sessions, ledger

    def scope(self) -> dict[str, Any]:
        try:
            with self._sorted_errors("default"):
                return self._sessions.scope()
        except CallFailed as failure:
            self._ledger.calls.append(Call("aws", "the AWS scope", error=failure.kind, message=str(failure)))
            raise

    def call(self, service: str, operation: str, params: dict[str, Any], region: str, profile: str) -> dict[str, Any]:
        """Gives the response, and for an error of AWS's own the name of its modelled exception too."""
        call = Call("aws", f"{service}:{operation}", region=region)
        with self._ledger.recording(call), self._sorted_errors(profile):
            if not operation.startswith(_READING_VERBS) or any(word in operation for word in _NOT_PLAINLY_READS):
                raise CallFailed("refused", f"{call.target} is refused: AWS is read-only.")
            client = self._sessions.client(profile, service, region)
            reply: dict[str, Any]
            try:
                reply = {"response": _sendable(getattr(client, xform_name(operation))(**params))}
            except exceptions.ClientError as error:
                call.error = error.response.get("Error", {}).get("Code") or "Error"
                if call.error in _LOGIN_CODES:
                    raise self._login_failure(profile, error) from None
                reply = {"response": error.response, "error_class": type(error).__name__}
            call.account = self._sessions.account(profile)
            return reply

    @contextlib.contextmanager
    def _sorted_errors(self, profile: str) -> Iterator[None]:
        try:
            yield
        except _LOGIN_ERRORS as error:
            raise self._login_failure(profile, error) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise CallFailed("connection", str(error)) from None
        except exceptions.ParamValidationError as error:
            raise CallFailed("parameters", error.kwargs["report"]) from None

    def _login_failure(self, profile: str, error: Exception) -> CallFailed:
        name = self._sessions.real_name(profile)
        flag = f" --profile {name}" if name else ""
        remedy = f"Log in with `aws sso login{flag}`, or set keys with `aws configure{flag}`."
        return CallFailed("login", f"AWS cannot be used: {str(error).rstrip('.')}. {remedy}")


def _sendable(response: dict[str, Any]) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, EventStream) else value for name, value in response.items()}
