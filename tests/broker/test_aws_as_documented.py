"""Listings that are short, or too long, on AWS as it is documented. The model's code is correct in each."""

import pytest
from fake_aws import ACCOUNT, AwsError, page
from harness import cell

OTHER = "222222222222"


def answer(expression):
    return cell(f"import boto3\nfinal_answer({expression})")


def certificates(aws, kinds=("RSA_2048", "EC_prime256v1")):
    def handler(account, region, params):
        wanted = params.get("Includes", {}).get("keyTypes", ["RSA_2048"])
        found = [{"CertificateArn": kind, "KeyAlgorithm": kind} for kind in kinds if kind in wanted]
        return {"CertificateSummaryList": [] if params.get("RootHierarchyTypes") else found}  # none has an N2 root

    aws.serve("acm", "ListCertificates", handler, cites="Default filtering returns only RSA_2048 certificates")


def queues(aws):
    def handler(account, region, params):
        urls = [f"https://queue/{number}" for number in range(1500)]
        return page(urls, params, "QueueUrls") if "MaxResults" in params else {"QueueUrls": urls[:1000]}

    aws.serve("sqs", "ListQueues", handler, cites="You must set MaxResults to receive a value for NextToken")


def alarms(aws):
    def handler(account, region, params):
        kinds = {"MetricAlarm", "CompositeAlarm"} & {*params.get("AlarmTypes", ["MetricAlarm"])}
        return {f"{kind}s": [{"AlarmName": kind}] for kind in kinds}

    aws.serve("cloudwatch", "DescribeAlarms", handler, cites="If you omit this parameter, only metric alarms")


def services(aws, clusters=("default", "prod")):
    def handler(account, region, params):
        return {"serviceArns": [f"{params.get('cluster', 'default').rpartition('/')[2]}/web"]}

    aws.serve("ecs", "ListClusters", {"clusterArns": [f"cluster/{name}" for name in clusters]})
    aws.serve("ecs", "ListServices", handler, cites="If you do not specify a cluster, the default cluster is assumed")


def owned(aws, operation, rows, owners, key, cites):
    def handler(account, region, params):
        every = [{key: f"id-{number}", "OwnerId": OTHER if number else account} for number in range(5)]
        wanted = [account if one == "self" else one for one in params.get(owners, [account, OTHER])]
        ids = params.get(f"{key}s") or next(
            (one["Values"] for one in params.get("Filters", []) if "id" in one["Name"]), None
        )
        return {rows: [one for one in every if one["OwnerId"] in wanted and (not ids or one[key] in ids)]}

    aws.serve("ec2", operation, handler, cites=cites)


def snapshots(aws):
    owned(aws, "DescribeSnapshots", "Snapshots", "OwnerIds", "SnapshotId", "available to you include public snapshots")


def images(aws):
    owned(aws, "DescribeImages", "Images", "Owners", "ImageId", "available to you include public images")


def users(aws):
    aws.serve("iam", "ListUsers", {"Users": [{"UserName": "me"}, {"UserName": "ann"}]})


def access_keys(aws):
    def handler(account, region, params):
        user = params.get("UserName", "me")
        return {"AccessKeyMetadata": [{"UserName": user, "AccessKeyId": f"key of {user}"}]}

    users(aws)
    aws.serve("iam", "ListAccessKeys", handler, cites="If the UserName is not specified, the user name is determined")


def rules(aws):
    def handler(account, region, params):
        return {"Rules": [{"Name": f"on {params.get('EventBusName', 'default')}"}]}

    aws.serve("events", "ListEventBuses", {"EventBuses": [{"Name": name, "Arn": name} for name in ("default", "shop")]})
    aws.serve("events", "ListRules", handler, cites="If you omit this, the default event bus is used")


def web_acls(aws, count=3):
    def handler(account, region, params):
        start = int(params.get("NextMarker", 0))
        names = range(count)[start : start + 2]
        return {"WebACLs": [{"Name": f"acl-{n}"} for n in names]} | (
            {"NextMarker": str(names[-1] + 1)} if names else {}
        )

    aws.serve("wafv2", "ListWebACLs", handler, cites="provide the marker from the prior call in your next request")


