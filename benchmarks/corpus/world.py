"""The small account and the few files that the corpus asks about. Its right answers follow from these lines."""

import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

TICKETS = """\
id,priority,status,team,env,hours,opened,escalated_to
T-101,high,open,payments,prod,5,2025-01-14,
T-102,low,done,search,dev,1,2025-01-20,
T-103,medium,open,payments,prod,3,2025-02-02,
T-104,high,done,mobile,prod,8,2025-02-11,
T-105,low,waiting,payments,dev,2,2025-03-01,
T-106,high,open,search,stage,13,2025-03-09,
T-107,medium,done,payments,prod,4,2025-03-31,
T-108,low,done,mobile,dev,1,2025-04-01,
T-109,medium,waiting,search,prod,6,2025-04-18,
T-110,low,open,payments,stage,7,2024-03-15,
"""
SALES = """\
day,region,product,units,price
2024-12-30,north,kettle,2,30.0
2025-01-05,south,toaster,1,45.5
2025-01-19,north,toaster,4,45.5
2025-02-07,east,kettle,10,28.0
2025-02-21,south,blender,3,80.0
2025-03-03,north,blender,1,80.0
2025-03-28,east,toaster,2,44.0
2025-03-30,south,kettle,9,30.0
"""
COSTS = "Service,January,February\nService total,191,240\nEC2,120,150\nS3,20,15\nRDS,50,70\n"
KOSTEN = """\
Abteilung;Art;Betrag
Vertrieb;Reise;1.200,50
Technik;Miete;800,00
Vertrieb;Miete;99,50
Technik;Reise;10,25
"""
LOG = """\
2025-03-01T10:00:01 INFO GET /home 200 12ms
2025-03-01T10:00:02 ERROR POST /pay 500 950ms
2025-03-01T10:00:05 INFO GET /home 200 18ms
2025-03-01T10:01:00 WARN GET /cart 404 7ms
2025-03-01T10:02:10 ERROR POST /pay 503 1200ms
2025-03-01T10:03:00 INFO GET /ERROR-codes 200 30ms
2025-03-01T10:04:00 INFO GET /home 200 500ms
"""
CUSTOMERS = [
    {"id": 1, "name": "Aiko", "plan": "pro", "address": {"country": "JP"}, "cancelled": None},
    {"id": 2, "name": "Bruno", "plan": "free", "address": {"country": "DE"}, "cancelled": None},
    {"id": 3, "name": "Chloe", "plan": "pro", "address": {"country": "FR"}, "cancelled": None},
    {"id": 4, "name": "Dirk", "plan": "free", "address": {"country": "DE"}, "cancelled": None},
]
ORDERS = [(1, 1, 40, "paid"), (2, 1, 60, "paid"), (3, 2, 25, "refunded"), (4, 3, 90, "paid"), (5, 2, 15, "paid")]
DAYS_LEFT = {"old.test": -5, "shop.test": 10, "api.test": 25, "blog.test": 200}


