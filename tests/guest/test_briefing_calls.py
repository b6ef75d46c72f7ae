import json
from datetime import UTC, datetime

import pytest

from auto_tool_agent.guest.briefing.samples import sample_of
from auto_tool_agent.intent.words import Words
from auto_tool_agent.tools.aws.layout import layouts_of, service_model
from auto_tool_agent.tools.aws.rows import row_of, with_settings

ALLOW = {"Effect": "Allow", "Action": "*"}
GROUP = ("ec2", "DescribeSecurityGroups", {"GroupName": "a", "IpPermissions": []})
BUCKET = ("s3", "GetBucketPolicy", {"Policy": json.dumps({"Statement": [ALLOW | {"Principal": "*"}]})})
VERSION = ("iam", "GetPolicyVersion", {"Document": {"Statement": [ALLOW]}})
ROLE = ("iam", "ListRoles", {"RoleName": "a", "RoleLastUsed": {"LastUsedDate": datetime(2024, 1, 1, tzinfo=UTC)}})
LOGS = ("logs", "DescribeLogGroups", {"logGroupName": "a", "storedBytes": 2 * 10**9, "creationTime": 1700000000000})
QUEUE = ("sqs", "GetQueueAttributes", {"DelaySeconds": "300"})
TOPIC = ("sns", "ListTopics", {"TopicArn": "arn:aws:sns:eu-west-1:111122223333:alerts"})


def notes(source, request):
    service, operation, values = source
    layout = layouts_of(service_model(service).operation_model(operation))[0]
    return sample_of([row_of(with_settings(values, layout.shape), layout.members)], Words.of(request), 480).notes


@pytest.mark.parametrize(
    ("source", "request_", "call"),
    [
        (GROUP, "Which groups expose Redis to the world?", "row.is_public(port)"),
        (GROUP, "groups with 0.0.0.0/0", "row.is_public(port)"),
        (GROUP, "Can 10.1.2.3 reach port 80?", "row.allows(port, address)"),
        (GROUP, "groups with outbound port 25", "row.allows(port, egress=True)"),
        (BUCKET, "Which are publicly readable?", "row.is_public()"),
        (BUCKET, "Which give cross-account access?", "row.other_accounts()"),
        (VERSION, "policies with iam:PassRole", 'row.allows("service:Action")'),
        (ROLE, "roles last used 30 days ago", "row['RoleLastUsed'].days_since('LastUsedDate')"),
        (LOGS, "log groups older than a year", "row.days_since('creationTime')"),
        (QUEUE, "queues with a delay over 60", "row['DelaySeconds'] can be compared"),
        (TOPIC, "the names of the topics", "row['TopicArn'].name"),
    ],
)
def test_the_fitting_call_is_shown_on_the_rows_own_keys(source, request_, call):
    assert notes(source, request_)[0].startswith(call)


@pytest.mark.parametrize("source", [GROUP, BUCKET, VERSION, ROLE, LOGS, QUEUE, TOPIC])
def test_a_plain_listing_is_shown_no_call(source):
    assert notes(source, "List them all") == []


def test_rows_of_a_file_are_shown_no_call():
    assert sample_of([{"IpProtocol": "tcp"}], Words.of("open ports"), 480).notes == []
