import fnmatch
import itertools
import json
import random
import urllib.parse

import pytest

from auto_tool_agent.tools.aws.layout import layouts_of, service_model
from auto_tool_agent.tools.aws.policies import covers, overlap
from auto_tool_agent.tools.aws.rows import OneRow, row_of, rows_of, shaped

OWN, OTHER = "111122223333", "444455556666"


def document(*statements):
    return {"Version": "2012-10-17", "Statement": list(statements)}


def policy(*statements):
    return shaped(json.dumps(document(*statements)), None)


def allow(**fields):
    action = {} if "NotAction" in fields else {"Action": "s3:*"}
    return {"Effect": "Allow", **action, **fields}


def deny(**fields):
    return allow(**fields) | {"Effect": "Deny"}


def row(service, operation, **values):
    return row_of(values, layouts_of(service_model(service).operation_model(operation))[0].members)


@pytest.mark.parametrize(
    ("statements", "asked", "is_allowed"),
    [
        ([allow(Action="S3:get*")], ["s3:GetObject"], True),
        ([allow(Action="s3:Get?bject")], [["s3:PutObject", "s3:GetObject"]], True),
        ([allow(Action="s3:Get*")], ["s3:*"], False),
        ([allow(Action="*:*", Resource="*")], ["*", "*"], True),
        ([allow(Action="*", Resource="arn:aws:s3:::b")], ["*", "*"], False),
        ([allow(NotAction="iam:*")], ["s3:GetObject"], True),
        ([allow(NotAction="iam:*")], ["iam:PassRole"], False),
        ([allow(NotAction="iam:*")], ["*"], False),
        ([allow(Resource="arn:aws:s3:::b/*")], ["s3:GetObject", "arn:aws:s3:::b/a/c"], True),
        ([allow(Resource="arn:aws:s3:::b/*")], ["s3:GetObject", "arn:aws:s3:::B/a"], False),
        ([allow(NotResource="arn:aws:s3:::b/*")], ["s3:GetObject", "arn:aws:s3:::b/a"], False),
        ([allow(), deny(Action="s3:Delete*", Resource="*")], ["s3:DeleteBucket"], False),
        ([allow(), deny(NotAction="s3:Get*")], ["s3:PutObject"], False),
        ([allow(Resource="*"), deny(Resource="arn:aws:s3:::b")], ["s3:DeleteBucket"], True),
        ([allow(), deny(Condition={"Bool": {"aws:SecureTransport": "false"}})], ["s3:GetObject"], True),
        ([deny(Action="*")], ["*"], False),
    ],
)
def test_whether_a_policy_allows_an_action(statements, asked, is_allowed):
    assert policy(*statements).allows(*asked) is is_allowed


@pytest.mark.parametrize(
    ("principal", "condition", "is_public"),
    [
        ("*", {}, True),
        ({"AWS": "*"}, {}, True),
        ({"AWS": [OWN, "*"]}, {}, True),
        ({"AWS": f"arn:aws:iam::{OTHER}:root"}, {}, False),
        ({"Service": "sns.amazonaws.com"}, {}, False),
        ("*", {"StringEquals": {"AWS:SourceOwner": OWN}}, False),
        ("*", {"StringEquals": {"kms:CallerAccount": OWN, "kms:ViaService": "s3.amazonaws.com"}}, False),
        ("*", {"ForAnyValue:StringLike": {"aws:PrincipalOrgPaths": "o-abc/*"}}, False),
        ("*", {"ArnLike": {"aws:SourceArn": f"arn:aws:sns:*:{OWN}:*"}}, False),
        ("*", {"ArnLike": {"aws:SourceArn": "arn:aws:s3:*:*:uploads"}}, False),
        ("*", {"ArnLike": {"aws:SourceArn": "arn:aws:s3:::*"}}, True),
        ("*", {"ArnLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/ops"}}, True),
        ("*", {"IpAddress": {"aws:SourceIp": "203.0.113.0/24"}}, False),
        ("*", {"IpAddress": {"aws:SourceIp": ["203.0.113.0/24", "0.0.0.0/1"]}}, True),
        ("*", {"StringLike": {"aws:SourceVpc": "vpc-*"}}, True),
        ("*", {"StringNotEquals": {"aws:PrincipalAccount": OTHER}}, True),
        ("*", {"StringEqualsIfExists": {"aws:SourceAccount": OWN}}, True),
        ("*", {"ForAllValues:StringEquals": {"aws:PrincipalOrgID": "o-abc"}}, True),
        ("*", {"StringLike": {"aws:Referer": "https://example.com/"}}, True),
        ("*", {"Bool": {"aws:SecureTransport": True}}, True),
    ],
)
def test_whether_a_policy_lets_a_stranger_in(principal, condition, is_public):
    assert policy(allow(Principal=principal, Condition=condition)).is_public() is is_public