def make_files(folder):
    orders = (dict(zip(["order", "customer", "amount", "state"], row, strict=True)) for row in ORDERS)
    certificates = (f"{host},{date.today() + timedelta(days)}\n" for host, days in DAYS_LEFT.items())
    texts = {
        "tickets.csv": TICKETS,
        "sales.csv": SALES,
        "costs.csv": COSTS,
        "kosten.csv": KOSTEN,
        "app.log": LOG,
        "customers.json": json.dumps(CUSTOMERS),
        "orders.jsonl": "".join(f"{json.dumps(order)}\n" for order in orders),
        "certificates.csv": "host,expires\n" + "".join(certificates),
        "readings.csv": "sensor,value\n" + "".join(f"s{number:03},{number}\n" for number in range(1, 301)),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    with closing(sqlite3.connect(folder / "stock.db")) as database, database:
        database.execute("CREATE TABLE items (name TEXT, kind TEXT, count INTEGER, minimum INTEGER)")
        items = [("bolt", "part", 4, 10), ("nut", "part", 50, 10), ("saw", "tool", 2, 2), ("drill", "tool", 0, 1)]
        database.executemany("INSERT INTO items VALUES (?, ?, ?, ?)", items)


def make_account(client):
    _make_ec2(client("ec2"))
    _make_s3(client("s3"))
    _make_iam(client("iam"))
    for name, seconds in [("orders", 300), ("emails", 60), ("thumbnails", 90)]:
        client("sqs").create_queue(QueueName=name, Attributes={"VisibilityTimeout": str(seconds)})
    for name in ["customers", "sessions", "carts"]:
        client("dynamodb").create_table(
            TableName=name,
            KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
    recovery = {"PointInTimeRecoveryEnabled": True}
    client("dynamodb").update_continuous_backups(TableName="customers", PointInTimeRecoverySpecification=recovery)
    for name, days in [("/app/api", 30), ("/app/audit", 365), ("/app/worker", None)]:
        client("logs").create_log_group(logGroupName=name)
        if days:
            client("logs").put_retention_policy(logGroupName=name, retentionInDays=days)
    for name, kind in [("/app/password", "SecureString"), ("/app/url", "String"), ("/app/token", "SecureString")]:
        client("ssm").put_parameter(Name=name, Value="x", Type=kind)
    for name, engine, days in [("prod-orders", "postgres", 30), ("dev-carts", "mysql", 1), ("reports", "postgres", 7)]:
        client("rds").create_db_instance(
            DBInstanceIdentifier=name,
            Engine=engine,
            DBInstanceClass="db.t3.micro",
            AllocatedStorage=20,
            BackupRetentionPeriod=days,
            MultiAZ=name == "prod-orders",
            MasterUsername="admin",
            MasterUserPassword="not-a-secret",
        )


def _make_ec2(ec2):
    def tagged(kind, **tags):
        return [{"ResourceType": kind, "Tags": [{"Key": key, "Value": value} for key, value in tags.items() if value]}]

    for name, size, env, team in [
        ("web-1", "t3.micro", "prod", "shop"),
        ("web-2", "t3.micro", "prod", "shop"),
        ("db-1", "r5.large", "prod", None),
        ("batch-1", "m5.large", "dev", "data"),
    ]:
        tags = tagged("instance", Name=name, Env=env, Team=team)
        made = ec2.run_instances(ImageId="ami-1234", InstanceType=size, MinCount=1, MaxCount=1, TagSpecifications=tags)
    ec2.stop_instances(InstanceIds=[made["Instances"][0]["InstanceId"]])
    for name, size in [("scratch", 100), ("archive", 500)]:
        ec2.create_volume(AvailabilityZone="us-east-1a", Size=size, TagSpecifications=tagged("volume", Name=name))
    for name, first, last, addresses in [
        ("bastion", 22, 22, "0.0.0.0/0"),
        ("legacy", 0, 1024, "0.0.0.0/0"),
        ("website", 443, 443, "0.0.0.0/0"),
        ("internal", 22, 22, "10.0.0.0/8"),
    ]:
        group = ec2.create_security_group(GroupName=name, Description=name)["GroupId"]
        rule = {"IpProtocol": "tcp", "FromPort": first, "ToPort": last, "IpRanges": [{"CidrIp": addresses}]}
        ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[rule])


def _make_s3(s3):
    objects = {
        "acme-logs": {"logs/a": 100, "logs/b": 200, "tmp/c": 50},
        "acme-assets": {"logo": 1000},
        "acme-vault": {},
    }
    for bucket, sizes in objects.items():
        s3.create_bucket(Bucket=bucket)
        for key, size in sizes.items():
            s3.put_object(Bucket=bucket, Key=key, Body=b"x" * size)
    for bucket, status in [("acme-vault", "Enabled"), ("acme-logs", "Suspended")]:
        s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": status})
    blocks = ["BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets"]
    s3.put_public_access_block(Bucket="acme-vault", PublicAccessBlockConfiguration=dict.fromkeys(blocks, True))


def _make_iam(iam):
    for name in ["ada", "bob", "cyd"]:
        iam.create_user(UserName=name)
    for name in ["ada", "bob"]:
        iam.create_access_key(UserName=name)
    iam.enable_mfa_device(
        UserName="ada", SerialNumber="123456789", AuthenticationCode1="123456", AuthenticationCode2="654321"
    )
    for name, action in [("operators", "*"), ("allow-all-reads", "s3:Get*"), ("mailer", ["ses:SendEmail"])]:
        document = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": action, "Resource": "*"}]}
        iam.create_policy(PolicyName=name, PolicyDocument=json.dumps(document))
