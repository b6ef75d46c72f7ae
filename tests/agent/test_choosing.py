"""How the AWS operations for a request are found, and chosen by a model."""

import pytest
from harness import cell

from auto_tool_agent.guest.briefing.search import MOST_CANDIDATES, Search
from auto_tool_agent.intent.words import Words

BACKUPS = """
    def status(name):
        found = read_aws("dynamodb", "describe_continuous_backups", TableName=name)
        return found["PointInTimeRecoveryDescription"]["PointInTimeRecoveryStatus"]
    rows = read_aws("dynamodb", "list_tables")
    final_answer([row["TableName"] for row in rows if status(row["TableName"]) != "ENABLED"])
"""


def search(request):
    return Search(Words.of(request))


@pytest.mark.parametrize(
    ("request_", "plan"),
    [
        ("Which tables lack point-in-time recovery?", "dynamodb:ListTables dynamodb:DescribeContinuousBackups"),
        ("tables with PITR off", "dynamodb:ListTables dynamodb:DescribeContinuousBackups"),
        ("delete the unattached EBS volumes", "ec2:DescribeVolumes"),
        ("instances that allow IMDSv1 in eu-west-1", "ec2:DescribeInstances"),
        ("the Owner tag of each EC2 instance", "ec2:DescribeInstances"),
        ("ALBs with an HTTP listener", "elbv2:DescribeLoadBalancers elbv2:DescribeListeners"),
        ("subnets with no flow logs", "ec2:DescribeSubnets ec2:DescribeFlowLogs"),
        ("the retention of each Kinesis stream", "kinesis:ListStreams kinesis:DescribeStream"),
        (
            "For next week, my manager wants a short report. List the security groups open to ssh, and say why.",
            "ec2:DescribeSecurityGroups",
        ),
    ],
)
def test_the_search_chooses_the_chain(request_, plan):
    assert " ".join(one.key for one in search(request_).best_plan()[0]).startswith(plan)


@pytest.mark.parametrize("request_", ["give the findings as a table", "write a function that sorts a queue"])
def test_a_noun_that_is_there_by_chance_finds_nothing(request_):
    assert not search(request_).may_be_about_aws


def test_a_choice_that_only_pads_a_plan_is_dropped_whatever_filler_the_request_has():
    found = search("I need the EBS volumes that are not attached to anything")
    plan = found.best_plan()[0]

    assert found.settled([*plan, found.nearest("ec2", "describe_instances")]) == plan


def test_a_models_guess_joins_the_candidates_even_if_it_is_misspelt():
    found = search("Which EC2 instances can be deleted by mistake?")
    keys = [one.key for one in found.candidates([("ec2", "get_instance_attribute"), ("nonesuch", "list_things")])]
    assert "ec2:DescribeInstanceAttribute" in keys and len(keys) <= MOST_CANDIDATES


@pytest.fixture
def tables(aws):
    dynamodb, key = aws("dynamodb"), {"AttributeName": "id"}
    for name in ("kept", "bare"):
        schema = {"KeySchema": [key | {"KeyType": "HASH"}], "AttributeDefinitions": [key | {"AttributeType": "S"}]}
        dynamodb.create_table(TableName=name, BillingMode="PAY_PER_REQUEST", **schema)
    dynamodb.update_continuous_backups(
        TableName="kept", PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": True}
    )


def test_a_capable_model_gets_the_candidates_and_can_look_any_operation_up(ask, tables):
    look = cell('print(search_tools("sqs queue attributes"), tool_source("s3.get_bucket_policy"))')

    result = ask(look, cell(BACKUPS), request="Which DynamoDB tables lack point-in-time recovery?")

    assert (result.status, result.value) == (0, ["bare"])
    assert """read_aws("dynamodb", "describe_table", TableName=row['TableName'])""" in result.seen(0)
    assert "get_queue_attributes" in result.seen(1) and "Bucket*: string" in result.seen(1)