def test_a_deny_shuts_strangers_out_only_if_it_holds_for_all_of_them():
    def is_public(**fields):
        return policy(allow(Principal="*"), deny(**{"Principal": "*"} | fields)).is_public()

    assert not is_public(Condition={"StringNotEquals": {"aws:SourceVpce": "vpce-1"}})
    assert is_public(Condition={"Bool": {"aws:SecureTransport": "false"}})
    assert is_public(Action="s3:Put*")
    assert is_public(Principal={"AWS": OTHER})
    assert policy(allow(NotPrincipal={"AWS": OTHER})).is_public("s3:GetObject")
    assert not policy(allow(Principal="*", Action="s3:Get*")).is_public("s3:PutObject")


def test_other_accounts_are_those_that_are_let_in_and_are_not_the_rows():
    statements = [
        allow(Principal={"AWS": [OWN, f"arn:aws:iam::{OTHER}:role/a"]}),
        allow(Principal="*", Condition={"StringEquals": {"aws:PrincipalAccount": "777788889999"}}),
        deny(Principal={"AWS": "000011112222"}),
    ]
    bucket = row("s3", "GetBucketPolicy", Policy=json.dumps(document(*statements)), Account=OWN)
    assert (bucket.other_accounts(), bucket.other_accounts(OTHER)) == ([OTHER, "777788889999"], ["777788889999"])
    assert policy(allow(Principal="*")).other_accounts(OWN) == ["*"]


@pytest.mark.parametrize(
    ("service", "operation", "key", "encode"),
    [
        ("s3", "GetBucketPolicy", "Policy", json.dumps),
        ("sqs", "GetQueueAttributes", "Policy", json.dumps),
        ("sns", "GetTopicAttributes", "Policy", json.dumps),
        ("kms", "GetKeyPolicy", "Policy", lambda value: "\n" + json.dumps(value, indent=2)),
        ("lambda", "GetPolicy", "Policy", json.dumps),
        ("ecr", "GetRepositoryPolicy", "policyText", json.dumps),
        ("apigateway", "GetRestApis", "policy", lambda value: json.dumps(json.dumps(value))[1:-1]),
        ("iam", "ListRoles", "AssumeRolePolicyDocument", lambda value: urllib.parse.quote(json.dumps(value))),
        ("iam", "ListRoles", "AssumeRolePolicyDocument", dict),
    ],
)
def test_a_policy_is_found_however_the_service_sends_it(service, operation, key, encode):
    sent = encode({"Statement": allow(Principal="*")})
    found = row(service, operation, **{key: sent})
    assert (found.is_public(), found[key].is_public(), rows_of([found], None, OneRow).is_public()) == (True,) * 3
    assert found[key]["Statement"][0]["Action"] == ["s3:*"]
    assert isinstance(sent, dict) or json.loads(json.dumps(found)) == {key: sent}


def test_no_policy_allows_nothing_and_the_wrong_policy_raises():
    assert not row("sqs", "GetQueueAttributes", DelaySeconds="0").is_public()
    assert not rows_of([], None, OneRow).is_public()
    role = row("iam", "ListRoles", AssumeRolePolicyDocument=document(allow(Action="sts:AssumeRole", Principal="*")))
    assert role.allows("sts:AssumeRole")
    with pytest.raises(TypeError, match="only its trust policy"):
        role.allows("*", "*")
    with pytest.raises(TypeError, match="no policy document"):
        row("iam", "ListPolicies", PolicyName="admin").allows("*")
    with pytest.raises(TypeError, match="names no principal"):
        policy(allow()).is_public()
    with pytest.raises(ValueError, match="'GetObject' is no action"):
        policy(allow()).allows("GetObject")


def test_only_a_policys_default_version_counts():
    versions = [
        {"Document": document(allow(Action="*")), "IsDefaultVersion": False},
        {"Document": document(allow()), "IsDefaultVersion": True},
    ]
    listed = shaped(versions, service_model("iam").shape_for("policyDocumentVersionListType"))
    assert (listed.allows("*"), listed.allows("s3:*"), listed[0].allows("*")) == (False, True, True)


def test_random_wildcards_agree_with_trying_every_name():
    dice = random.Random(7)
    names = ["".join(signs) for size in range(7) for signs in itertools.product("ab", repeat=size)]
    for _ in range(600):
        one, other = ("".join(dice.choices("ab*?", k=dice.randint(0, 3))) for _ in range(2))
        matched, others = set(fnmatch.filter(names, one)), set(fnmatch.filter(names, other))
        assert {name for name in names if covers(one, name)} == matched, one
        assert overlap(one, other) == bool(matched & others), (one, other)
        assert not covers(one, other) or others <= matched, (one, other)
    assert not covers("[ab]", "a")
