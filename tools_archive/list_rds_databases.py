from typing import Any

from auto_tool_agent.tools import read_aws, tool


@tool
def list_rds_databases() -> list[dict[str, Any]]:
    """List the RDS database instances and clusters, with their engine, version, class, status and endpoint."""
    clusters = [
        _row(one, "Cluster", one["DBClusterInstanceClass"], one["Status"], one["Endpoint"])
        for one in read_aws("rds", "describe_db_clusters")
    ]
    instances = [
        _row(one, "Instance", one["DBInstanceClass"], one["DBInstanceStatus"], one["Endpoint"]["Address"])
        for one in read_aws("rds", "describe_db_instances")
    ]
    return clusters + instances


def _row(database: dict[str, Any], kind: str, size: str | None, status: str, endpoint: str | None) -> dict[str, Any]:
    return {
        "identifier": database[f"DB{kind}Identifier"],
        "kind": kind.lower(),
        "cluster": database["DBClusterIdentifier"],
        "engine": database["Engine"],
        "version": database["EngineVersion"],
        "class": size,
        "status": status,
        "endpoint": endpoint,
        "region": database["Region"],
        "account": database["Account"],
    }
