"""The entries in `tools/aws/services/` agree with botocore's models, and leave none of the sweep's candidates out."""

import copy
import json
import subprocess
import sys
from fnmatch import filter as matching
from pathlib import Path

import pytest
from botocore.model import ServiceModel
from botocore.validate import ParamValidator

from auto_tool_agent.broker.aws.policy import judge
from auto_tool_agent.tools.aws import quirks
from auto_tool_agent.tools.aws.layout import layouts_of, loader, service_model
from auto_tool_agent.tools.aws.paging import pages_of, paging_of
from auto_tool_agent.tools.aws.parameters import widened
from auto_tool_agent.tools.aws.places import Boto3Gateway
from auto_tool_agent.tools.aws.quirks import FOLDER, entries_of, holds_for, quirks_of
from auto_tool_agent.tools.aws.reading import Reader, find_operation

SWEEP = Path(__file__).parents[2] / "scripts" / "sweep_aws.py"
SERVICES = sorted(file.stem for file in FOLDER.glob("*.toml"))
TRAPS = {"hides", "strangers", "parent", "omits", "tokens", "lists", "home"}


def entries(*kinds):
    """Each entry of these kinds, with each operation that it holds for."""
    found = [
        (service_model(service).operation_model(name), entry)
        for service in SERVICES
        for kind in kinds
        for entry in entries_of(service).get(kind, [])
        for name in service_model(service).operation_names
        if holds_for(entry, name)
    ]
    assert found
    return found


def inputs(operation):
    return getattr(operation.input_shape, "members", {})


def row_keys(operation):
    parent = quirks_of(operation).parent
    return {key for layout in layouts_of(operation) for key in layout.members} | set(parent.params if parent else ())


def shape_at(shape, path):
    for key in path.replace("[-1]", ".*").split("."):
        shape = shape.member if key == "*" else shape.members[key]
    return shape


def assert_valid(operation, params):
    report = ParamValidator().validate(params, operation.input_shape).generate_report()
    assert all(line.startswith("Missing required parameter in input:") for line in report.splitlines()), operation
    assert_in_enums(params, operation.input_shape)


def assert_in_enums(value, shape):
    if isinstance(value, dict):
        for name, item in value.items():
            assert_in_enums(item, shape.members[name])
    elif isinstance(value, list):
        assert value, shape
        for item in value:
            assert_in_enums(item, shape.member)
    elif getattr(shape, "enum", None):
        assert value in shape.enum, shape


def assert_feeds(source, params, target):
    for name, key in params.items():
        assert (inputs(target)[name].type_name == "list") == isinstance(key, list), target
        assert (key[0] if isinstance(key, list) else key) in row_keys(source), target


