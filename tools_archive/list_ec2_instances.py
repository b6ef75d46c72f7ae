from typing import Any

from auto_tool_agent.tools import SCOPES, tool


@tool
def list_ec2_instances(state: str | None = None) -> list[dict[str, Any]]:
    """List the EC2 instances, with their id, type, state, IP addresses, zone and launch time.

    `state` keeps only those that are, for example, running or stopped.
    """
    filters = [{"Name": "instance-state-name", "Values": [state]}] if state else []
    rows = {  # by id, since two profiles may reach one account
        instance["InstanceId"]: _row(instance, session.region_name, reservation["OwnerId"])
        for session in SCOPES
        for page in session.client("ec2").get_paginator("describe_instances").paginate(Filters=filters)
        for reservation in page["Reservations"]
        for instance in reservation["Instances"]
    }
    return list(rows.values())


def _row(instance: dict[str, Any], region: str, account: str) -> dict[str, Any]:
    return {
        "instance_id": instance["InstanceId"],
        "name": next((tag["Value"] for tag in instance.get("Tags", []) if tag["Key"] == "Name"), None),
        "type": instance["InstanceType"],
        "state": instance["State"]["Name"],
        "private_ip": instance.get("PrivateIpAddress"),
        "public_ip": instance.get("PublicIpAddress"),
        "launched": instance["LaunchTime"],
        "zone": instance["Placement"]["AvailabilityZone"],
        "region": region,
        "account": account,
    }