def log_events(aws):
    def handler(account, region, params):
        start = int(params.get("nextToken", 0 if params.get("startFromHead") else 3))
        numbers = range(5)[start : start + 2]
        return {"events": [{"message": str(n)} for n in numbers], "nextForwardToken": str(start + len(numbers))}

    aws.serve("logs", "GetLogEvents", handler, cites="If the value is false, the latest log events are returned first")


def ip_sets(aws):
    def handler(account, region, params):
        return page([{"Name": "office"}] * 3, params, "IPSets", token="NextMarker", limit="Limit", size=2)

    aws.serve("wafv2", "ListIPSets", handler, cites="provide the marker from the prior call in your next request")


def costs(aws):
    def handler(account, region, params):
        return page([{"Estimated": False}] * 3, params, "ResultsByTime", token="NextPageToken", size=2)

    aws.serve("ce", "GetCostAndUsage", handler, cites="has more results than the maximum page size")


def roles(aws):
    def handler(account, region, params):
        used = {"Region": "eu-west-1"} if params["RoleName"] == "busy" else {}
        return {"Role": {**params, "RoleLastUsed": used, "Tags": [{"Key": "team", "Value": params["RoleName"]}]}}

    listed = {"Roles": [{"RoleName": "busy"}, {"RoleName": "idle"}]}
    aws.serve("iam", "ListRoles", listed, cites="does not return the following attributes")
    aws.serve("iam", "GetRole", handler)


STREAM = 'logGroupName="g", logStreamName="s"'
MONTH = 'TimePeriod={"Start": "2026-01-01", "End": "2026-02-01"}, Granularity="DAILY", Metrics=["BlendedCost"]'
TRAPS = [
    (certificates, "acm", "list_certificates", "", "CertificateSummaryList", 2),
    (alarms, "cloudwatch", "describe_alarms", "", "MetricAlarms", 2),
    (services, "ecs", "list_services", "", "serviceArns", 2),
    (snapshots, "ec2", "describe_snapshots", "", "Snapshots", 1),
    (images, "ec2", "describe_images", "", "Images", 1),
    (access_keys, "iam", "list_access_keys", "", "AccessKeyMetadata", 2),
    (rules, "events", "list_rules", "", "Rules", 2),
    (web_acls, "wafv2", "list_web_acls", 'Scope="REGIONAL"', "WebACLs", 3),
    (log_events, "logs", "get_log_events", STREAM, "events", 5),
    (ip_sets, "wafv2", "list_ip_sets", 'Scope="REGIONAL"', "IPSets", 3),
]


@pytest.mark.parametrize("trap", TRAPS, ids=lambda trap: trap[2])
def test_plain_boto3_is_sent_back_and_read_aws_gives_every_row(ask, fake_aws, trap):
    serve, service, operation, params, rows, count = trap
    serve(fake_aws)
    plain = answer(f'len(boto3.client("{service}").{operation}({params})["{rows}"])')
    result = ask(plain, answer(f'len(read_aws("{service}", "{operation}", {params}))'))
    assert (result.value, len(result.requests)) == (count, 2)


def test_a_reply_that_is_one_row_has_the_lists_of_all_its_pages(ask, fake_aws):
    costs(fake_aws)
    plain = answer(f'len(boto3.client("ce").get_cost_and_usage({MONTH})["ResultsByTime"])')
    assert ask(plain, answer(f'len(read_aws("ce", "get_cost_and_usage", {MONTH})["ResultsByTime"])')).value == 3


def test_a_short_listing_that_is_kept_exits_3(ask, fake_aws):
    certificates(fake_aws)
    plain = answer('len(boto3.client("acm").list_certificates()["CertificateSummaryList"])')
    result = ask(plain, plain)
    assert 'read_aws("acm", "list_certificates")' in result.seen()
    assert (result.status, "gave 1 of 2 rows" in result.err) == (3, True)


