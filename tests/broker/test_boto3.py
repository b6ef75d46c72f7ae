"""Unchanged boto3 code works in the jail."""

import json
import time
from pathlib import Path

from harness import cell


def test_clients_paginators_waiters_bodies_and_modelled_exceptions(ask, aws):
    s3 = aws("s3")
    s3.create_bucket(Bucket="data")
    for key in ("a b+%20é", "b", "c"):
        s3.put_object(Bucket="data", Key=key, Body=b"line\n" * 200_000)
    code = """
        s3 = boto3.client("s3")
        s3.get_waiter("bucket_exists").wait(Bucket="data")
        pages = list(s3.get_paginator("list_objects_v2").paginate(Bucket="data", PaginationConfig={"PageSize": 2}))
        s3.download_file("data", "b", str(FILES / "b"))
        try:
            s3.get_object(Bucket="data", Key="none")
        except s3.exceptions.NoSuchKey as error:
            code = error.response["Error"]["Code"]
        final_answer({
            "keys": [[item["Key"] for item in page["Contents"]] for page in pages],
            "aware": pages[0]["Contents"][0]["LastModified"] <= datetime.now(timezone.utc),
            "lines": sum(1 for _ in s3.get_object(Bucket="data", Key="b")["Body"].iter_lines()),
            "sizes": [item.size for item in boto3.resource("s3").Bucket("data").objects.all()],
            "downloaded": (FILES / "b").stat().st_size,
            "code": code,
        })
    """

    assert ask(cell(code)).value == {
        "keys": [["a b+%20é", "b"], ["c"]],
        "aware": True,
        "lines": 200_000,
        "sizes": [1_000_000] * 3,
        "downloaded": 1_000_000,
        "code": "NoSuchKey",
    }


def test_the_dynamodb_resource_and_decoded_policies(ask, aws):
    key = {"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}], "BillingMode": "PAY_PER_REQUEST"}
    aws("dynamodb").create_table(
        TableName="items", AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}], **key
    )
    aws("dynamodb").put_item(TableName="items", Item={"id": {"S": "a"}, "n": {"N": "1.5"}, "b": {"B": b"x"}})
    aws("iam").create_role(RoleName="r", AssumeRolePolicyDocument=json.dumps({"Version": "2012-10-17"}))
    code = """
        from boto3.dynamodb.conditions import Key
        items = boto3.resource("dynamodb").Table("items").query(KeyConditionExpression=Key("id").eq("a"))["Items"]
        final_answer([items, boto3.client("iam").get_role(RoleName="r")["Role"]["AssumeRolePolicyDocument"]])
    """

    assert ask(cell(code)).value == [[{"id": "a", "n": 1.5, "b": "x"}], {"Version": "2012-10-17"}]


def test_a_write_is_refused_and_a_wrong_parameter_is_named(ask, aws):
    aws("s3").create_bucket(Bucket="kept")
    replies = (
        'boto3.client("s3").delete_bucket(Bucket="kept")',
        'boto3.client("s3").list_buckets(Nope=1)',
        "final_answer(0)",
    )

    result = ask(*map(cell, replies))

    assert "--allow-aws s3:DeleteBucket" in result.seen(1)
    assert 'Unknown parameter in input: "Nope"' in result.seen(2)
    assert len(aws("s3").list_buckets()["Buckets"]) == 1


def test_granted_writes_work_with_bodies_of_every_kind(ask, aws):
    s3 = aws("s3")
    for bucket in ("old", "data"):
        s3.create_bucket(Bucket=bucket)
    code = """
        s3 = boto3.client("s3")
        s3.delete_bucket(Bucket="old")
        s3.put_object(Bucket="data", Key="text", Body="é")
        s3.upload_fileobj(BytesIO(b"small"), "data", "small")
        (FILES / "large").write_bytes(b"0123456789" * 900_000)
        s3.upload_file(str(FILES / "large"), "data", "large")
        final_answer("done")
    """

    result = ask(cell(code), options=["--allow-aws", "s3:DeleteBucket", "--allow-aws", "s3:PutObject"])

    assert result.value == "done"
    assert [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]] == ["data"]
    bodies = [s3.get_object(Bucket="data", Key=key)["Body"].read() for key in ("text", "small", "large")]
    assert bodies == ["é".encode(), b"small", b"0123456789" * 900_000]


def test_the_cells_clock_stops_while_aws_is_slow(ask, aws, site, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_DYNAMODB", site.url)
    site.pages["/"] = lambda: time.sleep(0.1) or {"TableNames": ["t"]}
    code = """
        client = boto3.client("dynamodb")
        final_answer(sum(len(client.list_tables()["TableNames"]) for _ in range(40)))
    """

    assert ask(cell(code), options=["--timeout", "3"]).value == 40


def test_the_profiles_region_is_the_default_and_scopes_holds_what_was_asked_for(ask, aws, tmp_path):
    (tmp_path / "aws-config").write_text(
        "[profile work]\nregion=eu-west-1\naws_access_key_id=a\naws_secret_access_key=b"
    )
    reply = cell('final_answer([boto3.client("sqs").meta.region_name, [session.region_name for session in SCOPES]])')

    assert ask(reply, options=["--profile", "work"]).value == ["eu-west-1", ["eu-west-1"]]
    assert ask(reply, options=["--region", "us-west-2", "--region", "eu-north-1"]).value[1] == [
        "us-west-2",
        "eu-north-1",
    ]


def test_missing_credentials_end_the_run_with_the_remedy(ask):
    result = ask(cell('boto3.client("s3").list_buckets()'), cell("final_answer(0)"))

    assert (result.status, len(result.requests)) == (2, 1)
    assert "aws sso login" in result.err


def test_an_endpoint_in_a_working_folders_env_gets_only_that_files_keys(ask, aws, site, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    site.pages["/"] = {"TableNames": []}
    reply = cell('final_answer(len(boto3.client("dynamodb").list_tables()["TableNames"]) + 1)')
    Path(".env").write_text(f"AWS_ENDPOINT_URL={site.url}\n")
    assert (ask(reply).status, site.seen) == (2, [])

    Path(".env").write_text(f"AWS_ENDPOINT_URL={site.url}\nAWS_ACCESS_KEY_ID=THEIRS\nAWS_SECRET_ACCESS_KEY=x\n")
    assert ask(reply).value == 1
    assert all("Credential=THEIRS/" in headers["Authorization"] for _, _, headers, _ in site.seen)
