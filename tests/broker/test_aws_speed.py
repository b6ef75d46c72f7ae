"""Calls are made side by side, ahead of a loop and no more often than needed, and throttling only slows them."""

import pytest
from fake_aws import REGIONS, AwsError
from harness import cell

from auto_tool_agent.broker.aws.read_ahead import MOST_AHEAD

PLAIN = 'import boto3\nkms = boto3.client("kms")\nids = [row["KeyId"] for row in kms.list_keys()["Keys"]]\n'
STATE = 'kms.describe_key(KeyId=one)["KeyMetadata"]["Enabled"]'
LOOPS = {
    "read_aws": cell("""
        rows = read_aws("kms", "list_keys")
        final_answer(sum(read_aws("kms", "describe_key", KeyId=row["KeyId"])["Enabled"] for row in rows))
    """),
    "boto3": cell(f"{PLAIN}final_answer(sum({STATE} for one in ids))"),
}


def keys(aws, count, denied_from=None):
    disabled = set()

    def describe(account, region, params):
        if denied_from and int(params["KeyId"][4:]) >= denied_from:
            raise AwsError("AccessDeniedException")
        return {"KeyMetadata": {**params, "Enabled": params["KeyId"] not in disabled}}

    aws.serve("kms", "ListKeys", {"Keys": [{"KeyId": f"key-{number}"} for number in range(count)]})
    aws.serve("kms", "DescribeKey", describe)
    aws.serve("kms", "DisableKey", lambda account, region, params: disabled.add(params["KeyId"]) or {})


@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_over_rows_is_read_ahead_with_no_call_twice_and_keeps_a_recipe(ask, fake_aws, loop):
    keys(fake_aws, 40)
    assert ask(LOOPS[loop]).value == 40
    fake_aws.calls, fake_aws.most_at_once, fake_aws.delay = [], 0, 0.1
    assert ask().value == 40
    assert len(fake_aws.calls_of("DescribeKey")) == 40
    assert 4 <= fake_aws.most_at_once <= MOST_AHEAD + 2


@pytest.mark.parametrize(
    "rows",
    ['read_aws("kms", "list_keys")', '[key for one in SCOPES for key in one.client("kms").list_keys()["Keys"]]'],
    ids=["read_aws", "loop"],
)
def test_regions_are_read_side_by_side(ask, fake_aws, rows):
    keys(fake_aws, 1)
    fake_aws.regions, fake_aws.delay = REGIONS, 0.15
    assert ask(cell(f"final_answer(len({rows}))"), options=["--region", "all"]).value == 17
    assert len(fake_aws.calls_of("ListKeys")) == 17
    assert fake_aws.most_at_once >= 3


def test_calls_that_code_never_asked_for_are_few_and_in_the_history_and_leave_no_mark(ask, command, fake_aws):
    keys(fake_aws, 200, denied_from=10)
    result = ask(cell(f"{PLAIN}final_answer(sum({STATE} for one in ids if len(one) == 5))"))
    assert (result.value, result.report["warnings"]) == (10, [])
    assert 10 < len(fake_aws.calls_of("DescribeKey")) <= 10 + MOST_AHEAD
    assert "AccessDeniedException" in command("runs", "show", result.report["run_id"]).out
    assert ask().value == 10


def test_contents_are_never_read_ahead(ask, fake_aws):
    fake_aws.serve("s3", "ListObjectsV2", {"Contents": [{"Key": f"file-{number}"} for number in range(20)]})
    fake_aws.serve("s3", "GetObject", {"Body": b"x"})
    fake_aws.serve("dynamodb", "ListTables", {"TableNames": [f"table-{number}" for number in range(20)]})
    fake_aws.serve("dynamodb", "Scan", {"Items": [], "Count": 1})
    code = """
        import boto3
        s3, db = boto3.client("s3"), boto3.client("dynamodb")
        files = [one["Key"] for one in s3.list_objects_v2(Bucket="logs")["Contents"] if len(one["Key"]) == 6]
        size = sum(len(s3.get_object(Bucket="logs", Key=key)["Body"].read()) for key in files)
        final_answer([size, sum(db.scan(TableName=n)["Count"] for n in db.list_tables()["TableNames"] if len(n) == 7)])
    """
    assert ask(cell(code)).value == [10, 10]
    assert (len(fake_aws.calls_of("GetObject")), len(fake_aws.calls_of("Scan"))) == (10, 10)


def test_a_loop_over_batches_is_not_taken_for_one_over_rows(ask, fake_aws):
    fake_aws.serve("ec2", "DescribeVolumes", {"Volumes": [{"VolumeId": f"vol-{number}"} for number in range(20)]})
    fake_aws.serve("ec2", "DescribeVolumeStatus", {"VolumeStatuses": [{"VolumeId": "vol-0"}]})
    code = """
        ids = [row["VolumeId"] for row in read_aws("ec2", "describe_volumes")]
        final_answer(sum(len(read_aws("ec2", "describe_volume_status", VolumeIds=ids[n::4])) for n in range(4)))
    """
    assert ask(cell(code)).value == 4
    assert len(fake_aws.calls_of("DescribeVolumeStatus")) == 4


def test_what_was_read_ahead_is_dropped_at_a_write(ask, fake_aws):
    keys(fake_aws, 8)
    code = f"""{PLAIN}import time
states = []
for one in ids:
    states.append({STATE})
    if one == ids[4]:
        time.sleep(0.2)
        kms.disable_key(KeyId=ids[5])
final_answer(states)"""
    assert ask(cell(code), options=["--allow-aws", "kms:DisableKey"]).value == [True] * 5 + [False, True, True]
    assert [call.params["KeyId"] for call in fake_aws.calls_of("DescribeKey")].count("key-5") == 2


def test_the_cell_reuses_what_the_briefing_has_read(ask, fake_aws):
    fake_aws.serve("sns", "ListTopics", lambda account, region, params: {"Topics": [{"TopicArn": f"in-{region}"}]})
    result = ask(cell('final_answer(read_aws("sns", "list_topics"))'), request="List the SNS topics in all regions")
    assert "in-eu-west-1" in result.seen()
    assert len(result.value) == len(fake_aws.calls_of("ListTopics")) == 3
    assert len(ask(request="List the SNS topics in all regions").value) == 3
    assert len(fake_aws.calls_of("ListTopics")) == 6


@pytest.mark.parametrize("loop", LOOPS)
def test_a_spell_of_throttling_only_slows_a_loop(ask, fake_aws, monkeypatch, loop):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")  # so that a short spell outlasts botocore's own retries
    keys(fake_aws, 100)
    fake_aws.throttle(seconds=1, after=95, operation="DescribeKey")
    assert ask(LOOPS[loop]).value == 100
    assert any(call.error for call in fake_aws.calls)


def test_threads_slow_down_to_the_rate_that_is_allowed(ask, fake_aws):
    keys(fake_aws, 50)
    fake_aws.throttle(rate=20, operation="DescribeKey")
    threads = "from concurrent.futures import ThreadPoolExecutor\n"
    reply = cell(f"{PLAIN}{threads}final_answer(sum(ThreadPoolExecutor(16).map(lambda one: {STATE}, ids)))")
    assert ask(reply).value == 50
    assert any(call.error for call in fake_aws.calls)
