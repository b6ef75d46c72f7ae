"""What the broker's record shows to be missing, with calls made as a jail would make them."""

import contextlib
import gzip
import io
import json
import tracemalloc
from pathlib import Path

import pytest

from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.broker.call_log import Call
from auto_tool_agent.broker.failures import swallowed_failures
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.grants import Grants
from auto_tool_agent.core.options import Options
from auto_tool_agent.guest.wire import CHUNK_BYTES, CallFailed
from auto_tool_agent.intent.reading import Intent
from auto_tool_agent.tools.aws.errors import means_none_set


class Cells:
    def __init__(self, request="list them", **options):
        settings = Options(**options)
        environment = Environment.load(Path.cwd(), settings.data_dir)
        self.broker = Broker(settings, environment, Grants(settings, Intent(request), None), print)

    def aws(self, name, region="us-east-1", profile="default", **params):
        service, operation = name.split(":")
        call = {"service": service, "operation": operation, "params": params, "region": region, "profile": profile}
        return self.broker.functions["aws"](**call)["response"]

    def get(self, *urls):
        for url in urls:
            body = self.broker.functions["http"](method="GET", url=url, headers=[], body=None, seconds=5)["body"]
            while body.read(CHUNK_BYTES):
                pass

    def lacks(self, code=""):
        found = self.broker.shortfalls(range(self.broker.call_log.cell + 1), code, self.broker.grants.intent)
        return " ".join(f"{one.text} {one.remedy}" for one in found)


@pytest.mark.parametrize(
    ("words", "will_do"),
    [
        ("Show the first 5 log groups", True),
        ("any three buckets", True),
        ("Give me a small sample of the table", True),
        ("List 10 users from https://example.com/top/users", True),
        ("the first 5 keys in top-secret", True),
        ("top 5 by size", False),
        ("the first 5, sorted by name", False),
        ("List the 3 largest objects", False),
        ("orders of the first 10 days", False),
        ("Show the first 5 and say how many there are", False),
        ("List the objects in sample-data", False),
        ("Is there any bucket with at most 10 objects?", False),
        ("list the first name of each user", False),
    ],
)
def test_the_request_says_whether_a_start_will_do(words, will_do):
    assert Intent(words).is_met_by_a_start(is_ordered=False) is will_do


def test_a_limited_listing_is_unfinished_until_its_tokens_are_followed(aws):
    aws("s3").create_bucket(Bucket="data")
    for key in "abc":
        aws("s3").put_object(Bucket="data", Key=key, Body=b"")
    cells, sample = Cells(), Cells("the first 2 objects")

    cells.aws("s3:ListObjectsV2", Bucket="data", MaxKeys=1)
    sample.aws("s3:ListObjectsV2", Bucket="data", MaxKeys=2)
    assert (cells.lacks(), sample.lacks()) == ("", "")

    token = cells.aws("s3:ListObjectsV2", Bucket="data", MaxKeys=2)["NextContinuationToken"]
    assert "s3:ListObjectsV2 Bucket=data in us-east-1. Call s3:ListObjectsV2 with no MaxKeys" in cells.lacks()

    cells.aws("s3:ListObjectsV2", Bucket="data", ContinuationToken=token)
    assert cells.lacks() == ""


