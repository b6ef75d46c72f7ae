"""Several accounts and regions: each call goes where it should, and a place that fails costs only its own rows."""

import json
import socket

import pytest
from fake_aws import ACCOUNT, REGIONS, AwsError
from harness import cell

OTHER = "222222222222"
EVERYWHERE, BOTH = ["--region", "all"], ["--profile", "dev", "--profile", "prod"]
READ = cell('final_answer([row["TopicArn"] for row in read_aws("sns", "list_topics")])')
LOOP = cell('final_answer([row["TopicArn"] for one in SCOPES for row in one.client("sns").list_topics()["Topics"]])')
PAGED_LOOP = cell("""
    pages = [page for one in SCOPES for page in one.client("sns").get_paginator("list_topics").paginate()]
    final_answer([row["TopicArn"] for page in pages for row in page["Topics"]])
""")


@pytest.fixture
def aws(fake_aws, tmp_path):
    """Each region has a topic that is named after it, and there are two profiles."""
    fake_aws.serve("sns", "ListTopics", lambda account, region, params: {"Topics": [{"TopicArn": region}]})
    fake_aws.profiles(tmp_path / "aws-credentials", dev=ACCOUNT, prod=OTHER)
    return fake_aws


def instances(aws, each):
    def handler(account, region, params):
        ids = [f"i-{account}-{region}-{number}" for number in range(each)]
        if not {*params.get("InstanceIds", [])} <= {*ids}:
            raise AwsError("InvalidInstanceID.NotFound")
        same = {"InstanceType": "t3.micro", "State": {"Name": "running"}, "LaunchTime": "2026-01-01T00:00:00Z"}
        found = [{"InstanceId": one, "Placement": {"AvailabilityZone": f"{region}a"}, **same} for one in ids]
        return {"Reservations": [{"OwnerId": account, "Instances": found}]}

    aws.serve("ec2", "DescribeInstances", handler, cites="an instance ID that is not valid, an error is returned")


@pytest.mark.parametrize("reply", [READ, LOOP, PAGED_LOOP], ids=["read_aws", "loop", "paginator"])
def test_a_denied_region_costs_only_its_own_rows_and_is_named(ask, aws, reply):
    aws.regions = REGIONS
    aws.deny(region="sa-east-1")
    result = ask(reply, options=EVERYWHERE)
    assert (result.status, json.loads(result.out)) == (3, [one for one in REGIONS if one != "sa-east-1"])
    assert "--skip-region sa-east-1" in result.err


def test_a_replay_names_an_account_that_is_now_denied(ask, aws):
    assert len(ask(READ, options=BOTH).value) == 2
    aws.deny(account=OTHER, service="sns")
    result = ask(options=BOTH)
    assert (result.status, json.loads(result.out), result.report["replayed"]) == (3, ["us-east-1"], True)
    assert f"--skip-account {OTHER}" in result.err


@pytest.mark.parametrize("reply", [READ, LOOP], ids=["read_aws", "loop"])
def test_a_region_that_lacks_the_operation_has_no_rows(ask, aws, reply):
    aws.deny("InvalidAction", region="eu-west-1")
    assert ask(reply, options=EVERYWHERE).value == ["us-east-1", "us-west-2"]
    assert ask(options=EVERYWHERE).value == ["us-east-1", "us-west-2"]


@pytest.mark.parametrize(("region", "status"), [("us-west-1", 0), ("us-west-2", 3)])
def test_no_endpoint_is_an_outage_only_where_the_service_is_offered(ask, aws, tmp_path, monkeypatch, region, status):
    aws.regions = REGIONS
    aws.serve("workspaces", "DescribeWorkspaces", {"Workspaces": [{"WorkspaceId": "ws-1"}]})
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        (tmp_path / "aws-config").write_text(
            f"[profile dev]\nregion = us-east-1\nendpoint_url = {aws.url}\n"
            f"[profile prod]\nregion = {region}\nendpoint_url = {aws.url}\nservices = deaf\n"
            f"[services deaf]\nworkspaces =\n  endpoint_url = http://127.0.0.1:{deaf.getsockname()[1]}\n"
        )
        result = ask(cell('final_answer(len(read_aws("workspaces", "describe_workspaces")))'), options=BOTH)
    assert (result.status, json.loads(result.out)) == (status, 1)


@pytest.mark.parametrize("reply", [READ, LOOP], ids=["read_aws", "loop"])
def test_nothing_is_changed_where_a_listing_was_lost(ask, aws, reply):
    aws.serve("sns", "DeleteTopic", {})
    aws.deny(region="eu-west-1", operation="ListTopics")
    delete = 'import boto3\nboto3.client("sns", "eu-west-1").delete_topic(TopicArn="not listed, so unused")\n```'
    reply = reply.replace("final_answer", "print").removesuffix("```") + delete
    result = ask(*[reply] * 4, options=[*EVERYWHERE, "--allow-aws", "sns:DeleteTopic"])
    assert result.status == 1
    assert "sns:ListTopics in eu-west-1 failed" in result.err
    assert not aws.calls_of("DeleteTopic")


