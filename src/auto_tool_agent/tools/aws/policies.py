"""What one policy document allows, and to whom. Other policies, boundaries and SCPs may still forbid it."""

import functools
import ipaddress
import json
import re
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Statement = Mapping[str, Any]

_LISTS, _PRINCIPALS = {"Action", "NotAction", "Resource", "NotResource"}, {"Principal", "NotPrincipal"}
# Keys whose value a stranger cannot choose. aws:Referer and kms:ViaService, say, are not among them.
_SAYS_WHO = re.compile(
    r"aws:(principal(account|arn|orgid|orgpaths|servicename)|source(account|arn|ip|orgid|orgpaths|owner|vpce?)|userid)"
    r"|kms:calleraccount|s3:dataaccesspoint(account|arn)|lambda:eventsourcetoken"
)
_IS = re.compile(r"(ForAnyValue:)?((String|Arn)(Equals|Like)(IgnoreCase)?|IpAddress)")
_IS_NOT = re.compile(r"(ForAllValues:)?((String|Arn)Not(Equals|Like)(IgnoreCase)?|NotIpAddress)(IfExists)?")
_ACCOUNT = re.compile(r"(?:arn:[^:]*:[^:]*:[^:]*:)?(\d{12})(?::.*)?")
_WIDEST_PREFIX = {4: 8, 6: 32}  # S3 takes any wider block for the public


@dataclass(frozen=True)
class _Names:
    """The actions or resources of a statement: those that the patterns match, or all others."""

    patterns: Sequence[str]
    is_negated: bool = False

    def include(self, other: "_Names") -> bool:
        if other.is_negated and self.is_negated:
            return _Names(other.patterns).include(_Names(self.patterns))
        if other.is_negated:
            return self.include(_Names(["*"]))
        if self.is_negated:
            return not any(overlap(own, asked) for own in self.patterns for asked in other.patterns)
        return all(any(covers(own, asked) for own in self.patterns) for asked in other.patterns)

    def parts(self) -> list["_Names"]:
        return [self] if self.is_negated else [_Names([pattern]) for pattern in self.patterns]


class Policy:
    def __init__(self, document: Mapping[str, Any]) -> None:
        statements = with_lists(document)["Statement"]
        self._allows = [one for one in statements if one.get("Effect") == "Allow"]
        self._denies = [one for one in statements if one.get("Effect") == "Deny" and _is_for_everyone(one)]

    def allows(self, action: str | Sequence[str], resource: str | None = None) -> bool:
        """An Allow counts whatever its conditions, and a Deny only if it has none."""
        actions = [_action(one) for one in (action if isinstance(action, list | tuple | set) else [action])]
        denies = [one for one in self._denies if not one.get("Condition")]
        return any(_grants(allow, denies, one, resource) for allow in self._allows for one in actions)

    def is_public(self, action: str | None = None) -> bool:
        denies = [one for one in self._denies if _holds_for_strangers(one)]
        asked = None if action is None else _action(action)
        return any(_is_for_strangers(allow) and _grants(allow, denies, asked) for allow in self._with_principals())

    def other_accounts(self, *own: str) -> list[str]:
        """With "*" among them if it is public."""
        if not own:
            raise TypeError('Say which accounts are your own, as in other_accounts(row["Account"]).')
        denies = [one for one in self._denies if not one.get("Condition")]
        named = [name for allow in self._with_principals() if _grants(allow, denies) for name in _who(allow)]
        accounts = {found[1] for name in named if (found := _ACCOUNT.fullmatch(name))}
        return ["*"] * self.is_public() + sorted(accounts - set(map(str, own)))

    def _with_principals(self) -> list[Statement]:
        if self._allows and not any(one.keys() & _PRINCIPALS for one in self._allows):
            raise TypeError('This policy names no principal: it is for whoever holds it. Use allows("service:Action").')
        return self._allows


def may_be_policy(text: str) -> bool:
    """Quick enough for every text of a listing."""
    return "Statement" in text and text.lstrip().startswith(("{", "%7B", "%7b"))


def parsed(text: str) -> dict[str, Any] | None:
    """None for a text that only mentions statements, such as a template."""
    text = text.strip()
    try:
        if text.startswith("%"):
            text = urllib.parse.unquote(text)
        elif re.match(r'\{(\s|\\[nrt])*\\"', text):  # API Gateway escapes it once more
            text = json.loads(f'"{text}"')
        document = json.loads(text)
    except ValueError:
        return None
    return with_lists(document) if "Statement" in document else None


def with_lists(document: Mapping[str, Any]) -> dict[str, Any]:
    """A policy may give one text in place of a list, and code that suits either is silently wrong on the other."""

    def listed(statement: dict[str, Any]) -> dict[str, Any]:
        lists = {key: _listed(statement[key]) for key in statement.keys() & _LISTS}
        named = {key: statement[key] for key in statement.keys() & _PRINCIPALS if isinstance(statement[key], dict)}
        return statement | lists | {key: {kind: _listed(one[kind]) for kind in one} for key, one in named.items()}

    return {**document, "Statement": [*map(listed, _listed(document["Statement"]))]}


