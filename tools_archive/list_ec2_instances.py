from typing import Any

from auto_tool_agent.tools import read_aws, tool


@tool
def list_ec2_instances(state: str | None = None) -> list[dict[str, Any]]:
    """List the EC2 instances, with their id, type, state, IP addresses, zone and launch time.

    `state` keeps only those that are, for example, running or stopped.
    """
    filters = [{"Name": "instance-state-name", "Values": [state]}] if state else []
    return [_row(instance) for instance in read_aws("ec2", "describe_instances", Filters=filters)]


def _row(instance: dict[str, Any]) -> dict[str, Any]:
    return {
        "instance_id": instance["InstanceId"],
        "name": instance["Tags"].get("Name"),
        "type": instance["InstanceType"],
        "state": instance["State"]["Name"],
        "private_ip": instance.get("PrivateIpAddress"),
        "public_ip": instance.get("PublicIpAddress"),
        "launched": instance["LaunchTime"],
        "zone": instance["Placement"]["AvailabilityZone"],
        "region": instance["Region"],
        "account": instance["Account"],
    }
