"""What a failed request means. Providers agree on statuses more than on types of error, and on little else."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto

from langchain_core.exceptions import ContextOverflowError, ModelRefusalError

_OVERFLOW = re.compile(
    r"context.?(length|window|size|limit)|maximum (prompt|input) length|(prompt|input) (is )?too long"
    r"|input token count.*exceeds|input tokens exceed|too many input tokens|request.too.large|reduce the length",
    re.IGNORECASE,
)
# Not "exceeded your current quota": Gemini says that of its limit for a minute too.
_NO_QUOTA = re.compile(r"insufficient.(quota|balance|credits)|credit balance is too low|per ?day", re.IGNORECASE)
# Gemini gives a bad key status 400, and AWS's credentials fail before there is any status.
_BAD_KEY = re.compile(
    r"API.key.(not valid|invalid)|locate credentials|token.{0,30} (is invalid|expired)|config profile.*not be found",
    re.IGNORECASE,
)
_TRANSIENT_STATUSES = (408, 409, 425, 429)


class ErrorKind(Enum):
    TRANSIENT = auto()
    """The same request may work next time."""
    PARAMETER = auto()
    OVERFLOW = auto()
    KEY = auto()
    QUOTA = auto()
    NOT_FOUND = auto()
    REFUSED = auto()


@dataclass
class RequestError(Exception):
    kind: ErrorKind
    detail: str
    wait: float | None = None
    """Seconds until the next try, where that is known."""
    parameter: str = ""


def classify(error: Exception, parameters: Iterable[str]) -> RequestError:
    """Reads the error of a request that was sent with these optional parameters."""
    status = _status(error)
    words = " ".join(f"{cause} {getattr(cause, 'body', '')}" for cause in _causes(error))
    detail = f"HTTP {status}: {_message(error)}" if status else _message(error)
    # A value may be refused as well as a name, and a LangChain model refuses a keyword with TypeError.
    invalid = status in (400, 422) or isinstance(error, TypeError)
    named = [found for name in parameters if (found := re.search(rf"\b{name}\b", words, re.IGNORECASE))]

    if status == 401 or _BAD_KEY.search(words):
        return RequestError(ErrorKind.KEY, detail)
    if status == 402 or _NO_QUOTA.search(words):
        return RequestError(ErrorKind.QUOTA, detail)
    if status == 413 or isinstance(error, ContextOverflowError) or _OVERFLOW.search(words):
        return RequestError(ErrorKind.OVERFLOW, detail)
    if invalid and named:
        return RequestError(ErrorKind.PARAMETER, detail, parameter=min(named, key=re.Match.start)[0].lower())
    if status == 403:
        return RequestError(ErrorKind.KEY, detail)
    if status == 404:
        return RequestError(ErrorKind.NOT_FOUND, detail)
    if isinstance(error, ModelRefusalError) or (status and status < 500 and status not in _TRANSIENT_STATUSES):
        return RequestError(ErrorKind.REFUSED, detail)
    return RequestError(ErrorKind.TRANSIENT, detail, _wait(error, words))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _status(error: Exception) -> int | None:
    """The innermost, since litellm's own errors restate the server's status and sometimes change it."""
    statuses = [getattr(getattr(cause, "response", cause), "status_code", None) for cause in _causes(error)]
    return next((status for status in reversed(statuses) if isinstance(status, int) and status >= 400), None)


def _message(error: Exception) -> str:
    """The server's own words; or else the first cause's, since "Connection error" does not say which."""
    for cause in _causes(error):
        body = getattr(cause, "body", None)
        if isinstance(body, dict) and body.get("message"):
            return str(body["message"])
        if quoted := re.search(r'"message":\s*"((?:[^"\\]|\\.)+)"', str(cause)):
            return quoted[1]
    messages = [str(cause) for cause in _causes(error) if str(cause)] or [type(error).__name__]
    return messages[0] if _status(error) else messages[-1]


def _wait(error: Exception, words: str) -> float | None:
    for cause in _causes(error):
        headers = getattr(getattr(cause, "response", None), "headers", None) or {}
        after = headers.get("retry-after", "")
        if re.fullmatch(r"\d+(\.\d+)?", after):
            return float(after)
        if date := parsedate_tz(after):
            return max(0.0, mktime_tz(date) - time.time())
    in_body = re.search(r"retryDelay\W+(\d+(\.\d+)?)s", words)  # Gemini's way.
    return float(in_body[1]) if in_body else None