@pytest.mark.slow
def test_every_candidate_is_judged_or_listed_as_unjudged():
    """In a process of its own, since the models of all services would stay in this one's memory."""
    done = subprocess.run([sys.executable, SWEEP, "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_entry_has_a_reason_and_names_real_operations():
    for service in SERVICES:
        names = service_model(service).operation_names
        assert entries_of(service).keys() <= TRAPS | {"account", "metadata", "harmless"}, service
        for kind, group in entries_of(service).items():
            for entry in group:
                assert entry["reason"].endswith("."), (service, entry)
                assert kind != "harmless" or entry["kind"] in TRAPS, (service, entry)
                for pattern in [*entry.get("operations", []), *entry.get("but", [])]:
                    assert matching(names, pattern), (service, pattern)


@pytest.mark.parametrize("kind", sorted(TRAPS - {"omits"}))
def test_no_entry_is_shadowed_by_another(kind):
    operations = [operation for operation, _ in entries(kind)]
    assert len(set(operations)) == len(operations)


def test_the_parameters_that_are_added_are_valid():
    for operation, entry in entries("hides", "strangers", "tokens"):
        stated = entry.get("set", {}) | entry.get("page_size", {})
        assert {*stated, *entry.get("each", ())} <= inputs(operation).keys(), operation
        assert quirks._known(stated, operation.input_shape) == stated, operation
        tokens = quirks_of(operation).tokens
        for params, _, _ in widened(operation, {}):
            assert_valid(operation, params | tokens.set | tokens.page_size)


def test_the_parameters_that_hold_an_entry_back_exist():
    for service in SERVICES:
        model = service_model(service)
        for entry in (entry for group in entries_of(service).values() for entry in group if "unless" in entry):
            known = {name for one in entry["operations"] for name in inputs(model.operation_model(one))}
            assert set(entry["unless"]) <= known, (service, entry)


def test_a_parents_listing_feeds_the_call_and_leads_to_no_cycle():
    for operation, entry in entries("parent"):
        assert_feeds(operation.service_model.operation_model(entry["listing"]), entry["params"], operation)
        chain = [operation]
        while parent := quirks_of(chain[-1]).parent:
            listing = operation.service_model.operation_model(parent.listing)
            assert listing not in chain and judge(listing, {}).passes, operation
            chain.append(listing)
        given = {*widened(chain[-1], {})[0][0], *quirks_of(chain[-1]).tokens.page_size}
        assert set(getattr(chain[-1].input_shape, "required_members", ())) <= given, operation


def test_an_omitted_field_is_declared_by_the_listing_and_given_by_the_call():
    for operation, entry in entries("omits"):
        call, fields = operation.service_model.operation_model(entry["call"]), set(entry["fields"])
        assert fields <= row_keys(operation), operation
        assert fields <= row_keys(call) | call.output_shape.members.keys(), operation
        assert_feeds(operation, entry.get("params", {}), call)


def test_tokens_and_lists_are_in_the_reply():
    for operation, entry in entries("tokens"):
        for name, path in zip(entry.get("inputs", []), entry.get("outputs", []), strict=True):
            assert shape_at(operation.output_shape, path).type_name == inputs(operation)[name].type_name, operation
        assert "more" not in entry or shape_at(operation.output_shape, entry["more"]).type_name == "boolean"
    for operation, entry in entries("lists"):
        for path in [*entry["rows"], *entry.get("failures", [])]:
            assert shape_at(operation.output_shape, path).type_name == "list", operation


def test_homes_and_owners_are_real_regions_and_keys():
    regions = {"any", *loader().load_data("endpoints")["partitions"][0]["regions"]}
    for operation, entry in entries("home", "hides"):
        assert {entry.get("region", "any"), *entry.get("only_in", {}).values()} <= regions, operation
        keys = {entry[key] for key in entry.keys() & {"identity", "region_field"}}
        assert not keys or keys <= row_keys(operation), operation
    for operation, entry in entries("strangers"):
        assert entry["owner_field"] in fields_within(operation.output_shape, depth=5), operation


def fields_within(shape, depth):
    shape = getattr(shape, "member", shape)
    members = getattr(shape, "members", {}) if depth else {}
    return {*members, *(name for member in members.values() for name in fields_within(member, depth - 1))}


def test_metadata_is_never_contents():
    for operation, _ in entries("metadata"):
        assert not (operation.has_streaming_output or operation.has_event_stream_output), operation
    contents = (
        "ce:GetCostAndUsage s3:GetObject s3:ListObjectsV2 dynamodb:Scan dynamodb:GetItem sqs:ReceiveMessage "
        "logs:FilterLogEvents ssm:GetParameter secretsmanager:GetSecretValue cloudwatch:GetMetricData "
        "athena:GetQueryResults ec2:DescribeInstanceAttribute lambda:GetFunction kinesis:GetRecords"
    )
    assert [name for name in contents.split() if quirks_of(find_operation(*name.split(":"))).is_metadata] == []
    assert quirks_of(find_operation("kms", "DescribeKey")).is_metadata


@pytest.mark.parametrize(("service", "name"), [("cloudformation", "ListStacks"), ("emr", "ListClusters")])
def test_ended_resources_stay_listed_for_code_that_asks_for_them(service, name):
    assert widened(find_operation(service, name), {})[0][0] == {}


def test_what_another_botocore_lacks_is_ignored():
    def lacking(service, name, operation="", **members):
        description = copy.deepcopy(loader().load_service_model(service, "service-2"))
        description["operations"].pop(operation, None)
        for shape, member in members.items():
            del description["shapes"][shape]["members"][member]
        return ServiceModel(description, service).operation_model(name)

    certificates = lacking("acm", "ListCertificates", ListCertificatesRequest="RootHierarchyTypes", Filters="keyTypes")
    [(params, _, _)] = widened(certificates, {})
    assert params["Includes"] == {} and "ACME" in params["CertificateKeyPairOrigins"]
    assert quirks_of(lacking("eks", "ListNodegroups", "ListClusters")).parent is None
    assert quirks_of(lacking("events", "ListRules", ListRulesRequest="EventBusName")).parent is None
    assert quirks_of(lacking("lambda", "ListFunctions", "GetFunctionConfiguration")).omits == []


@pytest.mark.parametrize(
    ("service", "name", "page", "token"),
    [
        ("cloudfront", "ListFunctions", {"FunctionList": {"NextMarker": "m"}}, {"Marker": "m"}),
        ("pinpoint", "GetApps", {"ApplicationsResponse": {"NextToken": "m"}}, {"Token": "m"}),
        (
            "firehose",
            "ListDeliveryStreams",
            {"DeliveryStreamNames": ["a", "b"], "HasMoreDeliveryStreams": True},
            {"ExclusiveStartDeliveryStreamName": "b"},
        ),
    ],
)
def test_a_token_with_no_paginator_is_followed(service, name, page, token):
    sent = []
    list(pages_of(paging_of(find_operation(service, name)), lambda one: sent.append(one) or ({} if one else page)))
    assert sent == [{}, token]


@pytest.fixture
def read(aws, monkeypatch):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    gateway = Boto3Gateway()

    def columns(service, name, *keys, **params):
        rows = Reader(gateway).read(find_operation(service, name), params)
        return sorted(tuple(row[key] for key in keys) if keys[1:] else row[keys[0]] for row in rows)

    return columns


def test_parents_are_walked(aws, read):
    ecs, events, iam, sqs = (aws(name, "eu-west-1") for name in ("ecs", "events", "iam", "sqs"))
    ecs.register_task_definition(family="web", containerDefinitions=[{"name": "web", "image": "web", "memory": 64}])
    events.create_event_bus(Name="prod")
    for name in ("default", "prod"):
        ecs.create_cluster(clusterName=name, tags=[{"key": "team", "value": name}])
        ecs.create_service(cluster=name, serviceName=f"{name}-web", taskDefinition="web", desiredCount=0)
        events.put_rule(Name="orders", EventBusName=name, EventPattern='{"source": ["shop"]}')
        events.put_targets(Rule="orders", EventBusName=name, Targets=[{"Id": name, "Arn": "arn:aws:sns:::orders"}])
        iam.create_user(UserName=name)
        iam.create_access_key(UserName=name)
        sqs.create_queue(QueueName=name, Attributes={"DelaySeconds": str(len(name))})

    clusters = read("ecs", "describe_clusters", "clusterName", "tags")
    assert [(name, tags["team"]) for name, tags in clusters] == [("default", "default"), ("prod", "prod")]
    assert read("ecs", "describe_services", "serviceName") == ["default-web", "prod-web"]
    assert read("ecs", "describe_services", "serviceName", "cluster", cluster="prod") == [("prod-web", "prod")]
    assert read("events", "list_targets_by_rule", "Id", "EventBusName") == [("default", "default"), ("prod", "prod")]
    assert read("events", "list_targets_by_rule", "Id", Rule="orders") == ["default"]
    assert read("iam", "list_access_keys", "UserName") == ["default", "prod"]
    assert read("sqs", "get_queue_attributes", "DelaySeconds") == ["4", "7"]


def test_hidden_rows_come_once_and_strangers_stay_out(aws, read):
    acm, stacks, iam, rds = (aws(name, "eu-west-1") for name in ("acm", "cloudformation", "iam", "rds"))
    acm.request_certificate(DomainName="example.com")
    for name in ("kept", "gone"):
        stacks.create_stack(StackName=name, TemplateBody=json.dumps({"Resources": {"T": {"Type": "AWS::SNS::Topic"}}}))
    stacks.delete_stack(StackName="gone")
    iam.create_user(UserName="ada", Tags=[{"Key": "team", "Value": "data"}])
    for engine in ("neptune", "aurora-mysql"):
        rds.create_db_cluster(DBClusterIdentifier=engine, Engine=engine, MasterUsername="a", MasterUserPassword="p" * 8)
    for scope, region in (("REGIONAL", "eu-west-1"), ("CLOUDFRONT", "us-east-1")):
        aws("wafv2", region).create_ip_set(Name=region, Scope=scope, IPAddressVersion="IPV4", Addresses=[])

    assert read("acm", "list_certificates", "DomainName") == ["example.com"]
    assert read("cloudformation", "list_stacks", "StackName") == ["gone", "kept"]
    assert read("cloudformation", "list_stacks", "StackName", StackStatus="DELETE_COMPLETE") == ["gone"]
    assert read("iam", "list_users", "Tags")[0]["team"] == "data"
    assert read("neptune", "describe_db_clusters", "Engine") == ["neptune"]
    assert read("ssm", "list_documents", "Name") == []
    assert read("wafv2", "list_ip_sets", "Scope", "Name") == [("CLOUDFRONT", "us-east-1"), ("REGIONAL", "eu-west-1")]
    assert read("wafv2", "list_ip_sets", "Name", Scope="CLOUDFRONT") == ["us-east-1"]
