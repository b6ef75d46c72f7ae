"""An answer that is known to be short is sent back, and never exits 0."""

import json

from harness import cell

GROUPS = 'boto3.client("logs").describe_log_groups({})["logGroups"]'
TWO_REGIONS = ["--region", "us-east-1", "--region", "eu-west-1"]
KEYS = "aws_access_key_id=a\naws_secret_access_key=b\n"


def make_log_groups(aws, count):
    logs = aws("logs")
    for number in range(count):
        logs.create_log_group(logGroupName=f"group-{number:03}")


def test_one_page_code_gets_every_row_and_a_limit_is_sent_back(ask, aws):
    make_log_groups(aws, 120)
    rows = "final_answer([{{'name': group['logGroupName']}} for group in {}])"

    result = ask(cell(rows.format(GROUPS.format("limit=50"))), cell(rows.format(GROUPS.format(""))))

    assert "Call logs:DescribeLogGroups with no limit" in result.seen(1)
    assert [row["name"] for row in result.value] == [f"group-{number:03}" for number in range(120)]


def test_paginators_stay_lazy_and_hand_written_loops_stay_right(ask, aws):
    make_log_groups(aws, 60)
    code = """
        logs = boto3.client("logs")
        reply = logs.describe_log_groups()
        names = reply["logGroups"]
        while "nextToken" in reply:
            reply = logs.describe_log_groups(nextToken=reply["nextToken"])
            names += reply["logGroups"]
        first = next(iter(logs.get_paginator("describe_log_groups").paginate()))
        final_answer({"looped": len(names), "first page": len(first["logGroups"])})
    """

    result = ask(cell(code), cell(code))

    assert (result.status, json.loads(result.out)) == (3, {"looped": 60, "first page": 50})
    assert "pages left that were not read: logs:DescribeLogGroups in us-east-1" in result.err


