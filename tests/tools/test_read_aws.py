import json

import pytest
from harness import cell

from auto_tool_agent.tools.aws import singular
from auto_tool_agent.tools.aws.layout import layouts_of
from auto_tool_agent.tools.aws.reading import find_operation
from auto_tool_agent.tools.aws.rows import OneRow, row_of, rows_of


@pytest.mark.parametrize(
    ("service", "name", "path", "is_list"),
    [
        ("ec2", "DescribeInstances", ("Reservations", "Instances"), True),
        ("ec2", "DescribeAddresses", ("Addresses",), True),
        ("cloudfront", "ListDistributions", ("DistributionList", "Items"), True),
        ("kinesis", "ListStreams", ("StreamSummaries",), True),
        ("dynamodb", "DescribeTable", ("Table",), False),
        ("sqs", "GetQueueAttributes", ("Attributes",), False),
        ("s3", "GetBucketTagging", ("TagSet",), True),
        ("s3", "GetBucketVersioning", (), False),
    ],
)
def test_the_rows_are_found_in_botocores_models(service, name, path, is_list):
    layout = layouts_of(find_operation(service, name))[0]
    assert (layout.path, layout.is_list) == (path, is_list)


def test_a_policy_has_lists_wherever_it_may_have_one_value():
    statement = {"Effect": "Allow", "Action": "s3:*", "Resource": ["a", "b"], "Principal": {"Service": "ec2"}}
    members = layouts_of(find_operation("iam", "ListRoles"))[0].members
    row = row_of({"AssumeRolePolicyDocument": {"Statement": statement}}, members)
    as_lists = statement | {"Action": ["s3:*"], "Principal": {"Service": ["ec2"]}}
    assert row["AssumeRolePolicyDocument"] == {"Statement": [as_lists]}


def test_plurals_of_api_names():
    words = ["Addresses", "Policies", "Aliases", "Status", "QueueUrls", "Indexes"]
    assert [*map(singular, words)] == ["Address", "Policy", "Alias", "Status", "QueueUrl", "Index"]


@pytest.fixture(scope="module")
def function():
    members = layouts_of(find_operation("lambda", "ListFunctions"))[0].members
    return row_of({"FunctionName": "a", "TracingConfig": {"Mode": "Active"}}, members)


def test_what_aws_omits_is_empty_and_is_no_column(function):
    assert (function["Timeout"], function["Layers"], function["VpcConfig"]["VpcId"]) == (None, [], None)
    assert (function.get("Timeout", 3), function["function_name"]) == (3, "a")
    assert json.loads(json.dumps(function)) == {"FunctionName": "a", "TracingConfig": {"Mode": "Active"}}


@pytest.mark.parametrize(("key", "advice"), [("Name", "FunctionName"), ("Mode", r"row\['TracingConfig'\]\['Mode'\]")])
def test_a_key_that_the_api_lacks_raises_even_in_get(function, key, advice):
    with pytest.raises(KeyError, match=advice):
        function.get(key)


def test_tags_are_read_by_name_and_a_single_row_by_its_keys(function):
    tags = rows_of([{"Key": "team", "Value": "red"}], layouts_of(find_operation("s3", "GetBucketTagging"))[0].shape)
    assert (tags["team"], tags.get("owner"), "team" in tags, tags[0]["Key"]) == ("red", None, True, "team")
    assert rows_of([function], None, OneRow)["FunctionName"] == "a"
    with pytest.raises(TypeError, match="Loop over it"):
        rows_of([function], None)["Functions"]


def test_every_page_and_region_is_read_and_a_second_call_goes_where_its_row_is_from(ask, aws):
    for number in range(55):
        aws("logs").create_log_group(logGroupName=f"group-{number}")
    for region, delay in [("us-east-1", "1"), ("eu-west-1", "2")]:
        aws("sqs", region).create_queue(QueueName="same", Attributes={"DelaySeconds": delay})
    aws("iam").create_user(UserName="ana")
    code = """
        queues = read_aws("sqs", "list_queues")
        final_answer({
            "groups": len(read_aws("logs", "DescribeLogGroups")),
            "delays": {
                row["Region"]: read_aws("sqs", "get_queue_attributes", QueueUrl=row["QueueUrl"])["DelaySeconds"]
                for row in queues
            },
            "users": [[row["UserName"], row["Account"], row["Region"]] for row in read_aws("iam", "list_users")],
            "one region": len(read_aws("sqs", "list_queues", region="eu-west-1")),
            "by a key": len(read_aws("iam", "list_users", UserName="bo")),
        })
    """

    result = ask(cell(code), request="do the job in us-east-1 and eu-west-1")

    assert result.value == {
        "groups": 55,
        "delays": {"us-east-1": "1", "eu-west-1": "2"},
        "users": [["ana", "123456789012", "global"]],
        "one region": 1,
        "by a key": 0,
    }


def test_a_region_in_the_request_keeps_only_its_buckets_and_no_tags_is_no_error(ask, aws):
    aws("s3").create_bucket(Bucket="east")
    aws("s3", "eu-west-1").create_bucket(Bucket="west", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    code = """
        @tool
        def buckets() -> list[dict]:
            "List the buckets."
            return [
                dict(name=name, region=row["Region"], tags=read_aws("s3", "get_bucket_tagging", Bucket=name))
                for row in read_aws("s3", "list_buckets")
                for name in [row["Name"]]
            ]

        def test_lists_a_bucket():
            boto3.client("s3").create_bucket(Bucket="one")
            assert buckets() == [{"name": "one", "region": "us-east-1", "tags": []}]

        final_answer(buckets())
    """

    result = ask(cell(code), request="List all s3 buckets in region us-east-1")

    assert result.value == [{"name": "east", "region": "us-east-1", "tags": []}]
    assert ("tests: 1 passed" in result.err, result.report["recipe"]) == (True, "kept")


def test_a_key_of_settings_that_were_never_made_is_empty_and_a_wrong_one_raises():
    unset = rows_of([], layouts_of(find_operation("s3", "GetPublicAccessBlock"))[0].shape, OneRow)
    assert (unset, unset["BlockPublicAcls"], "BlockPublicAcls" in unset) == ([], None, False)
    with pytest.raises(KeyError, match="no key 'Nonesuch'"):
        unset["Nonesuch"]
