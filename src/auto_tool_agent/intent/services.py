"""Which AWS services a request speaks of, and whether it may mean AWS where it names none."""

import re
from importlib.util import find_spec
from pathlib import Path

from auto_tool_agent.intent.words import Words, stem

EVERYDAY = """
    ec2 s3 iam lambda rds dynamodb sqs sns logs cloudwatch cloudformation ecs eks ecr elbv2 autoscaling route53 kms
    secretsmanager ssm acm cloudfront kinesis stepfunctions events apigateway efs elasticache redshift cloudtrail glue
    athena backup organizations
""".split()  # noqa: SIM905
"""Tried, in this order, for a request that names only a kind of resource."""

# What people say, and the service and the words that the API has for it.
_ALIASES = {
    r"ebs|disks?": "ec2 volume",
    r"elastic ips?|eips?": "ec2 address",
    r"amis?": "ec2 image",
    r"enis?": "ec2 network interface",
    r"servers?|vms?|virtual machines?": "ec2 instance",
    r"[aen]lbs?": "elbv2 load balancer",
    r"asgs?|auto ?scaling": "autoscaling auto scaling group",
    r"(rds|aurora) snapshots?": "rds db snapshot",
    r"aurora|rds clusters?": "rds db cluster",
    r"rds( instances?| databases?)?|db instances?": "rds db instance",
    r"cloudwatch logs?": "logs",
    r"parameter store": "ssm parameter",
    r"eventbridge": "events rule",
    r"api gateway": "apigateway rest api",
    r"cognito": "cognito-idp",
    r"cost explorer|aws (costs?|bill|spend)|(we|i) spen[dt]": "ce cost and usage",
    r"repos?": "ecr repository",
    r"certs?": "acm certificate",
    r"dns|hosted zones?": "route53 hosted zone",
}
# Names of services that are plain words too. They count only after "AWS" or "Amazon".
_PLAIN_WORDS = frozenset(
    "account artifact batch billing budgets config connect detective health inspector location logs notifications "  # noqa: SIM905
    "pricing schemas signer support transfer translate events backup shield ram pi es ds am cur".split()
)
_A_RESOURCES_NAME = re.compile(r"\b(named |called |(bucket|table|queue|topic|function|role|stack) \w+-)[\w-]+")
_ASKS_FOR_A_LISTING = re.compile(r"\b(aws|account|regions?|each|which|how many|list|show|find|count)\b", re.I)
_MAY_MEAN_RESOURCES = re.compile(r"\w\w[^\Ws]s\b|\b(each|every|my|our|which|list|show|group)\b|\w-\w", re.I)
_POINTS_AT_RESOURCES = re.compile(r"\b(each|every|my|our|which)\b|\w-\w", re.I)


def in_api_words(words: Words) -> Words:
    def replacement(found: re.Match[str]) -> str:
        return "aws " + next(meant for said, meant in _ALIASES.items() if re.fullmatch(said, found[0], re.I))

    return Words.of(re.sub(rf"(?<![\w./-])({'|'.join(_ALIASES)})(?![\w/-])", replacement, words.text, flags=re.I))


def services_named(words: Words) -> list[str]:
    """In the request's order. A name may be written apart, as in "Secrets Manager"."""
    known = {stem(name.replace("-", "")): name for name in _all_services()}
    text = _A_RESOURCES_NAME.sub("", words.text.lower())
    said = [word.replace("-", "") for word in re.findall(r"(?<![\w./-])[\w-]+(?![\w/-]|\.\w)", text)]
    found = []
    for place in range(len(said)):
        names = (known.get(stem("".join(said[place : place + size]))) for size in (3, 2, 1))
        name = next(filter(None, names), None)
        if name and (name not in _PLAIN_WORDS or said[place - 1] in ("aws", "amazon")):
            found.append(name)
    return list(dict.fromkeys(found))


def asks_for_a_listing(words: Words) -> bool:
    return bool(_ASKS_FOR_A_LISTING.search(words.text))


def may_mean_resources(words: Words) -> bool:
    """Whether it has a plural, a word such as "each", or a name such as web-1."""
    return bool(_MAY_MEAN_RESOURCES.search(words.text))


def points_at_resources(words: Words) -> bool:
    """Whether a singular noun means one that exists: "my function" does, and "write a function" does not."""
    return bool(_POINTS_AT_RESOURCES.search(words.text))


def _all_services() -> list[str]:
    """botocore's loader would say the same, but takes a fifth of a second even where AWS is not meant."""
    spec = find_spec("botocore")
    assert spec and spec.origin
    return [path.name for path in Path(spec.origin).with_name("data").iterdir() if not path.suffix]