def test_each_region_means_all(ask, aws):
    assert ask(READ, request="List the SNS topics in each region").value == sorted(aws.regions)


@pytest.mark.parametrize(
    "request_", ["List the SNS topics in both of our regions", "List the SNS topics in us-east-1 and in Ireland"]
)
def test_regions_that_are_not_understood_exit_3_unless_the_cell_widens_them(ask, aws, request_):
    result = ask(READ, READ, request=request_)
    assert (result.status, "--region" in result.err, 'region="all"' in result.seen()) == (3, True, True)
    result = ask(READ.replace('"list_topics"', '"list_topics", region="all"'), request=request_)
    assert result.value == result.report["aws_scope"]["regions"] == sorted(aws.regions)
    assert ask(request=request_).value == sorted(aws.regions)


def test_a_place_that_is_the_default_region_is_no_cause_for_doubt(ask, aws):
    assert ask(READ, request="List the SNS topics in Virginia, with their region").value == ["us-east-1"]


def login_profiles(aws):
    def handler(account, region, params):
        return {"LoginProfile": {**params, "PasswordResetRequired": account == OTHER}}

    aws.serve("iam", "ListUsers", {"Users": [{"UserName": "ann"}]})
    aws.serve("iam", "GetLoginProfile", handler)


def resets(name):
    return cell(f"""
        import boto3, copy
        iam, rows = boto3.client("iam"), read_aws("iam", "list_users")
        replies = [iam.get_login_profile(UserName={name}) for row in rows]
        final_answer([reply["LoginProfile"]["PasswordResetRequired"] for reply in replies])
    """)


@pytest.mark.parametrize("name", ['row["UserName"]', 'copy.deepcopy(row)["UserName"]'])
def test_a_plain_client_follows_a_row_to_its_account(ask, aws, name):
    login_profiles(aws)
    assert ask(resets(name), options=BOTH).value == [False, True]


def test_calls_that_all_went_to_the_first_account_exit_3(ask, aws):
    login_profiles(aws)
    result = ask(*[resets('row["UserName"].lower()')] * 2, options=BOTH)
    assert (result.status, "only to the first account" in result.err) == (3, True)


def test_calls_that_all_went_to_the_default_region_exit_3(ask, aws):
    aws.serve("dynamodb", "ListTables", {"TableNames": ["orders"]})
    aws.serve("dynamodb", "DescribeTable", lambda account, region, params: {"Table": {"TableId": region}})
    code = """
        import boto3
        names = [(one, name) for one in SCOPES for name in one.client("dynamodb").list_tables()["TableNames"]]
        final_answer([MAKER.client("dynamodb").describe_table(TableName=n)["Table"]["TableId"] for one, n in names])
    """
    result = ask(cell(code.replace("MAKER", "boto3")), cell(code.replace("MAKER", "one")), options=EVERYWHERE)
    assert result.value == sorted(aws.regions)


def test_an_id_in_a_list_goes_only_to_its_own_region(ask, aws):
    aws.regions = REGIONS
    instances(aws, each=1)
    code = """
        rows = read_aws("ec2", "describe_instances")
        each = [read_aws("ec2", "describe_instances", InstanceIds=[row["InstanceId"]])[0] for row in rows]
        assert each == read_aws("ec2", "describe_instances", InstanceIds=[row["InstanceId"] for row in rows])
        final_answer([row["Region"] for row in each])
    """
    assert ask(cell(code), options=EVERYWHERE).value == REGIONS
    assert len(aws.calls_of("DescribeInstances")) == 3 * 17


def test_values_from_several_accounts_reach_a_global_service_once_in_each(ask, aws):
    login_profiles(aws)
    aws.serve("iam", "GetContextKeysForCustomPolicy", {"ContextKeyNames": ["a"]})
    code = """
        names = [row["UserName"] for row in read_aws("iam", "list_users")]
        rows = read_aws("iam", "get_context_keys_for_custom_policy", PolicyInputList=names)
        final_answer([row["Account"] for row in rows])
    """
    assert ask(cell(code), options=BOTH + EVERYWHERE).value == [ACCOUNT, OTHER]


@pytest.mark.slow
def test_the_shipped_listing_of_instances_fits_the_default_memory(command, aws):
    aws.regions = REGIONS
    instances(aws, each=3)
    assert command("tools", "enable", "list_ec2_instances").status == 0
    rows = command("tools", "run", "list_ec2_instances", "-f", "json", *BOTH, *EVERYWHERE).value
    assert len(rows) == 2 * 17 * 3
    assert all(row["instance_id"].startswith(f"i-{row['account']}-{row['region']}") for row in rows)


