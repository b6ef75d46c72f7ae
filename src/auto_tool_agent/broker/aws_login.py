"""Tells a login that is missing, wrong or expired from AWS's other errors, and names the remedy."""

import shlex

from botocore import exceptions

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