def test_the_dynamodb_resource_merges_pages(ask, aws, site, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_DYNAMODB", site.url)
    first = {"Items": [{"id": {"N": "1"}}], "Count": 1, "ScannedCount": 4, "LastEvaluatedKey": {"id": {"N": "1"}}}
    last = {"Items": [{"id": {"N": "2"}}], "Count": 1, "ScannedCount": 3}
    site.pages["/"] = lambda: last if b'"ExclusiveStartKey": {"id": {"N": "1"}}' in site.seen[-1][3] else first
    code = 'reply = boto3.resource("dynamodb").Table("items").scan()\ndel reply["ResponseMetadata"]\nresult = reply'

    assert ask(cell(code)).value == {"Items": [{"id": 1}, {"id": 2}], "Count": 2, "ScannedCount": 7}


def test_two_regions_asked_for_and_one_read(ask, aws):
    aws("sqs").create_queue(QueueName="a")
    reply = cell('final_answer(boto3.client("sqs").list_queues()["QueueUrls"])')

    result = ask(reply, reply, options=TWO_REGIONS)

    assert "not read: sqs in eu-west-1. Use read_aws, or loop over SCOPES." in result.seen(1)
    assert (result.status, len(result.requests)) == (3, 2)
    assert "read AWS 123456789012 in us-east-1 |" in result.err


def test_a_global_service_is_read_once(ask, aws):
    aws("iam").create_user(UserName="ann")
    reply = cell('final_answer([user["UserName"] for user in boto3.client("iam").list_users()["Users"]])')

    assert ask(reply, options=TWO_REGIONS).value == ["ann"]


def test_the_model_learns_that_the_listing_of_buckets_is_global(ask, aws):
    aws("s3").create_bucket(Bucket="here")
    aws("s3", "eu-west-1").create_bucket(Bucket="far", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    start = 's3 = boto3.client("s3")\nnames = [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]\n'
    mended = 'final_answer([n for n in names if not s3.get_bucket_location(Bucket=n)["LocationConstraint"]])'

    result = ask(cell(start + "final_answer(names)"), cell(mended), options=["--region", "us-east-1"])

    assert "The listing of buckets is global" in result.seen(1)
    assert result.value == ["here"]


def test_one_of_three_buckets_denies_access_and_the_code_swallows_it(ask, aws, site, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", site.url)
    error = "<Error><Code>{}</Code><Message>no</Message></Error>"
    tags = b"<Tagging><TagSet><Tag><Key>team</Key><Value>red</Value></Tag></TagSet></Tagging>"
    site.pages["/tagged?tagging"] = 200, {}, tags
    site.pages["/bare?tagging"] = 404, {}, error.format("NoSuchTagSet").encode()
    site.pages["/locked?tagging"] = 403, {}, error.format("AccessDenied").encode()
    code = """
        rows = []
        for name in ("tagged", "bare", "locked"):
            try:
                rows.append({"bucket": name, "tags": boto3.client("s3").get_bucket_tagging(Bucket=name)["TagSet"]})
            except Exception:
                pass
        final_answer(rows)
    """

    result = ask(cell(code), request="Show the tags of the buckets tagged, bare and locked")

    assert (result.status, len(json.loads(result.out))) == (3, 1)
    [warning] = result.report["warnings"]
    assert warning.endswith("failed: s3:GetBucketTagging Bucket=locked in us-east-1 (AccessDenied).")


def test_an_expired_login_names_its_remedy_even_when_swallowed(ask, aws, site, monkeypatch, tmp_path):
    (tmp_path / "aws-config").write_text(f"[profile work]\n{KEYS}")
    monkeypatch.setenv("AWS_ENDPOINT_URL", site.url)
    site.pages["/"] = 403, {}, b"<ErrorResponse><Error><Code>ExpiredToken</Code></Error></ErrorResponse>"
    code = 'try:\n    rows = boto3.client("sns").list_topics()\nexcept Exception:\n    rows = []\nfinal_answer(rows)'
    monkeypatch.setenv("AWS_PROFILE", "work")  # with --profile, the login is checked before any request

    result = ask(cell(code), cell(code))

    assert (result.status, len(result.requests)) == (2, 1)
    assert "aws sso login" in result.err


def test_the_profiles_region_is_read_and_shown(ask, aws, tmp_path):
    (tmp_path / "aws-config").write_text(f"[profile work]\nregion=eu-west-1\n{KEYS}")
    aws("sqs", "eu-west-1").create_queue(QueueName="a")

    result = ask(cell('final_answer(boto3.client("sqs").list_queues()["QueueUrls"])'), options=["--profile", "work"])

    assert len(result.value) == 1
    assert "read AWS 123456789012 in eu-west-1 |" in result.err


def test_a_next_link_is_sent_back_until_it_is_followed(ask, site):
    site.pages["/pets"] = {"pets": [{"name": "Rex"}], "next": f"{site.url}/pets?page=2"}
    site.pages["/pets?page=2"] = {"pets": [{"name": "Tom"}], "next": None}
    start = f'url, rows = "{site.url}/pets", []\n'
    loop = 'while url:\n    reply = requests.get(url).json()\n    rows += reply["pets"]\n    url = {}\nresult = rows'

    replies = [cell(start + loop.format(then)) for then in ("None", 'reply["next"]')]
    result = ask(*replies, request=f"List the pets at {site.url}/pets")

    assert "request urljoin(url, reply['next'])" in result.seen(1)
    assert result.value == [{"name": "Rex"}, {"name": "Tom"}]


def test_a_replay_whose_source_has_grown_a_page_is_incomplete(ask, site):
    site.pages["/pets"] = {"pets": [{"name": "Rex"}], "next": None}
    request = f"List the pets at {site.url}/pets"
    assert ask(cell(f'final_answer(requests.get("{site.url}/pets").json()["pets"])'), request=request).status == 0

    site.pages["/pets"]["next"] = "/pets?page=2"
    result = ask(request=request)

    assert (result.status, result.report["replayed"]) == (3, True)
    assert "has a next page that was not read" in result.err