@pytest.mark.parametrize("code", ["InvalidAccessException", "NotAuthorizedException", "ServiceException"])
def test_a_services_own_word_for_a_denial_or_an_outage_costs_only_that_region(ask, aws, code):
    aws.deny(code, region="eu-west-1")
    result = ask(READ, options=EVERYWHERE)
    assert (result.status, json.loads(result.out)) == (3, ["us-east-1", "us-west-2"])


def test_a_call_for_a_row_of_the_profile_named_default_is_not_astray(ask, aws, tmp_path):
    login_profiles(aws)
    aws.profiles(tmp_path / "aws-credentials", default=ACCOUNT, prod=OTHER)
    code = """
        name = read_aws("iam", "list_users")[0]["UserName"]
        final_answer(read_aws("iam", "get_login_profile", UserName=name)["Account"])
    """
    assert ask(cell(code), options=["--profile", "all"]).value == ACCOUNT


def test_each_account_is_given_its_own_id(ask, aws):
    def budgets(account, region, params):
        return {"Budgets": [{"BudgetName": account}]} if params["AccountId"] == account else AwsError("AccessDenied")

    aws.serve("budgets", "DescribeBudgets", budgets)
    code = """
        every = read_aws("budgets", "describe_budgets")
        ids = [row["Account"] for row in read_aws("sts", "get_caller_identity")]
        each = [row for one in ids for row in read_aws("budgets", "describe_budgets", AccountId=one)]
        final_answer([row["BudgetName"] for row in every + each])
    """
    assert ask(cell(code), options=BOTH + EVERYWHERE).value == [ACCOUNT, OTHER] * 2
    assert ask(options=BOTH + EVERYWHERE).value == [ACCOUNT, OTHER] * 2


def test_an_organisations_accounts_and_costs_come_once(ask, aws):
    def costs(account, region, params):
        seen = set(aws.accounts) if account == ACCOUNT else {account}
        for part in params["Filter"].get("And", [params["Filter"]]):
            if part["Dimensions"]["Key"] == "LINKED_ACCOUNT":
                seen &= set(part["Dimensions"]["Values"])
        return {"ResultsByTime": [{"Total": {"BlendedCost": {"Amount": str(10 * len(seen))}}}]}

    aws.accounts[OTHER] = "prod"
    aws.deny(account=OTHER, service="organizations")
    aws.serve("ce", "GetCostAndUsage", costs, cites="have access to all member accounts")
    code = """
        rows = read_aws(
            "ce", "get_cost_and_usage", TimePeriod={"Start": "2026-01-01", "End": "2026-02-01"}, Granularity="MONTHLY",
            Metrics=["BlendedCost"], Filter={"Dimensions": {"Key": "RECORD_TYPE", "Values": ["Usage"]}},
        )
        total = sum(int(row["ResultsByTime"][0]["Total"]["BlendedCost"]["Amount"]) for row in rows)
        final_answer([len(read_aws("organizations", "list_accounts")), total])
    """
    assert ask(cell(code), options=["--org-role", "Audit"]).value == [2, 20]


def test_a_rows_region_alone_reads_each_account_twice_and_is_sent_back(ask, aws):
    code = """
        places = read_aws("ec2", "describe_regions")
        final_answer(sum(len(read_aws("sns", "list_topics", region=row["RegionName"]%s)) for row in places))
    """
    result = ask(cell(code % ""), cell(code % ', Account=row["Account"]'), options=BOTH)
    assert (result.value, "Account=" in result.seen()) == (6, True)


def test_names_that_were_sought_only_in_the_default_region_exit_3(ask, aws):
    aws.serve("lambda", "ListFunctions", lambda account, region, params: {"Functions": [{"FunctionName": region}]})
    aws.serve("lambda", "GetPolicy", lambda *_: AwsError("ResourceNotFoundException", status=404))
    code = """
        import boto3
        client, without = boto3.client("lambda"), []
        for row in [row for one in SCOPES for row in one.client("lambda").list_functions()["Functions"]]:
            try:
                client.get_policy(FunctionName=row["FunctionName"])
            except client.exceptions.ResourceNotFoundException:
                without.append(row["FunctionName"])
        final_answer(without)
    """
    result = ask(cell(code), cell(code), options=EVERYWHERE)
    assert (result.status, "only to the first region" in result.err) == (3, True)


def test_a_second_service_is_read_only_where_the_rows_are(ask, aws):
    aws.serve("logs", "DescribeLogGroups", {"logGroups": [{"storedBytes": 5}]})
    code = """
        name = read_aws("sns", "list_topics")[0]["TopicArn"]
        final_answer(read_aws("logs", "describe_log_groups", logGroupNamePrefix=name)[0]["storedBytes"])
    """
    assert ask(cell(code), options=EVERYWHERE).value == 5
