"""AWS's vocabulary: the services that a request names, its words as the APIs have them, and the fixed names."""

import functools
import re
import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from auto_tool_agent.intent.paths import s3_addresses
from auto_tool_agent.intent.words import Words, stem

FIXED_NAME = re.compile(
    r"default|primary|AwsDataCatalog|\$LATEST|<root_account>|0\.0\.0\.0(/0)?|::/0|2012-10-17|Allow|Deny|tcp|udp|icmp"
    r"|(?i:true|false|none|null|n/a)|AWS/\w+|[a-z0-9-]+\.amazonaws\.com|arn:aws:iam::aws:policy/\S+|alias/aws/\S*"
)
"""Each means the same in every account and on every day."""
TAKE_A_SERVICE = {"client", "resource", "read_aws"}
"""The functions whose first argument is a service's name."""

_A_RESOURCES_NAME = re.compile(
    r"\b(named |called |(?P<kind>bucket|table|queue|topic|function|role|stack|group|database|cluster) \w+[-_])[\w-]+"
)
_NO_WORDS = re.compile(r"\S*(\w[./]\w|://|\d-|-\d)\S*|\b(\w+n['\u2019]t|regions?)\b|['\u2019]s\b", re.I)
_POINTS_AT_RESOURCES = re.compile(r"\b(each|every|my|our|we|which|who|aws|account)\b|\w-\w", re.I)
_ATHENA = re.compile(r"\bathena\b", re.I)
_ATHENAS_OWN_RESOURCES = re.compile(
    r"\b(work ?groups|catalogs|databases|tables|queries|executions|statements|notebooks|reservations)\b", re.I
)
_SQL = re.compile(r"\bselect\b.+\bfrom\b|\b(show|describe) (tables|databases)\b|\bsql\b", re.I | re.S)
_INSIGHTS = re.compile(r"\b(logs?|cloudwatch) insights\b|\binsights query\b|@(timestamp|message)\b", re.I)
_INSIGHTS_OWN_RESOURCES = re.compile(r"\b(queries|query definitions)\b", re.I)


def query_engines(request: str) -> list[str]:
    """The services on which the request wants a query run, as against a list of their own resources."""
    wanted = {
        "athena": _ATHENA.search(request) and (_SQL.search(request) or not _ATHENAS_OWN_RESOURCES.search(request)),
        "logs": _INSIGHTS.search(request) and not _INSIGHTS_OWN_RESOURCES.search(request),
    }
    return [service for service, is_wanted in wanted.items() if is_wanted]


def s3_place(words: Words) -> dict[str, str]:
    """The Bucket and the Prefix of its first s3:// address."""
    for address in s3_addresses(words.text):
        bucket, _, prefix = address.removeprefix("s3://").partition("/")
        return {"Bucket": bucket, "Prefix": prefix}
    return {}


def points_at_resources(words: Words) -> bool:
    """Whether a singular noun means one that exists: "my function" does, and "write a function" does not."""
    return bool(_POINTS_AT_RESOURCES.search(words.text))


def may_name_resources(words: Words, must_be_named: bool) -> bool:
    """A quick test, which spares other requests the search. With `must_be_named`, it takes a service's name."""
    is_several = len(words.telling) > 1 or any(not words.is_singular(at) for at in range(len(words.ordered)))
    return bool(services_named(words)) or (not must_be_named and (is_several or points_at_resources(words)))


def common_services() -> list[str]:
    return str(_terms()["common"]).split()


def in_api_words(words: Words) -> Words:
    text, meanings = words.text.replace("s3://", "objects in s3://"), _terms()["words"]
    either = "|".join(f"(?P<n{number}>{said})" for number, said in enumerate(meanings))
    meant = list(meanings.values())

    def replacement(found: re.Match[str]) -> str:
        said = meant[int((found.lastgroup or "")[1:])]
        return f"{said}s" if found[0].endswith("s") and not said.endswith("s") else str(said)

    return Words.of(re.sub(_as_words(either), replacement, text, flags=re.I))


def without_names(words: Words) -> Words:
    """What is left for a search, once the names of resources, regions and files are gone."""
    return Words.of(_NO_WORDS.sub(" ", _A_RESOURCES_NAME.sub(r"\g<kind>", words.text)))


def services_named(words: Words) -> list[str]:
    """In the request's order. A name may be written apart, as in "Secrets Manager"."""
    known, plain = _services_by_stem(), _terms()["plain_words"].split()
    text = _A_RESOURCES_NAME.sub("", words.text.lower())
    found = [(at.start(), "s3") for at in re.finditer("s3://", text)]
    for said, services in _terms()["services"].items():
        if at := re.search(_as_words(said), text):
            found += [(at.start(), service) for service in services.split()]
            text = text[: at.start()] + " " * len(at[0]) + text[at.end() :]
    said = list(re.finditer(_as_words(r"[\w-]+"), text))
    letters = [word[0].replace("-", "") for word in said]
    for place, word in enumerate(said):
        name = next(filter(None, (known.get(stem("".join(letters[place : place + size]))) for size in (3, 2, 1))), None)
        if name and name != "account" and (name not in plain or letters[place - 1] in ("aws", "amazon")):
            found.append((word.start(), name))
    return list(dict.fromkeys(name for _, name in sorted(found, key=lambda pair: pair[0]) if name in known.values()))


@functools.cache
def all_services() -> list[str]:
    """botocore's loader would say the same, but takes a fifth of a second even where AWS is not meant."""
    return sorted(path.name for path in models_folder().iterdir() if not path.suffix)


@functools.cache
def _services_by_stem() -> dict[str, str]:
    return {stem(name.replace("-", "")): name for name in all_services()}


def models_folder() -> Path:
    spec = find_spec("botocore")
    assert spec and spec.origin
    return Path(spec.origin).with_name("data")


def _as_words(pattern: str) -> str:
    """Not as a part of a name or a path."""
    return rf"(?<![\w./-])(?:{pattern})(?![\w/-]|\.\w)"


@functools.cache
def _terms() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("aws_terms.toml").read_text(encoding="utf-8"))
