"""Requests about AWS. Each function makes resources with `client`, and returns a request and its answer."""

import json

from invent import names, some


def sns_topics(rng, client):
    sns, topics = client("sns"), names(rng, 6, 10)
    for name in topics:
        sns.create_topic(Name=name)
    return "list our SNS topics", topics


def rds_single_az(rng, client):
    rds, databases = client("rds"), names(rng, 6, 8)
    single = some(rng, databases)
    for name in databases:
        rds.create_db_instance(
            DBInstanceIdentifier=name,
            DBInstanceClass=rng.choice(["db.t3.medium", "db.m5.large"]),
            Engine=rng.choice(["postgres", "mysql"]),
            AllocatedStorage=rng.choice([20, 100, 250]),
            MultiAZ=name not in single,
        )
    return "Which RDS instances aren't Multi-AZ?", single


def alarms_firing(rng, client):
    cloudwatch, alarms = client("cloudwatch"), names(rng, 8, 12)
    firing = some(rng, alarms)
    for name in alarms:
        cloudwatch.put_metric_alarm(
            AlarmName=name,
            Namespace="Shop",
            MetricName=rng.choice(["Latency", "Errors"]),
            Statistic="Average",
            Period=300,
            EvaluationPeriods=1,
            Threshold=rng.randint(5, 500),
            ComparisonOperator="GreaterThanThreshold",
        )
        state = "ALARM" if name in firing else rng.choice(["OK", "INSUFFICIENT_DATA"])
        cloudwatch.set_alarm_state(AlarmName=name, StateValue=state, StateReason="Evaluated")
    return "which cloudwatch alarms are firing right now? names please", firing


def secret_count(rng, client):
    manager, secrets = client("secretsmanager"), names(rng, 12, 18)
    live = some(rng, secrets)
    for name in secrets:
        stage = "prod" if name in live else rng.choice(["dev", "preprod"])
        manager.create_secret(Name=f"{stage}/{name}", SecretString="made up")
    return "How many secrets in Secrets Manager have a name starting with prod/?", len(live)


def vpc_subnets(rng, client):
    ec2 = client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.20.0.0/16")["Vpc"]["VpcId"]
    blocks = [f"10.20.{number}.0/24" for number in rng.sample(range(200), rng.randint(3, 6))]
    rows = [(ec2.create_subnet(VpcId=vpc, CidrBlock=block)["Subnet"]["SubnetId"], block) for block in blocks]
    return f"Show the subnet IDs and CIDR blocks in {vpc}", rows


def idle_addresses(rng, client):
    ec2 = client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.30.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.30.0.0/24")["Subnet"]["SubnetId"]
    addresses = [f"203.0.113.{number}" for number in rng.sample(range(1, 255), 7)]
    idle = some(rng, addresses)
    for address in addresses:
        allocation = ec2.allocate_address(Domain="vpc", Address=address)["AllocationId"]
        if address not in idle:
            interface = ec2.create_network_interface(SubnetId=subnet)["NetworkInterface"]["NetworkInterfaceId"]
            ec2.associate_address(AllocationId=allocation, NetworkInterfaceId=interface)
    return "Find Elastic IPs that aren't associated with anything. I need the public IPs.", idle


def kms_unrotated(rng, client):
    kms = client("kms")
    keys = [kms.create_key(Description=name)["KeyMetadata"]["KeyId"] for name in names(rng, 6, 9)]
    rotated = some(rng, keys)
    for key in rotated:
        kms.enable_key_rotation(KeyId=key)
    return "Give me the IDs of the KMS keys that have automatic rotation off", [k for k in keys if k not in rotated]


def kinesis_shards(rng, client):
    kinesis, shards = client("kinesis"), {name: rng.randint(2, 9) for name in names(rng, 4, 6)}
    for name, count in shards.items():
        kinesis.create_stream(StreamName=name, ShardCount=count)
    return "How many shards does each Kinesis stream have?", list(shards.items())


def ecr_two_regions(rng, client):
    rows = []
    for region in ["us-east-1", "eu-west-1"]:
        ecr, repositories = client("ecr", region), names(rng, 5, 7)
        unscanned = some(rng, repositories)
        for name in repositories:
            ecr.create_repository(repositoryName=name, imageScanningConfiguration={"scanOnPush": name not in unscanned})
        rows += [(name, region) for name in unscanned]
    return "Which ECR repos in us-east-1 and eu-west-1 don't have scan on push? Show name and region.", rows


def lambda_roles(rng, client):
    iam, roles = client("iam"), names(rng, 8, 11)
    trusting = some(rng, roles)
    for name in roles:
        services = rng.sample(["ec2.amazonaws.com", "ecs-tasks.amazonaws.com", "glue.amazonaws.com"], 2)
        if name in trusting:
            services[0] = "lambda.amazonaws.com"
        principal = {"Service": services if rng.random() < 0.4 else services[0]}
        statement = {"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole"}
        policy = {"Version": "2012-10-17", "Statement": [statement]}
        iam.create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps(policy))
    return "Which IAM roles have a trust policy that lets Lambda assume them?", trusting


EVERYDAY = [sns_topics, rds_single_az, alarms_firing, secret_count, vpc_subnets, idle_addresses]
HARD = [kms_unrotated, kinesis_shards, ecr_two_regions, lambda_roles]
