import pytest
from harness import cell

from auto_tool_agent.agent.checks.ports import missed_rules
from auto_tool_agent.intent.reading import Intent


@pytest.mark.parametrize(
    "code",
    [
        'r["FromPort"] == 22',
        'r.get("FromPort") == port and r.get("ToPort") == port',
        'r["IpProtocol"] == "-1" or r["FromPort"] in (22, 3389)',
        '22 in (r["FromPort"], r["ToPort"])',
        'low, high = r["FromPort"], r["ToPort"]\nlow != 22 and len(rows) > 0',
        'ec2.describe_security_groups(Filters=[{"Name": "ip-permission.from-port", "Values": ["22"]}])',
        'r["FromPort"] is not None and r["FromPort"] <= 22 <= r["ToPort"]',
        '"FromPort" in r and r["FromPort"] <= 22 <= r["ToPort"]',
        'r.get("FromPort", 0) <= 22 <= r.get("ToPort", 0)',
        '[r["FromPort"] <= 22 <= r["ToPort"] for r in read_aws("ec2", "describe_security_group_rules")]',
    ],
)
def test_code_that_would_miss_a_rule_is_found(code):
    assert "misses" in missed_rules([code], Intent("open to ssh"))


@pytest.mark.parametrize(
    "code",
    [
        'r["FromPort"] <= 22 <= r["ToPort"]',
        'r["FromPort"] == 22 or (r["FromPort"] < 22 and r["ToPort"] >= 22)',
        'r["FromPort"] == 22 or covers(r["FromPort"], r["ToPort"])',
        'r["FromPort"] == 22 or r.is_public(22)',
        'r.get("FromPort", 0) <= 22 <= r.get("ToPort", 65535)',
        'r["FromPort"] is None or 22 in range(r["FromPort"], r["ToPort"] + 1)',
        'r["IpProtocol"] == "-1" or ("FromPort" in r and r["FromPort"] <= 22 <= r["ToPort"])',
        'r["FromPort"] == 0 and r["ToPort"] == 65535',
        'r["FromPort"] == r["ToPort"] or r["FromPort"] in (None, -1)',
        'r["IpProtocol"] == "icmp" and r["FromPort"] == 8',
        'row = {"port": r["FromPort"]}\nrow["name"] == "a"',
    ],
)
def test_correct_code_passes(code):
    assert missed_rules([code], Intent("open to ssh")) == ""


def test_a_request_may_ask_for_the_field_itself():
    assert missed_rules(['r["FromPort"] == 22'], Intent("rules whose FromPort is 22")) == ""


def test_an_equality_is_sent_back_and_the_range_is_then_found(ask, aws):
    for name, low, high in [("single", 22, 22), ("range", 0, 1024)]:
        made = aws("ec2").create_security_group(GroupName=name, Description=name)
        rule = {"IpProtocol": "tcp", "FromPort": low, "ToPort": high, "CidrIp": "0.0.0.0/0"}
        aws("ec2").authorize_security_group_ingress(GroupId=made["GroupId"], **rule)
    code = 'final_answer([row["GroupName"] for row in read_aws("ec2", "describe_security_groups") if {}])'
    wrong = cell(code.format('any(rule["FromPort"] == 22 for rule in row["IpPermissions"])'))

    mended = ask(wrong, cell(code.format("row.is_public(22)")), request="Which security groups open port 22?")
    stubborn = ask(wrong, wrong, wrong)

    assert "row.is_public(port) is True" in mended.seen(0)
    assert "misses ranges" in mended.seen(1)
    assert (sorted(mended.value), stubborn.status) == (["range", "single"], 3)


def test_code_that_tests_the_address_alone_is_found_if_a_port_is_asked_for():
    code = ['r["IpRanges"][0]["CidrIp"] == "0.0.0.0/0"']
    assert "never its port" in missed_rules(code, Intent("groups with port 5432 open"))
    assert missed_rules(code, Intent("groups open to the world")) == ""
