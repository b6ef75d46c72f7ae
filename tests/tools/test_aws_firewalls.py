import ipaddress
import random

import pytest

from auto_tool_agent.tools.aws.layout import service_model
from auto_tool_agent.tools.aws.rows import shaped

WORLD = "0.0.0.0/0"


def ec2(shape, **values):
    return shaped(values, service_model("ec2").shape_for(shape))


def permission(protocol, low=None, high=None, *blocks):
    ports = {} if low is None else {"FromPort": low, "ToPort": high}
    old, new = [one for one in blocks if "." in one], [one for one in blocks if ":" in one]
    ranges = {"IpRanges": [{"CidrIp": one} for one in old], "Ipv6Ranges": [{"CidrIpv6": one} for one in new]}
    return {"IpProtocol": protocol, **ports, **ranges}


def group(*permissions):
    everything = permission("-1", None, None, WORLD)
    return ec2("SecurityGroup", GroupId="sg-own", IpPermissions=list(permissions), IpPermissionsEgress=[everything])


def entry(number, action, block, protocol="-1", ports=None, egress=False):
    span = {"PortRange": {"From": ports[0], "To": ports[1]}} if ports else {}
    return dict(RuleNumber=number, RuleAction=action, CidrBlock=block, Protocol=protocol, Egress=egress, **span)


def acl(*entries):
    return ec2("NetworkAcl", NetworkAclId="acl-1", Entries=[*entries, entry(32767, "deny", WORLD)])


@pytest.mark.parametrize(
    ("rule", "is_open"),
    [
        (("tcp", 22, 22, WORLD), True),
        (("tcp", 0, 1024, WORLD), True),
        (("-1", None, None, WORLD), True),
        (("-1", 80, 80, WORLD), True),
        (("6", 20, 22, "::/0"), True),
        (("tcp", 22, 22, "0.0.0.0/1", "128.0.0.0/1"), True),
        (("tcp", 23, 65535, WORLD), False),
        (("tcp", 22, 22, "10.0.0.0/8", "2001:db8::/32"), False),
        (("icmp", -1, -1, WORLD), False),
        (("icmp", 8, 30, WORLD), False),
        (("50", None, None, WORLD), False),
    ],
)
def test_whether_a_port_is_open_to_the_world(rule, is_open):
    row = group(permission(*rule))
    assert [one.is_public(22) for one in (row, row["IpPermissions"], row["IpPermissions"][0])] == [is_open] * 3


def test_a_protocol_several_ports_or_any_traffic_can_be_asked_about():
    dns, ping = group(permission("udp", 53, 53, WORLD)), group(permission("icmp", 8, -1, WORLD))
    assert (dns.is_public([22, 53]), dns.is_public("53"), dns.is_public(53, protocol="tcp")) == (True, True, False)
    assert (ping.is_public(), ping.is_public(protocol="icmp"), ping.is_public(protocol="tcp")) == (True, True, False)


def test_a_rule_that_lets_traffic_out_lets_none_in():
    rule = ec2("SecurityGroupRule", IsEgress=True, IpProtocol="-1", FromPort=-1, ToPort=-1, CidrIpv4=WORLD)
    for row in (rule, group(), acl(entry(1, "allow", WORLD, egress=True))):
        assert (row.is_public(), row.allows(22), row.is_public(22, egress=True)) == (False, False, True)


def test_a_peer_may_be_a_group_but_is_not_the_rules_own():
    rule = ec2("SecurityGroupRule", GroupId="sg-own", IpProtocol="-1", ReferencedGroupInfo={"GroupId": "sg-peer"})
    for row in (rule, group(permission("tcp", 5, 9) | {"UserIdGroupPairs": [{"GroupId": "sg-peer"}]})):
        assert [row.allows(7, peer) for peer in (None, "sg-peer", "sg-own", WORLD)] == [True, True, False, False]


def test_an_acls_first_matching_entry_decides():
    row = acl(entry(100, "allow", WORLD), entry(90, "deny", WORLD, "6", (22, 22)), entry(80, "deny", "8.8.8.8/32"))
    assert (row.is_public(22, protocol="tcp"), row.is_public(22), row.is_public(23)) == (False, True, True)
    assert (row.allows(23, "8.8.8.8"), row.allows(23, "8.8.8.0/24"), row.allows(23, "8.8.9.0/24")) == (0, 0, 1)


def test_random_rules_agree_with_trying_every_packet():
    dice = random.Random(7)

    def block():
        return ipaddress.ip_network(f"10.0.0.{dice.randrange(16)}/{dice.randint(28, 32)}", strict=False)

    def passes(rules, protocol, port, address):
        fitting = (
            action
            for action, network, kind, (low, high) in rules
            if address in network and (kind == "-1" or (kind == protocol and low <= port <= high))
        )
        return next(fitting, "deny") == "allow"

    verdicts = []
    for _ in range(400):
        rules = [
            (action, block(), dice.choice(["-1", "1", "6", "17"]), sorted(dice.choices(range(6), k=2)))
            for action in dice.choices(["allow", "allow", "deny"], k=dice.randint(0, 6))
        ]
        entries = [entry(number, action, str(net), *rest) for number, (action, net, *rest) in enumerate(rules)]
        allowing = [rule for rule in rules if rule[0] == "allow"]
        permissions = [permission(kind, *ports, str(net)) for _, net, kind, ports in allowing]
        port, asked = dice.randrange(6), block()
        for row, own in [(acl(*dice.sample(entries, len(entries))), rules), (group(*permissions), allowing)]:
            verdicts.append(any(all(passes(own, kind, port, one) for one in asked) for kind in ("6", "17")))
            assert row.allows(port, str(asked)) == verdicts[-1], (own, port, asked)
    assert 100 < sum(verdicts) < 700


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: group().is_public("ssh"), "'ssh' is no port"),
        (lambda: group().is_public(22, protocol="ssh"), "'ssh' is no protocol"),
        (lambda: group().allows(22, "office"), "'office' does not appear to be"),
        (lambda: bool(group().is_public), r"Call it: is_public\(\)"),
        (lambda: ec2("Instance", InstanceId="i-1").is_public(), "no firewall rules and no policy"),
    ],
)
def test_a_question_that_has_no_answer_raises(ask, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ask()
