from collections import defaultdict
from typing import Any

from auto_tool_agent.tools import read_aws, tool


@tool
def list_vpc_subnets() -> list[dict[str, Any]]:
    """List the VPCs with their subnets, CIDR blocks, zones and free IP addresses.

    A row is one subnet. A VPC with none has one row whose subnet columns are empty.
    """
    subnets = defaultdict(list)  # by account too, since a shared VPC is listed in each that it is shared with
    for subnet in sorted(read_aws("ec2", "describe_subnets"), key=lambda one: one["CidrBlock"] or ""):
        subnets[subnet["Account"], subnet["VpcId"]].append(subnet)
    rows = {
        (vpc["VpcId"], subnet.get("SubnetId")): _row(vpc, subnet)
        for vpc in read_aws("ec2", "describe_vpcs")
        for subnet in subnets[vpc["Account"], vpc["VpcId"]] or [{}]
    }
    return list(rows.values())


def _row(vpc: dict[str, Any], subnet: dict[str, Any]) -> dict[str, Any]:
    return {
        "vpc_id": vpc["VpcId"],
        "vpc_name": vpc["Tags"].get("Name"),
        "vpc_cidr": vpc["CidrBlock"],
        "subnet_id": subnet.get("SubnetId"),
        "subnet_name": subnet.get("Tags", {}).get("Name"),
        "subnet_cidr": subnet.get("CidrBlock"),
        "free_addresses": subnet.get("AvailableIpAddressCount"),
        "zone": subnet.get("AvailabilityZone"),
        "region": vpc["Region"],
        "account": vpc["OwnerId"],
    }
