"""Sends one request to AWS: waits out throttling, and tells a bad login from a region's own failings."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from botocore.eventstream import EventStream
from botocore.exceptions import ClientError, EndpointConnectionError

from auto_tool_agent.broker.aws.logins import LOGIN_CODES, UNKNOWN_KEY_CODES
from auto_tool_agent.broker.aws.request import Request
from auto_tool_agent.broker.aws.sessions import UNKNOWN_ACCOUNT, Sessions
from auto_tool_agent.broker.aws.waiting import LONGEST_PAUSE, THROTTLED_SECONDS, THROTTLING_CODES, error_code, pauses
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.tools.aws.places import endpoint_entry, home_of

Reply = dict[str, Any]
"""The response, and for an error of AWS's own the name of its modelled exception too."""


class Transport:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._throttled_at: dict[str, float] = {}

    def send(self, request: Request, is_patient: bool = True) -> Reply:
        """A throttled request was not carried out, so even a write can be sent again."""
        backoff = pauses(THROTTLED_SECONDS * is_patient)
        while _is_throttled(reply := self._send_once(request), request):
            self._throttled_at[request.name] = time.monotonic()
            if (pause := next(backoff, None)) is None:
                break
            time.sleep(pause)
            for body in filter(lambda value: hasattr(value, "seek"), request.params.values()):
                body.seek(0)
        return reply

    def is_throttled(self, request: Request) -> bool:
        """Whether AWS has lately asked for fewer such calls."""
        return time.monotonic() - self._throttled_at.get(request.name, -LONGEST_PAUSE) < LONGEST_PAUSE

    def _send_once(self, request: Request) -> Reply:
        with self._sessions.sorted_errors(request.profile), _noticing_absence(request):
            try:
                response = self._sessions.send(request.profile, request.operation, request.region, request.params)
            except ClientError as error:
                self._raise_if_about_login(request, error)
                return {"response": error.response, "error_class": type(error).__name__}
        return {
            "response": {name: list(one) if isinstance(one, EventStream) else one for name, one in response.items()}
        }

    def _raise_if_about_login(self, request: Request, error: ClientError) -> None:
        """Such an error is never passed on, since S3 quotes the key and the session token in it."""
        code = error_code(error)
        if code in UNKNOWN_KEY_CODES and self._sessions.present_account(request.profile) != UNKNOWN_ACCOUNT:
            raise CallFailed(
                "disabled",
                f"The login works, but not in {request.region} ({code}): that region is not enabled in the account. "
                f"Enable it in the AWS console, under Account, or leave it out with --skip-region {request.region}.",
            ) from None
        # botocore gets credentials by calls of its own, such as AssumeRole. S3's CreateSession is about one bucket.
        is_its_own = error.operation_name not in (request.operation.name, "CreateSession")
        if code in LOGIN_CODES | UNKNOWN_KEY_CODES or is_its_own:
            raise error


def error_in(reply: Reply) -> str:
    """AWS's code. Empty if the call succeeded."""
    return (reply["response"].get("Error", {}).get("Code") or "Error") if "error_class" in reply else ""


def _is_throttled(reply: Reply, request: Request) -> bool:
    """Of a write, "limit exceeded" more often means a quota, which no waiting lifts."""
    code = error_in(reply)
    is_quota = code == "LimitExceededException" and not request.operation.name.startswith(("Describe", "Get", "List"))
    return code in THROTTLING_CODES and not is_quota


@contextlib.contextmanager
def _noticing_absence(request: Request) -> Iterator[None]:
    """A region that lacks a service has no endpoint for it. An outage looks the same, so botocore's table must
    agree. For a service that is too new for the table, the endpoint's name must be unknown.
    """
    try:
        yield
    except EndpointConnectionError as error:
        service = request.operation.service_model
        partition, entry = endpoint_entry(service, request.region)
        is_listed = request.region in entry.get("endpoints", {}) or request.region not in partition["regions"]
        has_no_name = "NameResolutionError" in repr(error.kwargs.get("error"))
        if is_listed or home_of(request.operation, request.region) or not (entry or has_no_name):
            raise
        raise CallFailed("absent", f"AWS does not offer {service.service_name} in {request.region}.") from None
