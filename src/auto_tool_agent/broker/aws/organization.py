"""The accounts of an organisation, and the role that leads into each."""

from collections.abc import Callable
from typing import Any

from botocore.credentials import Credentials, RefreshableCredentials
from botocore.exceptions import ClientError

from auto_tool_agent.broker.aws.logins import LOGIN_CODES, UNKNOWN_KEY_CODES
from auto_tool_agent.broker.aws.waiting import error_code
from auto_tool_agent.guest.wire import CallFailed

Ask = Callable[..., dict[str, Any]]
"""Makes a call as the user: it takes a service, an operation and its parameters."""

_SESSION_NAME = "auto_tool_agent"


def active_accounts(ask: Ask) -> dict[str, str | None]:
    """The name of each, by its id."""
    accounts, token = list[dict[str, str]](), dict[str, str]()
    try:
        while True:
            page = ask("organizations", "ListAccounts", **token)
            accounts += page.get("Accounts", [])
            if not page.get("NextToken"):
                break
            token = {"NextToken": page["NextToken"]}
    except ClientError as error:
        code = _code_unless_of_the_login(error, "ListAccounts")
        remedy = (
            "This account is in no organisation, so leave --org-role out."
            if code == "AWSOrganizationsNotInUseException"
            else "Use a --profile that has that right, in the management account or a delegated administrator's."
        )
        raise CallFailed("login", f"--org-role needs organizations:ListAccounts, and got {code}. {remedy}") from None
    # State replaces Status, which calls an account active before it has been activated.
    return {one["Id"]: one.get("Name") for one in accounts if (one.get("State") or one.get("Status")) == "ACTIVE"}


def assume_role(ask: Ask, partition: str, account: str, role: str) -> Credentials:
    """They assume it again before they expire."""
    arn = f"arn:{partition}:iam::{account}:role/{role.strip('/')}"

    def fetch() -> dict[str, str]:
        try:
            keys = ask("sts", "AssumeRole", RoleArn=arn, RoleSessionName=_SESSION_NAME)["Credentials"]
        except ClientError as error:
            cause = f"The role {arn} cannot be assumed ({_code_unless_of_the_login(error, 'AssumeRole')})"
            remedy = f"Create it and let it trust you, or leave the account out with --skip-account {account}."
            raise CallFailed("RoleDenied", f"{cause}. {remedy}") from None
        return {
            "access_key": keys["AccessKeyId"],
            "secret_key": keys["SecretAccessKey"],
            "token": keys["SessionToken"],
            "expiry_time": keys["Expiration"].isoformat(),
            "account_id": account,
        }

    return RefreshableCredentials.create_from_metadata(fetch(), fetch, "assume-role")


def _code_unless_of_the_login(error: ClientError, operation: str) -> str:
    if error.operation_name != operation or error_code(error) in LOGIN_CODES | UNKNOWN_KEY_CODES:
        raise error
    return error_code(error)
