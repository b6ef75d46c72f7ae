"""The data behind the embedded model's logged cells. Each function makes it, and returns a request and its answer.

They have the form of those in ../answers, whose questions the corpus also uses. The cells are never edited, so the
files have the names and the columns that they read. The data is chosen so that a flawed cell gives a wrong answer.
"""

import io
import json
import zipfile

from invent import write_table

BLOCKS = ["BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets"]
ZONE = "us-east-1a"


def unrecoverable_tables(_rng, client):
    dynamodb = client("dynamodb")
    for name, is_recoverable in [("baskets", False), ("invoices", True), ("visits", False)]:
        dynamodb.create_table(
            TableName=name,
            KeySchema=[{"AttributeName": "key", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "key", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
        recovery = {"PointInTimeRecoveryEnabled": is_recoverable}
        dynamodb.update_continuous_backups(TableName=name, PointInTimeRecoverySpecification=recovery)
    return "Name the DynamoDB tables where point-in-time recovery is off", ["baskets", "visits"]


def volumes_at_rest(_rng, client):
    ec2 = client("ec2")
    made = ec2.run_instances(ImageId="ami-1234", MinCount=3, MaxCount=3, Placement={"AvailabilityZone": ZONE})
    resting = made["Instances"][1]
    second, _loose = (ec2.create_volume(AvailabilityZone=ZONE, Size=size)["VolumeId"] for size in (40, 80))
    ec2.attach_volume(InstanceId=resting["InstanceId"], VolumeId=second, Device="/dev/sdh")
    ec2.stop_instances(InstanceIds=[resting["InstanceId"]])
    root = resting["BlockDeviceMappings"][0]["Ebs"]["VolumeId"]
    return "Which EBS volumes are attached to a stopped instance? Give their ids.", [root, second]


def unused_groups(_rng, client):
    ec2 = client("ec2")
    front, back, *_ = (
        ec2.create_security_group(GroupName=name, Description=name)["GroupId"]
        for name in ["front", "back", "trial", "retired"]
    )
    ec2.create_network_interface(SubnetId=ec2.describe_subnets()["Subnets"][0]["SubnetId"], Groups=[front, back])
    request = "Apart from those named default, which security groups are on no network interface? Give their names."
    return request, ["trial", "retired"]


def open_groups(_rng, client):
    ec2 = client("ec2")
    for name, port, addresses in [("jump", 22, "0.0.0.0/0"), ("shop", 443, "0.0.0.0/0"), ("office", 22, "10.1.0.0/16")]:
        group = ec2.create_security_group(GroupName=name, Description=name)["GroupId"]
        ec2.authorize_security_group_ingress(
            GroupId=group, IpProtocol="tcp", FromPort=port, ToPort=port, CidrIp=addresses
        )
    return "Which EC2 security groups let anyone in over ssh? Give their names.", ["jump"]


def plain_balancers(_rng, client):
    elb, subnets = client("elbv2"), client("ec2").describe_subnets()["Subnets"][:2]
    upgrade = {"Type": "redirect", "RedirectConfig": {"Protocol": "HTTPS", "Port": "443", "StatusCode": "HTTP_302"}}
    serve = {"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "200", "ContentType": "text/plain"}}
    for name, actions in {"intranet": [serve], "portal": [upgrade], "legacy": [upgrade, serve], "spare": []}.items():
        made = elb.create_load_balancer(Name=name, Subnets=[subnet["SubnetId"] for subnet in subnets])
        arn = made["LoadBalancers"][0]["LoadBalancerArn"]
        for port, action in enumerate(actions, 8000):
            elb.create_listener(LoadBalancerArn=arn, Protocol="HTTP", Port=port, DefaultActions=[action])
    request = "Which application load balancers have an HTTP listener with no redirect to HTTPS? Give their names."
    return request, ["intranet", "legacy"]


def unblocked_buckets(_rng, client):
    s3 = client("s3")
    for name, off in [("sealed", []), ("ajar", BLOCKS[3:]), ("locked", []), ("wide", BLOCKS)]:
        s3.create_bucket(Bucket=name)
        settings = {block: block not in off for block in BLOCKS}
        s3.put_public_access_block(Bucket=name, PublicAccessBlockConfiguration=settings)
    s3.create_bucket(Bucket="unset")
    return "Which S3 buckets leave any of the four block public access settings off?", ["ajar", "wide", "unset"]


def objects_by_bucket(_rng, client):
    s3, counts = client("s3"), {"photos": 5, "drafts": 0, "exports": 2}
    for bucket, count in counts.items():
        s3.create_bucket(Bucket=bucket)
        for number in range(count):
            s3.put_object(Bucket=bucket, Key=str(number), Body=b"")
    return "How many objects does each S3 bucket hold?", list(counts.items())


def unversioned_trails(_rng, client):
    s3 = client("s3")
    for name, status in [("billing", "Enabled"), ("network", "Suspended"), ("sign-ins", None)]:
        s3.create_bucket(Bucket=(bucket := f"{name}-records"))
        if status:
            s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": status})
        client("cloudtrail").create_trail(Name=name, S3BucketName=bucket)
    return "Name the CloudTrail trails whose bucket does not have versioning enabled", ["network", "sign-ins"]


def short_lived_logs(_rng, client):
    days = {"resize": 5, "notify": 30, "archive": None, "sign-up": 14}
    _make_functions(client, dict.fromkeys(days, "PassThrough"))
    logs = client("logs")
    for name, kept in (days | {"deleted": 1}).items():
        logs.create_log_group(logGroupName=(group := f"/aws/lambda/{name}"))
        if kept:
            logs.put_retention_policy(logGroupName=group, retentionInDays=kept)
    return "Of the Lambda functions that exist, which keep their CloudWatch logs under 30 days?", ["resize", "sign-up"]


def untraced_functions(_rng, client):
    _make_functions(client, {"resize": "PassThrough", "notify": "Active", "archive": "PassThrough"})
    return "Name the Lambda functions whose X-Ray tracing is not active", ["resize", "archive"]


def number_of_sales(rng, folder):
    rows = [(rng.choice(["coast", "hills"]), rng.randint(200, 900) / 4) for _ in range(37)]
    write_table(folder / "sales.csv", ["region", "amount"], rows)
    return "How many sales does sales.csv hold?", len(rows)


def best_stories(rng, folder):
    stories = [{"title": f"Story {number}", "score": score} for number, score in enumerate(rng.sample(range(500), 12))]
    (folder / "stories.json").write_text(json.dumps(stories))
    best = sorted(stories, key=lambda story: -story["score"])[:5]
    return "Get the 5 stories with the highest score from http://127.0.0.1:80/stories.json", [s["title"] for s in best]


def copies(_rng, folder):
    texts = {"original.txt": "one\ntwo\n", "backup/a.txt": "one\nsix\n", "backup/2024/b.txt": "one\ntwo\n"}
    for name, text in (texts | {"backup/2024/may/c.txt": "one\ntwo\n", "backup/d.txt": "two\none\n"}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return "Name the copies of original.txt, at any depth under backup", ["b.txt", "c.txt"]


def _make_functions(client, tracing):
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}
    document = json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    role = client("iam").create_role(RoleName="functions", AssumeRolePolicyDocument=document)["Role"]["Arn"]
    with zipfile.ZipFile(package := io.BytesIO(), "w") as files:
        files.writestr("main.py", "")
    for name, mode in tracing.items():
        client("lambda").create_function(
            FunctionName=name,
            Role=role,
            Runtime="python3.13",
            Handler="main.run",
            Code={"ZipFile": package.getvalue()},
            TracingConfig={"Mode": mode},
        )