def test_a_ranking_may_stop_early_only_if_aws_sorted_it(aws, site, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_CLOUDWATCH_LOGS", site.url)
    site.pages["/"] = {"logStreams": [], "nextToken": "more"}
    cells = Cells("the latest 5 streams")

    cells.aws("logs:DescribeLogStreams", logGroupName="g", limit=5, orderBy="LastEventTime", descending=True)
    assert cells.lacks() == ""
    cells.aws("logs:DescribeLogStreams", logGroupName="g", limit=5)
    assert "pages left" in cells.lacks()


def test_an_operation_with_no_paginator_is_unfinished_too(aws, site, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_COST_EXPLORER", site.url)
    site.pages["/"] = {"NextPageToken": "more"}
    cells, period = Cells(), {"Start": "2020-01-01", "End": "2020-02-01"}

    cells.aws("ce:GetCostAndUsage", TimePeriod=period, Granularity="DAILY", Metrics=["UnblendedCost"])

    assert "Call ce:GetCostAndUsage again with the reply's NextPageToken" in cells.lacks()


@pytest.mark.parametrize(
    ("first", "then", "last"),
    [
        ({"rows": [1], "next": "/more/abc"}, "/more/abc", {"rows": [2]}),
        ({"rows": [1], "nextPageToken": "a b"}, "/rows?from=a+b", {"rows": [2]}),
        ({"rows": [1], "has_more": True}, "/rows?starting_after=1", {"rows": [2], "has_more": False}),
        ({"rows": [1], "page": 1, "total_pages": 2}, "/rows?page=2", {"rows": [2], "page": 2, "total_pages": 2}),
        ({"rows": [1], "next_page": 2}, "/rows?page=2", {"rows": [], "next_page": 3}),
        ({"rows": [1], "next_page": 2}, "/rows?page=2", (404, {}, b"")),
        ((200, {"Link": '</rows?page=2>; rel="next"'}, b"[1]"), "/rows?page=2", [2]),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b'{"a": [1], "cursor": "x"}')), "/rows?cursor=x", {}),
    ],
)
def test_a_web_listing_is_unfinished_until_its_last_page(site, first, then, last):
    site.pages |= {"/rows": first, then: last}
    cells = Cells(f"list {site.url}")

    cells.get(f"{site.url}/rows")
    assert f"The reply of {site.host}/rows has a next page" in cells.lacks()
    cells.get(site.url + then)
    assert cells.lacks() == ""


def test_one_finished_web_listing_does_not_excuse_another(site):
    site.pages |= {"/rows?user=1": {"rows": [1], "next_page": 2}, "/rows?user=2": {"rows": [1], "next_page": None}}
    cells = Cells(f"list {site.url}")

    cells.get(f"{site.url}/rows?user=1", f"{site.url}/rows?user=2")

    assert "reply['next_page']" in cells.lacks()


def test_huge_and_malformed_bodies_cost_the_host_little(site):
    packed = io.BytesIO()
    with gzip.open(packed, "wb", compresslevel=1) as file:
        file.writelines(b" " * 2**20 for _ in range(100))
    site.pages = {
        "/packed": (200, {"Content-Encoding": "gzip"}, packed.getvalue()),
        "/huge": (200, {}, b" " * 40 * 2**20),
        "/deep": (200, {}, b"[" * 200_000),
        "/binary": (200, {"Content-Encoding": "br"}, b"\xff\xfe\x00"),
        "/odd": (200, {}, json.dumps({"rows": [1], "next": "http://[" + "x" * 100_000}).encode()),
    }
    cells = Cells(f"list {site.url}")
    cells.get(*(site.url + path for path in site.pages))

    tracemalloc.start()
    lacks, peak = cells.lacks(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert lacks.startswith(f"The reply of {site.host}/odd has") and len(lacks) < 400
    assert peak < 25 * 2**20


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ("NoSuchTagSet NoSuchBucketPolicy NoSuchLifecycleConfiguration NoSuchCORSConfiguration", True),
        ("ServerSideEncryptionConfigurationNotFoundError OwnershipControlsNotFoundError PolicyNotFound", True),
        ("RepositoryPolicyNotFoundException AWSOrganizationsNotInUseException", True),
        ("NoSuchBucket NoSuchKey NoSuchEntity NoSuchCachePolicy ResourceNotFoundException AccessDenied 404", False),
    ],
)
def test_errors_that_only_mean_none_set(codes, expected):
    assert {means_none_set(code) for code in codes.split()} == {expected}


def aws_call(target, error="", subject="Name=a", cell=1):
    return Call("aws", target, error=error, subject=subject, cell=cell)