def test_a_recipe_of_plain_boto3_replays_until_the_default_hides_a_row(ask, fake_aws):
    certificates(fake_aws, ["RSA_2048"])
    assert ask(answer('len(boto3.client("acm").list_certificates()["CertificateSummaryList"])')).value == 1
    assert ask().value == 1
    certificates(fake_aws)
    result = ask()
    assert (result.status, result.report["replayed"], "gave 1 of 2 rows" in result.err) == (3, True, True)


def test_plain_boto3_that_is_whole_is_not_obstructed(ask, fake_aws):
    for serve in (snapshots, access_keys, web_acls, alarms):
        serve(fake_aws)
    services(fake_aws, ["default"])
    code = f"""
        import boto3
        iam, waf = boto3.client("iam"), boto3.client("wafv2")
        acls, marker = [], {{}}
        while (reply := waf.list_web_acls(Scope="REGIONAL", **marker)).get("NextMarker"):
            acls, marker = acls + reply["WebACLs"], {{"NextMarker": reply["NextMarker"]}}
        final_answer([
            len(acls),
            len(boto3.client("ecs").list_services()["serviceArns"]),
            sum(one["OwnerId"] == "{ACCOUNT}" for one in boto3.client("ec2").describe_snapshots()["Snapshots"]),
            len([iam.list_access_keys(UserName=one["UserName"]) for one in iam.list_users()["Users"]]),
            len(boto3.client("cloudwatch").describe_alarms(AlarmTypes=["MetricAlarm"])["MetricAlarms"]),
        ])
    """
    assert ask(cell(code)).value == [3, 1, 1, 2, 1]


def test_a_token_that_comes_only_with_a_page_size_is_followed(ask, fake_aws):
    queues(fake_aws)
    code = """
        import boto3
        sqs = boto3.client("sqs")
        paged = sum(len(one["QueueUrls"]) for one in sqs.get_paginator("list_queues").paginate())
        final_answer([len(read_aws("sqs", "list_queues")), len(sqs.list_queues()["QueueUrls"]), paged])
    """
    assert ask(cell(code)).value == [1500] * 3
    assert ask().value == [1500] * 3


def test_explicit_parameters_win_and_a_look_up_is_not_narrowed(ask, fake_aws):
    for serve in (certificates, services, snapshots, images, access_keys):
        serve(fake_aws)
    reads = [
        '"acm", "list_certificates", Includes={"keyTypes": ["EC_prime256v1"]}',
        '"ecs", "list_services", cluster="prod"',
        '"iam", "list_access_keys", UserName="ann"',
        f'"ec2", "describe_snapshots", OwnerIds=["{OTHER}"]',
        '"ec2", "describe_snapshots", SnapshotIds=["id-3"]',
        '"ec2", "describe_images", Filters=[{"Name": "image-id", "Values": ["id-2", "id-3"]}]',
    ]
    assert ask(answer(f"[{', '.join(f'len(read_aws({one}))' for one in reads)}]")).value == [1, 1, 1, 4, 1, 2]
    assert not fake_aws.calls_of("ListClusters") + fake_aws.calls_of("ListUsers")


def test_a_filter_by_state_that_gives_strangers_rows_is_sent_back(ask, fake_aws):
    snapshots(fake_aws)
    call = 'read_aws("ec2", "describe_snapshots", Filters=[{"Name": "encrypted", "Values": ["false"]}]'

    result = ask(answer(f"len({call}))"), answer(f'len({call}, OwnerIds=["self"]))'))

    assert (result.status, result.value, len(result.requests)) == (0, 1, 2)
    assert "Add OwnerIds=['self'] to the call." in result.seen()


