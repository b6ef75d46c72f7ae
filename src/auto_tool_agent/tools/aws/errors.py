"""What an error's code from AWS means: that nothing is set, that a thing is not there, or that the call is at fault."""

import re

_SETTING = r"(TagSet|Tags|Policy|Configuration|OwnershipControls|PublicAccessBlock|Encryption|Lifecycle)"
_NONE_SET = re.compile(
    rf"(NoSuch\w*{_SETTING}|\w*{_SETTING}NotFound|\w+(NotEnabled|NotInUse|NotConfigured))(Error|Exception|Fault)?"
)
# These have the same form, but the thing that they miss has a name of its own.
_OF_A_RESOURCE = re.compile(r"NoSuch(Cache|OriginRequest|ResponseHeaders|Traffic|ContinuousDeployment)Policy")


_NOT_THERE = re.compile(r"NoSuch\w+|[\w.]*(Not_?Found|NotExist|NonExistent|DoesNotExist)\w*|404|410")
_BEYOND_CODE = re.compile(
    r"^(refused|login|disabled|absent|timeout|connection|40[1378]|429|5\d\d)$|Throttl|LimitExceeded|TooManyRequests"
    r"|SlowDown|ThroughputExceeded|Timeout|Unavailable|Internal|Denied|Unauthorized|Forbidden|AuthFailure"
    r"|AuthorizationError|OptInRequired|SubscriptionRequired|NotAuthorized|InvalidAccessException|UninitializedAccount"
    r"|Insufficient(Permissions|Privileges)|^(Service|Server)(Failure|Error|Exception)"
)
_NOT_OFFERED = {"absent", "InvalidAction", "UnknownOperationException", "UnsupportedOperation"}


def means_none_set(code: str) -> bool:
    """Whether an error's code says that a resource is there, but has no tags, policy or the like."""
    return bool(_NONE_SET.fullmatch(code)) and not _OF_A_RESOURCE.fullmatch(code)


def means_not_there(code: str) -> bool:
    return bool(_NOT_THERE.fullmatch(code))


def means_not_offered(code: str) -> bool:
    """Whether the region lacks the service or the operation, and so has none of its rows."""
    return code in _NOT_OFFERED


def is_beyond_code(code: str) -> bool:
    """Whether no rewriting mends it: rights, the network, throttling or an outage."""
    return bool(_BEYOND_CODE.search(code))


def code_of(error: Exception) -> str:
    """AWS's own code, or the broker's kind of failure. Empty for any other error."""
    response = getattr(error, "response", None) or {}
    return str(response.get("Error", {}).get("Code") or getattr(error, "kind", ""))
