"""Checks the AWS options before a model request is paid for. With none to check, botocore is not imported."""

import re
from typing import TYPE_CHECKING

from auto_tool_agent.core.errors import UsageError, did_you_mean
from auto_tool_agent.core.options import Options

if TYPE_CHECKING:
    from botocore.session import Session

ALL = "all"

_REGION = re.compile(r"[a-z]{2,4}(-[a-z]+)+-\d+")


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
