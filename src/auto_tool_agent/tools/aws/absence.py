"""Tells the errors by which AWS says "none is set" from those by which it says "there is no such thing"."""

import re

_SETTING = r"(TagSet|Tags|Policy|Configuration|OwnershipControls|PublicAccessBlock|Encryption|Lifecycle)"
_NONE_SET = re.compile(
    rf"(NoSuch\w*{_SETTING}|\w*{_SETTING}NotFound|\w+(NotEnabled|NotInUse|NotConfigured))(Error|Exception|Fault)?"
)
# These have the same form, but the thing that they miss has a name of its own.
_OF_A_RESOURCE = re.compile(r"NoSuch(Cache|OriginRequest|ResponseHeaders|Traffic|ContinuousDeployment)Policy")


def means_none_set(code: str) -> bool:
    """Whether an error's code says that a resource is there, but has no tags, policy or the like."""
    return bool(_NONE_SET.fullmatch(code)) and not _OF_A_RESOURCE.fullmatch(code)
