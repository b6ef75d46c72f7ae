"""The policy, held against every operation that botocore knows."""

import functools
import gzip
import json
import re
from collections import defaultdict
from pathlib import Path

import botocore.session
import pytest
from botocore.model import ServiceModel

from auto_tool_agent.broker.aws.policy import MASK, VALUE_MEMBERS, access_level, judge, mask_secrets, read_table
from auto_tool_agent.broker.aws.sessions import find_operation

SECRET_LIKE = re.compile(
    r"secret|passw|passphrase|passcode|credential|token|jwt|bearer|plaintext|connectionstring|seed$|psk|pin$"
    r"|(private|api|access|auth|shared|stream|license|signing|session|mac|static|activation|app)key|keymaterial|nwk"
    r"|(auth|authorization|activation|unlock|challenge|qr)code|signedur|uploadur"
    r"|userdata|^env(ironment)?(var|$)|environmentvar",
    re.I,
)
NAMES_OR_PAGES = re.compile(
    r"(arns?|ids?|names?|types?|status|count)$|(next|page|pagination|continuation|client|request|idempotency|forward"
    r"|backward|sync|change|lock|update|version|prev|starting|revision|marker)\w*token$",
    re.I,
)

session = functools.cache(botocore.session.Session)


def operation(name):
    return find_operation(session(), *name.split(":"))


def every_service():
    """One at a time and past botocore's loader, which is slow and would keep them all."""
    loader = session().get_component("data_loader")
    for name in session().get_available_services():
        folder = Path(loader.BUILTIN_DATA_PATH, name, loader.determine_latest_version(name, "service-2"))
        yield ServiceModel(json.loads(gzip.decompress((folder / "service-2.json.gz").read_bytes())), name)


def element(shape):
    while shape.type_name in ("list", "map"):
        shape = shape.member if shape.type_name == "list" else shape.value
    return shape


def text_fields(shape, seen):
    """(SHAPE.MEMBER, MEMBER) for all that can hold free text, or a name with its value."""
    if shape.type_name != "structure" or shape.name in seen:
        return
    seen.add(shape.name)
    for name, member in shape.members.items():
        inner = element(member)
        if inner.type_name == "structure":
            holds_text = inner.is_document_type or VALUE_MEMBERS & {key.lower() for key in inner.members}
        else:
            holds_text = inner.type_name in ("string", "blob") and not inner.metadata.get("enum")
        if holds_text:
            yield f"{shape.name}.{name}", name
        yield from text_fields(inner, seen)


def names_in(table, service):
    return {name for entry in read_table(table).get(service, ()) for name in entry.names}


@pytest.mark.slow
def test_every_secret_like_field_that_passes_is_judged_and_no_entry_is_stale():
    unjudged, stale, services = defaultdict(list), [], set()
    for service in every_service():
        name, seen, fields = service.service_name, set(), {}
        services.add(name)
        for model in map(service.operation_model, service.operation_names):
            if model.output_shape and not judge(model, {}).objection:
                fields |= dict.fromkeys(text_fields(model.output_shape, seen), model.name)
        judged = names_in("fields", name)
        for (path, member), found_in in fields.items():
            if SECRET_LIKE.search(member) and not NAMES_OR_PAGES.search(member) and not judged & {path, member}:
                unjudged[f"{name}:{found_in}"].append(path)
        stale += [f"{name} {field}" for field in judged - {word for field in fields for word in field}]
        stale += [f"{name}:{word}" for word in names_in("operations", name) - set(service.operation_names)]
    stale += (read_table("fields").keys() | read_table("operations").keys()) - services

    assert dict(unjudged) == {}, "Judge these in aws_fields.toml or aws_operations.toml"
    assert stale == [], "These entries match nothing, so they guard nothing"


@pytest.mark.parametrize(
    "name",
    """s3:ListObjectsV2 s3:GetObject s3:HeadBucket ec2:DescribeInstances dynamodb:Scan sts:GetCallerIdentity
    secretsmanager:ListSecrets iam:GetAccountPasswordPolicy ssm:GetParameter logs:StartQuery logs:FilterLogEvents
    lambda:ListFunctions cloudwatch:GetMetricData ce:GetCostAndUsage cognito-idp:AdminGetUser""".split(),  # noqa: SIM905
)
def test_everyday_reads_pass(name):
    assert not judge(operation(name), {}).objection


@pytest.mark.parametrize(
    ("name", "params", "reason", "writes"),
    [
        ("s3:DeleteBucket", {}, "not a plain read", True),
        ("lambda:Invoke", {}, "not a plain read", True),
        ("license-manager:CheckoutLicense", {}, "not a plain read", True),
        ("license-manager:CheckInLicense", {}, '"Write" in IAM', True),
        ("sqs:ReceiveMessage", {}, "takes messages", True),
        ("frauddetector:GetEventPrediction", {}, "paid model", True),
        ("timestream-query:Query", {"QueryString": "unload (select 1) to 's3://b'"}, "UNLOAD", True),
        ("secretsmanager:GetSecretValue", {}, "stored secret", False),
        ("ecr:GetAuthorizationToken", {}, "credentials", False),
        ("sts:GetSessionToken", {}, "credentials", False),
        ("ssm:GetParametersByPath", {"WithDecryption": True}, "WithDecryption", False),
        ("ssm:GetParameter", {"WithDecryption": "true"}, "WithDecryption", False),
        ("logs:StartQuery", {"queryString": "fields UnMask(@message)"}, "protected", False),
    ],
)
def test_the_rest_is_refused_with_a_reason(name, params, reason, writes):
    verdict = judge(operation(name), params)

    assert reason in verdict.objection
    assert verdict.writes == writes


def test_a_parameter_that_is_turned_off_passes():
    assert not judge(operation("ssm:GetParameter"), {"WithDecryption": False}).objection


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("cloudwatch:PutMetricData", "Write"),
        ("elbv2:DeleteRule", "Write"),
        ("stepfunctions:ListStateMachines", "List"),
        ("resourcegroupstaggingapi:GetResources", "Read"),
        ("s3:ListObjectsV2", None),
    ],
)
def test_the_access_level_is_found_under_iams_own_prefix(name, level):
    assert access_level(operation(name)) == level


@pytest.mark.parametrize(
    ("name", "response", "left"),
    [
        (
            "ecs:DescribeTaskDefinition",
            {"taskDefinition": {"containerDefinitions": [{"environment": [{"name": "A", "value": "canary"}]}]}},
            {"taskDefinition": {"containerDefinitions": [{"environment": [{"name": "A", "value": MASK}]}]}},
        ),
        ("ec2:DescribeInstanceAttribute", {"UserData": {"Value": "canary"}}, {"UserData": {"Value": MASK}}),
        (
            "apigateway:GetApiKeys",
            {"items": [{"value": "canary", "tags": {"value": "kept"}}]},
            {"items": [{"value": MASK, "tags": {"value": "kept"}}]},
        ),
    ],
)
def test_a_mask_hides_values_and_keeps_names(name, response, left):
    assert len(mask_secrets(operation(name), response)) == 1
    assert response == left


def test_a_users_own_key_and_an_empty_value_are_not_masked():
    response = {"Tags": {"Environment": "prod"}, "Configuration": {"Environment": {"Variables": {}}}}

    assert mask_secrets(operation("lambda:GetFunction"), response) == set()
    assert response["Tags"] == {"Environment": "prod"}