def test_a_field_that_a_plain_call_left_empty_is_sent_back_if_the_code_reads_it(ask, fake_aws):
    def handler(account, region, params):
        tags = [{"key": "team", "value": "a"}] if "TAGS" in params.get("include", []) else []
        return {"clusters": [{"clusterName": "prod", "tags": tags}]}

    fake_aws.serve(
        "ecs", "DescribeClusters", handler, cites="If this field is omitted, this information isn't included"
    )
    plain = 'boto3.client("ecs").describe_clusters(clusters=["prod"])["clusters"]'
    whole = 'read_aws("ecs", "describe_clusters", clusters=["prod"])'

    names = ask(answer(f'[one["clusterName"] for one in {plain}]'), request="name them")
    tags = ask(*(answer(f'[len(one["tags"]) for one in {rows}]') for rows in (plain, whole)))

    assert (names.status, tags.status, tags.value) == (0, 0, [1])
    assert "leaves tags empty" in tags.seen()


def test_no_list_is_dropped_and_each_row_says_whose_it_is(ask, fake_aws):
    def tags(account, region, params):
        tagged = [{"ResourceArn": arn, "Tags": [{"Key": "of", "Value": arn}]} for arn in params["ResourceArns"]]
        return {"TagDescriptions": tagged}

    services(fake_aws)
    alarms(fake_aws)
    fake_aws.serve("elbv2", "DescribeTags", tags, cites="Describes the tags for the specified")
    selectors = {"TrailARN": "t", "AdvancedEventSelectors": [{"Name": "data"}]}
    fake_aws.serve("cloudtrail", "GetEventSelectors", selectors, cites="advanced event selectors that are configured")
    code = """final_answer({
        "services": [[one["cluster"], one["serviceArn"]] for one in read_aws("ecs", "list_services")],
        "alarms": sorted(one["Kind"] for one in read_aws("cloudwatch", "describe_alarms")),
        "tags": [one["ResourceArn"] for one in read_aws("elbv2", "describe_tags", ResourceArns=["a", "b"])],
        "selectors": [one["Name"] for one in read_aws("cloudtrail", "get_event_selectors", TrailName="t")],
    })"""
    assert ask(cell(code)).value == {
        "services": [["cluster/default", "default/web"], ["cluster/prod", "prod/web"]],
        "alarms": ["CompositeAlarms", "MetricAlarms"],
        "tags": ["a", "b"],
        "selectors": ["data"],
    }


def test_a_field_that_the_listing_omits_is_fetched_only_if_code_reads_it(ask, fake_aws):
    roles(fake_aws)
    assert ask(answer('[row["RoleName"] for row in read_aws("iam", "list_roles")]')).value == ["busy", "idle"]
    assert not fake_aws.calls_of("GetRole")
    idle = answer('[row["Tags"]["team"] for row in read_aws("iam", "list_roles") if not row["RoleLastUsed"]]')
    assert ask(idle, request="do another job").value == ["idle"]
    assert len(fake_aws.calls_of("GetRole")) == 2
    assert ask(request="do another job").value == ["idle"]


@pytest.mark.parametrize(
    "rows", ['boto3.client("iam").list_roles()["Roles"]', '[{**row} for row in read_aws("iam", "list_roles")]']
)
def test_an_omitted_field_that_is_read_from_a_plain_dict_exits_3(ask, fake_aws, rows):
    roles(fake_aws)
    reply = answer(f'[row["RoleName"] for row in {rows} if not row.get("RoleLastUsed")]')
    result = ask(reply, reply)
    assert (result.status, "get_role" in result.seen()) == (3, True)


def test_what_has_one_home_is_read_once(ask, fake_aws):
    def only_at_home(reply):
        return lambda account, region, params: reply if region == "us-east-1" else AwsError("InvalidAction")

    trails = {"trailList": [{"TrailARN": "t", "HomeRegion": "eu-west-1"}]}
    fake_aws.serve("cloudtrail", "DescribeTrails", trails, cites="A shadow trail is the replication in a Region")
    fake_aws.serve("support", "DescribeCases", {"cases": [{"caseId": "c"}]})
    fake_aws.serve("route53domains", "ListDomains", only_at_home({"Domains": [{"DomainName": "example.com"}]}))
    reads = '[("support", "describe_cases"), ("route53domains", "list_domains"), ("cloudtrail", "describe_trails")]'
    reply = answer(f'[row["Region"] for read in {reads} for row in read_aws(*read)]')
    assert ask(reply, options=["--region", "all"]).value == ["global", "global", "eu-west-1"]
    assert [call.region for call in fake_aws.calls_of("ListDomains")] == ["us-east-1"]