def test_a_small_model_is_not_asked_where_the_search_is_sure(ask, tables, embedded):
    result = ask(cell('final_answer(read_aws("dynamodb", "list_tables"))'), request="list the DynamoDB tables")

    assert (result.status, len(result.requests)) == (0, 1)
    assert "describe_table" not in result.seen(0)


def test_a_small_model_names_and_picks_what_shares_no_word_with_the_request(ask, tables, embedded):
    choice = "dynamodb.list_tables\ndynamodb.describe_continuous_backups"

    result = ask(choice, choice, cell(BACKUPS), request="Which DynamoDB tables could we not rewind after a bad deploy?")

    assert (result.status, result.value) == (0, ["bare"])
    assert "dynamodb.describe_continuous_backups" in result.seen(1)
    assert "'PointInTimeRecoveryDescription': {" in result.seen(2)


def test_after_a_failure_a_small_model_chooses_again(ask, tables, embedded):
    choice = "dynamodb.describe_continuous_backups"
    failing = cell('final_answer([row["Backups"] for row in read_aws("dynamodb", "list_tables")])')
    request = "Which DynamoDB tables could we not rewind after a bad deploy?"

    result = ask("none", failing, choice, choice, cell(BACKUPS), cell(BACKUPS), request=request)

    assert "describe_continuous_backups" not in result.seen(1)
    assert "An earlier try went wrong" in result.seen(3)
    assert "'PointInTimeRecoveryDescription': {" in result.seen(4)


def test_an_address_in_s3_is_read_with_its_prefix(ask, aws):
    aws("s3").create_bucket(Bucket="depot")
    for key in ("logs/a", "logs/b", "other/c"):
        aws("s3").put_object(Bucket="depot", Key=key, Body=b"12345")
    call = """read_aws("s3", "list_objects_v2", Bucket='depot', Prefix='logs/')"""

    result = ask(
        cell(f'final_answer(sum(row["Size"] for row in {call}))'), request="Size of everything under s3://depot/logs/"
    )

    assert (result.status, result.value) == (0, 10)
    assert f"{call} returns" in result.seen(0)


def test_a_call_that_raises_where_there_is_nothing_is_shown_so(ask, aws):
    for name in ("ada", "bo"):
        aws("iam").create_user(UserName=name)
    aws("iam").create_login_profile(UserName="ada", Password="p" * 12)

    result = ask(cell('give_up("Only looking.")'), request="IAM users with no login profile")

    assert "It raises NoSuchEntity where there is none." in result.seen(0)


def test_a_slip_in_the_code_leaves_the_choice_as_it_is(ask, tables, embedded):
    listing = cell('final_answer(read_aws("dynamodb", "list_tables"))')

    result = ask(cell("final_answer(1 + '1')"), listing, listing, request="list the DynamoDB tables")

    assert (result.status, len(result.requests)) == (0, 3)


def test_a_pick_that_loses_words_of_the_request_is_overruled():
    found = search("Which tables lack point-in-time recovery?")
    settled = found.settled([found.nearest("dynamodb", "describe_time_to_live")])
    assert [one.method for one in settled] == ["list_tables", "describe_continuous_backups"]


def test_a_pick_that_only_pads_the_searchs_choice_is_overruled():
    found = search("How many subscriptions does each SNS topic have?")
    plan = found.best_plan()[0]
    assert found.settled([*plan, found.nearest("sns", "list_tags_for_resource")]) == plan


def test_a_second_service_that_is_named_is_read_and_a_pick_does_not_drop_it():
    found = search("Which Lambda functions keep their CloudWatch logs for over 90 days?")
    plan = found.best_plan()[0]
    assert [one.key for one in plan] == ["lambda:ListFunctions", "logs:DescribeLogGroups"]
    assert found.settled([plan[0], found.nearest("lambda", "get_function")]) == plan


def test_the_parts_of_a_resources_name_are_not_searched_for():
    plans = [search(f"the tables of the Glue database {name}").best_plan()[0] for name in ("crawler_jobs", "a-b")]
    assert plans[0] == plans[1] and plans[0][0].method == "get_tables"
