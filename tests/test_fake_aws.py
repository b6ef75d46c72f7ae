"""The fake speaks each of AWS's protocols, as boto3 hears them."""

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from fake_aws import ACCOUNT

EXCHANGES = [
    ("sqs", "ListQueues", {"MaxResults": 5}, {"QueueUrls": ["a"], "NextToken": "t"}),
    ("iam", "ListUsers", {"MaxItems": 2}, {"Users": [{"UserName": "a"}], "IsTruncated": False}),
    ("ec2", "DescribeSnapshots", {"OwnerIds": ["self"]}, {"Snapshots": [{"SnapshotId": "s", "Encrypted": True}]}),
    ("lambda", "GetFunction", {"FunctionName": "a:b"}, {"Configuration": {"MemorySize": 128}}),
    ("s3", "GetBucketTagging", {"Bucket": "logs"}, {"TagSet": [{"Key": "a", "Value": "b"}]}),
    ("cloudwatch", "DescribeAlarms", {"AlarmTypes": ["MetricAlarm"]}, {"MetricAlarms": [{"AlarmName": "a"}]}),
]


def call(service, operation, params, region="eu-west-1"):
    client = boto3.Session().client(service, region, config=Config(retries={"total_max_attempts": 1}))
    return client._make_api_call(operation, params)


@pytest.mark.parametrize(("service", "operation", "params", "reply"), EXCHANGES)
def test_a_handler_deals_in_what_boto3_takes_and_gives(fake_aws, service, operation, params, reply):
    fake_aws.serve(service, operation, reply)
    assert call(service, operation, params).items() >= reply.items()
    (made,) = fake_aws.calls
    assert (made.account, made.region, made.params) == (ACCOUNT, "eu-west-1", params)
    fake_aws.deny(region="eu-west-1")
    with pytest.raises(ClientError, match=r"\((AccessDenied|UnauthorizedOperation)"):
        call(service, operation, params)


def test_a_role_is_of_its_own_account(fake_aws):
    fake_aws.accounts["222222222222"] = "prod"
    assert [one["Name"] for one in call("organizations", "ListAccounts", {})["Accounts"]] == ["main", "prod"]
    role = {"RoleArn": "arn:aws:iam::222222222222:role/Audit", "RoleSessionName": "test"}
    keys = call("sts", "AssumeRole", role)["Credentials"]
    session = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])
    assert session.client("sts", "us-east-1").get_caller_identity()["Account"] == "222222222222"


def test_it_throttles_and_knows_no_key_in_a_region_that_is_not_enabled(fake_aws):
    fake_aws.throttle(seconds=60, after=1, service="sts")
    call("sts", "GetCallerIdentity", {})
    with pytest.raises(ClientError, match="Throttling"):
        call("sts", "GetCallerIdentity", {})
    with pytest.raises(ClientError, match="InvalidClientTokenId"):
        call("sts", "GetCallerIdentity", {}, "af-south-1")


def test_a_citation_must_be_in_the_documentation(fake_aws):
    fake_aws.serve("sqs", "ListQueues", {}, cites="You must set MaxResults to receive a value for NextToken")
    with pytest.raises(AssertionError, match="does not say"):
        fake_aws.serve("sqs", "ListQueues", {}, cites="Every queue is listed")
