"""What AWS sends as text: ARNs, flags, numbers and times. Each stays the text that it was, and can do more."""

import operator
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from typing import Any, Self

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_EPOCH = re.compile(r"[0-9]{9,}(\.[0-9]+)?")
_NEVER = (None, "", "N/A", "no_information", "not_supported")  # the last three are the credential report's
_LAST_SECOND = 10**11
"""The year 5138 in seconds, and 1973 in milliseconds."""


class Text(str):
    __slots__ = ()

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str.__str__(self),)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _: object) -> Self:
        return self


class Arn(Text):
    """It has no `partition`, since that is a method of every text."""

    __slots__ = ()
    service = property(lambda self: self.split(":", 5)[2])
    region = property(lambda self: self.split(":", 5)[3])
    account = property(lambda self: self.split(":", 5)[4])
    resource = property(lambda self: self.split(":", 5)[5])

    @property
    def name(self) -> str:
        """The resource without its type, its path in IAM, or what follows a colon, such as a version."""
        resource: str = self.resource
        if self.service == "iam" and not resource.startswith("oidc-provider/"):
            return resource.rpartition("/")[2]
        if self.service == "sns" or (self.service == "s3" and not self.account):  # these have no type
            return resource.partition(":")[0] if self.account else resource
        name = re.split("[:/]", resource.lstrip("/"), maxsplit=1)[-1]
        return name if self.service in ("rds", "cloudwatch") else name.partition(":")[0]  # a colon is theirs to use


class Flag(Text):
    """Such as "false", which is false here."""

    __slots__ = ()
    __hash__ = str.__hash__

    def __bool__(self) -> bool:
        return self.lower() == "true"

    def __eq__(self, other: object) -> bool:
        return bool(self) is other if isinstance(other, bool) else str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other


def _numeric(work: Callable[[Any, Any], Any], is_order: bool = False) -> Callable[[Any, Any], Any]:
    """With a number it is a number, and with a text it is the text that it was."""

    def method(self: str, other: Any) -> Any:
        if isinstance(other, Number) or (is_order and isinstance(other, str) and _WHOLE_NUMBER.fullmatch(other)):
            return work(int(self), int(other))
        return work(str.__str__(self) if isinstance(other, str) else int(self), other)

    return method


def _reflected(work: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return _numeric(lambda own, other: work(other, own))


class Number(Text):
    """Such as "300". Even "0" is true, since `int(text or 30)` is right as it stands."""

    __slots__ = ()
    __hash__ = str.__hash__
    __eq__, __ne__ = _numeric(operator.eq), _numeric(operator.ne)
    __lt__, __le__ = _numeric(operator.lt, is_order=True), _numeric(operator.le, is_order=True)
    __gt__, __ge__ = _numeric(operator.gt, is_order=True), _numeric(operator.ge, is_order=True)
    __add__, __radd__ = _numeric(operator.add), _reflected(operator.add)
    __sub__, __rsub__ = _numeric(operator.sub), _reflected(operator.sub)
    __mul__, __rmul__ = _numeric(operator.mul), _reflected(operator.mul)
    __truediv__, __rtruediv__ = _numeric(operator.truediv), _reflected(operator.truediv)
    __floordiv__, __rfloordiv__ = _numeric(operator.floordiv), _reflected(operator.floordiv)


def as_setting(text: str) -> str:
    if text.lower() in ("true", "false"):
        return Flag(text)
    return Number(text) if _WHOLE_NUMBER.fullmatch(text) else text


def time_of(value: Any) -> datetime | None:
    """From a date, ISO text, or seconds or milliseconds since 1970. With no zone it is in UTC."""
    if value in _NEVER or value == 0:
        return None
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    elif _EPOCH.fullmatch(str(value)):
        moment = datetime.fromtimestamp(float(value) / (1000 if float(value) > _LAST_SECOND else 1), UTC)
    else:
        try:
            moment = datetime.fromisoformat(str(value).removesuffix(" UTC"))
        except ValueError:
            raise ValueError(f"{value!r} is no time. Give the key of a date, or of a timestamp.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
