from collections import defaultdict
from typing import Any

from auto_tool_agent.tools import SCOPES, tool


@tool
def list_vpc_subnets() -> list[dict[str, Any]]:
    """List the VPCs with their subnets, CIDR blocks, zones and free IP addresses.

    A row is one subnet. A VPC with none has one row whose subnet columns are empty.
    """
    rows = {}  # by id, since two profiles may reach one account
    for session in SCOPES:
        ec2 = session.client("ec2")
        subnets = defaultdict(list)
        for subnet in ec2.get_paginator("describe_subnets").paginate().search("Subnets[]"):
            subnets[subnet["VpcId"]].append(subnet)
        for vpc in ec2.get_paginator("describe_vpcs").paginate().search("Vpcs[]"):
            for subnet in sorted(subnets[vpc["VpcId"]], key=lambda one: one.get("CidrBlock", "")) or [{}]:
                rows[vpc["VpcId"], subnet.get("SubnetId")] = _row(vpc, subnet, session.region_name)
    return list(rows.values())


def _row(vpc: dict[str, Any], subnet: dict[str, Any], region: str) -> dict[str, Any]:
    return {
        "vpc_id": vpc["VpcId"],
        "vpc_name": _name_of(vpc),
        "vpc_cidr": vpc["CidrBlock"],
        "subnet_id": subnet.get("SubnetId"),
        "subnet_name": _name_of(subnet),
        "subnet_cidr": subnet.get("CidrBlock"),
        "free_addresses": subnet.get("AvailableIpAddressCount"),
        "zone": subnet.get("AvailabilityZone"),
        "region": region,
        "account": vpc["OwnerId"],
    }


def _name_of(resource: dict[str, Any]) -> str | None:
    return next((tag["Value"] for tag in resource.get("Tags", []) if tag["Key"] == "Name"), None)