@functools.lru_cache(maxsize=4096)
def covers(pattern: str, asked: str) -> bool:
    """Whether the pattern matches all that `asked` does. Only * and ? are special, so `fnmatch` would not do."""
    reached = {0}
    for sign in pattern:
        if sign == "*":
            reached = set(range(min(reached), len(asked) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(asked) and sign in ("?", asked[at]) and asked[at] != "*"}
        if not reached:
            return False
    return len(asked) in reached


def overlap(one: str, other: str) -> bool:
    """Whether some name matches both patterns."""
    seen, waiting = set(), [(0, 0)]
    while waiting:
        if (state := waiting.pop()) in seen:
            continue
        seen.add(state)
        here, there = state
        signs = one[here : here + 1], other[there : there + 1]
        if "*" in signs:  # it ends, or takes in the other's next sign
            waiting += [(here + 1, there)] * bool(signs[0]) + [(here, there + 1)] * bool(signs[1])
        elif all(signs) and ("?" in signs or signs[0] == signs[1]):
            waiting.append((here + 1, there + 1))
    return (len(one), len(other)) in seen


def _grants(
    allow: Statement, denies: Sequence[Statement], action: str | None = None, resource: str | None = None
) -> bool:
    """None stands for any. A Deny must take away all that is asked: one exception leaves "*" allowed."""
    return any(
        not any(_actions(deny).include(what) and _resources(deny).include(where) for deny in denies)
        for what in _narrowed(_actions(allow), action)
        for where in _narrowed(_resources(allow), resource)
    )


def _narrowed(names: _Names, asked: str | None) -> list[_Names]:
    return names.parts() if asked is None else [_Names([asked])] * names.include(_Names([asked]))


def _actions(statement: Statement) -> _Names:
    patterns = statement.get("NotAction", statement.get("Action", []))
    return _Names(["*" if one == "*:*" else one.lower() for one in patterns], "NotAction" in statement)


def _resources(statement: Statement) -> _Names:
    """A trust policy names none."""
    return _Names(statement.get("NotResource", statement.get("Resource", ["*"])), "NotResource" in statement)


def _action(name: object) -> str:
    if not isinstance(name, str) or (name != "*" and ":" not in name):
        raise ValueError(f'{name!r} is no action. Write it as "service:Action", "service:*" or "*".')
    return "*" if name == "*:*" else name.lower()


def _principals(statement: Statement) -> list[str]:
    principal = statement.get("Principal", {})
    return [str(one) for one in (principal.get("AWS", []) if isinstance(principal, dict) else _listed(principal))]


def _is_for_everyone(deny: Statement) -> bool:
    return "Principal" not in deny or "*" in _principals(deny)


def _is_for_strangers(allow: Statement) -> bool:
    is_open = "NotPrincipal" in allow or not all(map(_is_fixed, _principals(allow)))
    return is_open and not any(_IS.fullmatch(test) and _pins(key, values) for test, key, values in _conditions(allow))


def _holds_for_strangers(deny: Statement) -> bool:
    return all(
        (_IS_NOT.fullmatch(test) and _pins(key, values))
        or (key in ("aws:principalisawsservice", "aws:viaawsservice") and [*map(str.lower, values)] == ["false"])
        for test, key, values in _conditions(deny)
    )


def _who(allow: Statement) -> list[str]:
    pinned = [values for test, key, values in _conditions(allow) if _IS.fullmatch(test) and _SAYS_WHO.fullmatch(key)]
    return [*_principals(allow), *(value for values in pinned for value in values)]


def _conditions(statement: Statement) -> Iterator[tuple[str, str, list[str]]]:
    for test, keys in statement.get("Condition", {}).items():
        for key, values in keys.items():
            yield test, key.lower(), [str(value) for value in _listed(values)]


def _pins(key: str, values: Sequence[str]) -> bool:
    if key == "aws:sourceip":
        blocks = [ipaddress.ip_network(value, strict=False) for value in values]
        return all(block.prefixlen >= _WIDEST_PREFIX[block.version] for block in blocks)
    return bool(_SAYS_WHO.fullmatch(key)) and all(map(_is_fixed, values))


def _is_fixed(value: str) -> bool:
    """Whether it names one owner. A wildcard may follow, as in a role's path, but not be part of the owner."""
    parts = value.split(":", 5)
    if parts[0] == "arn":
        _, _, service, _, account, resource = parts + ["*"] * (6 - len(parts))
        value = resource if service == "s3" and account in ("", "*") else account  # a bucket has no account
    return not re.search(r"[*?$]", re.split("[/:]", value)[0])


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
