from typing import Any

from auto_tool_agent.tools import SCOPES, tool


@tool
def list_rds_databases() -> list[dict[str, Any]]:
    """List the RDS database instances and clusters, with their engine, version, class, status and endpoint."""
    rows = {}  # by ARN, since two profiles may reach one account
    for session in SCOPES:
        rds = session.client("rds")
        for kind, operation in [("Cluster", "describe_db_clusters"), ("Instance", "describe_db_instances")]:
            for page in rds.get_paginator(operation).paginate():
                for database in page[f"DB{kind}s"]:
                    rows[database[f"DB{kind}Arn"]] = _row(database, kind, session.region_name)
    return list(rows.values())


def _row(database: dict[str, Any], kind: str, region: str) -> dict[str, Any]:
    endpoint = database.get("Endpoint")
    return {
        "identifier": database[f"DB{kind}Identifier"],
        "kind": kind.lower(),
        "cluster": database.get("DBClusterIdentifier"),
        "engine": database["Engine"],
        "version": database.get("EngineVersion"),
        "class": database.get("DBInstanceClass") or database.get("DBClusterInstanceClass"),
        "status": database.get("DBInstanceStatus") or database.get("Status"),
        "endpoint": endpoint.get("Address") if isinstance(endpoint, dict) else endpoint,
        "region": region,
        "account": database[f"DB{kind}Arn"].split(":")[4],
    }