@pytest.mark.parametrize(
    ("calls", "remedies"),
    [
        ([aws_call("s3:GetBucketTagging", "NoSuchTagSet")], []),
        ([aws_call("sts:GetCallerIdentity", "AccessDenied")], []),
        ([aws_call("s3:ListObjects", "AccessDenied")], [""]),
        ([aws_call("s3:ListObjects", "SlowDown"), aws_call("s3:ListObjects")], []),
        ([aws_call("s3:ListObjects", "NoSuchBucket"), aws_call("s3:ListBuckets")], ["Do not"]),
        ([aws_call("s3:ListObjects", "NoSuchBucket"), aws_call("s3:ListObjects", subject="Name=b")], []),
        ([aws_call("iam:ListUsers"), aws_call("iam:GetLoginProfile", "NoSuchEntity")], []),
        ([aws_call("iam:GetLoginProfile", "NoSuchEntity")], ["Do not"]),
        ([aws_call("iam:GetAccountPasswordPolicy", "NoSuchEntity", subject="")], []),
        ([aws_call("s3:ListObjects", "parameters")], ["Mend t"]),
        ([aws_call("s3:ListObjects", "parameters"), aws_call("s3:ListObjects", subject="Bucket=a", cell=2)], []),
        ([Call("http", "GET http://a/x", error="404"), Call("http", "GET http://b/x")], ["Do not"]),
        ([Call("http", "GET http://a/x", error="404"), Call("http", "GET http://a/y")], []),
        ([Call("http", "GET http://a/x", error="503"), Call("http", "GET http://a/y")], [""]),
    ],
)
def test_swallowed_failures_and_their_remedies(calls, remedies):
    assert [one.remedy[:6] for one in swallowed_failures(calls, Intent("list them"))] == remedies


def test_a_missing_thing_answers_whether_it_exists():
    assert swallowed_failures([aws_call("s3:HeadBucket", "404")], Intent("Does the bucket a exist?")) == []


def test_a_swallowed_bad_parameter_is_named(aws):
    cells = Cells()
    with contextlib.suppress(CallFailed):
        cells.aws("sqs:ListQueues", Nope="1")

    assert 'Unknown parameter in input: "Nope"' in cells.lacks()


def test_a_regional_service_is_read_in_each_region_and_a_global_one_in_each_account(aws, tmp_path, monkeypatch):
    keys = "aws_access_key_id=a\naws_secret_access_key=b\n"
    monkeypatch.setenv("HOME", str(tmp_path))
    role = "role_arn=arn:aws:iam::222222222222:role/audit\nsource_profile=base\n"
    (tmp_path / "aws-config").write_text(f"[profile base]\n{keys}[profile twin]\n{keys}[profile audit]\n{role}")
    cells = Cells(profile=("all",), region=("us-east-1", "eu-west-1"))

    cells.aws("iam:ListUsers", region="aws-global")
    assert "not read: iam in the profile audit. Use read_aws" in cells.lacks()

    cells.aws("iam:ListUsers", region="aws-global", profile="audit")
    for profile, region in [("base", "us-east-1"), ("base", "eu-west-1"), ("audit", "us-east-1")]:
        cells.aws("sqs:ListQueues", region, profile)
    assert "not read: sqs in eu-west-1 of the profile audit. Use read_aws" in cells.lacks()

    cells.aws("sqs:ListQueues", "eu-west-1", "audit")
    assert cells.lacks() == ""


def test_reading_another_region_than_the_one_named_is_a_shortfall(aws):
    cells = Cells(region=("eu-west-1",))
    cells.aws("sqs:ListQueues", "us-east-1")
    cells.aws("route53:ListHostedZones", "us-east-1")
    cells.aws("s3:ListBuckets", "us-east-1")

    assert cells.lacks() == "This was asked for but not read: sqs in eu-west-1. Use read_aws, or loop over SCOPES."
