"""The questions that audits ask of a row, a list of rows or a policy. The data's shape says what is meant."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

from auto_tool_agent.tools.aws.firewalls import Firewall, firewall_in, is_rule
from auto_tool_agent.tools.aws.policies import Policy, parsed
from auto_tool_agent.tools.aws.values import Text, time_of

TRUST_POLICY = "AssumeRolePolicyDocument"
_POLICY_KEY = re.compile(r"(resource|access)?polic(y|ies)(text|document)?", re.I)


class _Question:
    """A method that refuses to pass for its answer: `if row.is_public:` would hold for every row."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method, self.__name__ = method, method.__name__

    def __get__(self, subject: object, kind: type) -> "_Question":
        return _Question(self._method.__get__(subject, kind))

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._method(*arguments, **options)

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError(f"{self.__name__} is a method. Call it: {self.__name__}().")

    __bool__ = __eq__ = _refuse


class Audited:
    __slots__ = ()

    @_Question
    def allows(self, *arguments: Any, **options: Any) -> bool:
        """allows(port, address) for rules, and allows(action, resource) for a policy."""
        if isinstance(self, dict) and TRUST_POLICY in self and not _is_about_assuming(*arguments, *options.values()):
            raise TypeError("A role's row has only its trust policy. Read its attached and inline policies.")
        return any(one.allows(*arguments, **options) for one in _subjects(self))

    @_Question
    def is_public(self, *arguments: Any, **options: Any) -> bool:
        """is_public(port) for rules, and is_public(action) for a policy. With neither, any will do."""
        return any(one.is_public(*arguments, **options) for one in _subjects(self))

    @_Question
    def other_accounts(self, *own: str) -> list[str]:
        """The accounts that a policy lets in, but for the row's and these."""
        if isinstance(self, list):
            return sorted({account for row in self for account in row.other_accounts(*own)})
        if isinstance(self, dict) and "Account" in self:
            own = (*own, self["Account"])
        found = set()
        for subject in _subjects(self):
            if isinstance(subject, Firewall):
                raise TypeError("other_accounts is for policies. A rule has its accounts in UserIdGroupPairs.")
            found.update(subject.other_accounts(*own))
        return sorted(found)


class Dated:
    __slots__ = ()
    get: Callable[[str], Any]

    def days_since(self, key: str) -> float | None:
        """None if the row has no such time."""
        moment = time_of(self.get(key) if isinstance(key, str) and not key[:1].isdigit() else key)
        return None if moment is None else round((datetime.now(UTC) - moment) / timedelta(days=1), 3)

    def days_until(self, key: str) -> float | None:
        return None if (days := self.days_since(key)) is None else -days


class PolicyDocument(Audited, dict[str, Any]):
    """A policy that botocore has parsed, as it does IAM's."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class PolicyText(Audited, Text):
    """A policy in JSON. It can be read by its keys too, as if it had been parsed."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        return self._document()[key] if isinstance(key, str) else super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self._document().get(key, default)

    def _document(self) -> dict[str, Any]:
        if (document := parsed(self)) is None:
            raise TypeError("This text is no policy. Parse it with json.loads.")
        return document


def keys_of(row: Mapping[str, Any]) -> set[str]:
    """All that such a row can have."""
    return {*getattr(row, "members", ()), *row}


def is_policy(value: object) -> bool:
    return isinstance(value, PolicyDocument) or (isinstance(value, PolicyText) and parsed(value) is not None)


def _subjects(value: Any) -> Iterator[Firewall | Policy]:
    """What the question is put to. Data that has no answer raises, since False would pass for a clean audit."""
    if isinstance(value, PolicyDocument | PolicyText):
        yield Policy(value if isinstance(value, dict) else value._document())
    elif isinstance(value, list) and value and is_rule(keys_of(value[0])):
        yield Firewall(value, value)
    elif isinstance(value, list):
        for row in value:
            if len(value) == 1 or dict.get(row, "IsDefaultVersion", True):  # a policy's other versions are not in force
                yield from _subjects(row)
    elif firewall := firewall_in(value, keys_of(value)):
        yield firewall
    else:
        for policy in _policies_in(value):
            yield from _subjects(policy)


def _policies_in(row: Mapping[str, Any]) -> list[Any]:
    named = [key for key in keys_of(row) if _POLICY_KEY.fullmatch(key)]
    # By subscript, so that a policy which the listing omits is fetched.
    values = {key: row[key] for key in [*named, *(key for key, value in row.items() if is_policy(value))]}
    if policies := [value for value in values.values() if is_policy(value)]:
        return policies
    if values and all(value in (None, "") for value in values.values()):
        return []
    raise TypeError("This row has no firewall rules and no policy document. Read those first, or test its own keys.")


def _is_about_assuming(*arguments: object) -> bool:
    return any("sts:" in str(one).lower() for one in arguments)
