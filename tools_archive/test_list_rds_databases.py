import boto3

from sandbox.list_rds_databases import list_rds_databases


def test_lists_clusters_and_instances_with_the_same_columns():
    rds = boto3.client("rds")
    login = {"MasterUsername": "admin", "MasterUserPassword": "not-a-secret"}
    rds.create_db_cluster(DBClusterIdentifier="orders", Engine="aurora-postgresql", **login)
    rds.create_db_instance(DBInstanceIdentifier="wiki", Engine="mysql", DBInstanceClass="db.t3.micro", **login)

    cluster, instance = list_rds_databases()

    assert (cluster["identifier"], cluster["kind"], cluster["region"]) == ("orders", "cluster", "us-east-1")
    assert (instance["identifier"], instance["kind"], instance["class"]) == ("wiki", "instance", "db.t3.micro")
    assert cluster["endpoint"].startswith("orders.")
    assert instance["endpoint"].startswith("wiki.")