@pytest.mark.parametrize(
    ("service", "listing"), [("support", 'describe_cases()["cases"]'), ("cloudtrail", 'describe_trails()["trailList"]')]
)
def test_a_loop_that_counts_one_thing_in_each_region_exits_3(ask, fake_aws, service, listing):
    fake_aws.serve("cloudtrail", "DescribeTrails", {"trailList": [{"TrailARN": "t", "HomeRegion": "eu-west-1"}]})
    fake_aws.serve("support", "DescribeCases", {"cases": [{"caseId": "c"}]})
    loop, options = f'for session in SCOPES for one in session.client("{service}").{listing}', ["--region", "all"]
    thrice = answer(f"[one {loop}]")
    result = ask(thrice, thrice, options=options)
    assert (result.status, "read_aws" in result.seen()) == (3, True)
    assert ask(answer(f"len({{str(one) {loop}}})"), request="do another job", options=options).value == 1


def test_rows_are_plain_data_to_other_libraries(ask, fake_aws):
    roles(fake_aws)
    code = """
        import copy, json, pickle
        import pandas as pd
        rows = read_aws("iam", "list_roles")
        copies = [pickle.loads(pickle.dumps(rows)), json.loads(json.dumps(rows)), [{**row} for row in rows]]
        copies += [pd.DataFrame(rows).to_dict("records"), pd.json_normalize(rows).to_dict("records")]
        assert all(one == rows for one in copies)
        kept = [copy.deepcopy(rows)[0], copy.copy(rows[0]), rows[0].copy(), rows[0] | {"more": 1}]
        final_answer([row["RoleLastUsed"]["Region"] for row in kept])
    """
    assert ask(cell(code), options=["--region", "all"]).value == ["eu-west-1"] * 4


def test_an_omitted_field_that_is_read_from_a_resource_exits_3(ask, fake_aws):
    roles(fake_aws)
    reply = answer('[role.name for role in boto3.resource("iam").roles.all() if not role.role_last_used]')
    result = ask(reply, reply)
    assert (result.status, "get_role" in result.seen()) == (3, True)


def test_a_field_of_that_name_from_another_call_is_not_suspect(ask, fake_aws):
    roles(fake_aws)
    fake_aws.serve("iam", "ListRoleTags", {"Tags": []})
    code = """
        import boto3
        iam = boto3.client("iam")
        names = [row["RoleName"] for row in iam.list_roles()["Roles"]]
        used = [iam.get_role(RoleName=name)["Role"]["RoleLastUsed"] for name in names if len(name) > 9]
        final_answer([name for name in names if not iam.list_role_tags(RoleName=name)["Tags"]])
    """
    assert ask(cell(code)).value == ["busy", "idle"]


def test_rows_that_the_code_itself_deleted_are_not_taken_for_strangers(ask, fake_aws):
    ids = ["vol-1", "vol-2"]
    fake_aws.serve("ec2", "DescribeVolumes", lambda *_: {"Volumes": [{"VolumeId": one} for one in ids]})
    fake_aws.serve("ec2", "DeleteVolume", lambda account, region, params: ids.remove(params["VolumeId"]) or {})
    code = """
        import boto3
        ec2 = boto3.client("ec2")
        final_answer(len([ec2.delete_volume(VolumeId=one["VolumeId"]) for one in ec2.describe_volumes()["Volumes"]]))
    """
    assert ask(cell(code), options=["--allow-aws", "ec2:DeleteVolume"]).value == 2
