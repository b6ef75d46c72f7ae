"""Twenty questions that people ask when they audit an AWS account, about services that about_aws.py leaves out.

The questions and their data are model-written. The subjects come from two public projects, and the comment in each
function names the example or the check:

  Steampipe  Turbot's github.com/turbot/steampipe-plugin-aws, an example in docs/tables/TABLE.md
  Prowler    github.com/prowler-cloud/prowler, a check in prowler/providers/aws/services

The set was asked once unseen. Wrong cells from that run are now in the checks' corpus, so a later score would flatter.

Each function makes resources with `client`, and returns a request and its answer. Two questions about the same kind of
resource each name a region of their own, so that neither sees the other's data.
"""

import json
from collections import Counter

from invent import names, some

ROLE = "arn:aws:iam::123456789012:role/service"


def cases(rng, *settings):
    """Pair each setting with a name, in an order that gives no clue."""
    count = len(settings)
    return dict(zip(names(rng, count, count), rng.sample(settings, count), strict=True))


def create_warehouse(redshift, name, node_type="ra3.xlplus", nodes=2):
    redshift.create_cluster(
        ClusterIdentifier=name,
        ClusterType="multi-node",
        NodeType=node_type,
        NumberOfNodes=nodes,
        MasterUsername="admin",
        MasterUserPassword="Made-up-1",
    )


def create_launch_configuration(autoscaling, name, **settings):
    autoscaling.create_launch_configuration(
        LaunchConfigurationName=name, ImageId="ami-12c6146b", InstanceType="t3.small", **settings
    )


def list_warehouses(rng, client):
    # Steampipe aws_redshift_cluster: "Basic info"
    node_types = ["ra3.xlplus", "ra3.4xlarge", "dc2.large"]
    rows = [(name, rng.choice(node_types), rng.randint(2, 12)) for name in names(rng, 6, 8)]
    for row in rows[:2]:
        create_warehouse(client("redshift", "us-east-1"), *row)
    for row in rows[2:]:
        create_warehouse(client("redshift", "us-west-2"), *row)
    return "List the Redshift clusters in us-west-2 with their identifier, node type and number of nodes.", rows[2:]


def list_rules(rng, client):
    # Steampipe aws_eventbridge_rule: "List of rules which are not in enable state"
    events = client("events")
    rules = cases(rng, *["DISABLED"] * 3, *["ENABLED"] * 4, "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS")
    for name, state in rules.items():
        events.put_rule(Name=name, State=state, EventPattern=json.dumps({"source": ["aws.health"]}))
    disabled = [name for name, state in rules.items() if state == "DISABLED"]
    return "which eventbridge rules on the default bus are disabled? just the names", disabled


def list_tables(rng, client):
    # Steampipe aws_glue_catalog_table: "Count the number of tables per catalog"
    glue = client("glue")
    counts = {name.replace("-", "_"): count for name, count in cases(rng, *rng.sample(range(4, 15), 3)).items()}
    for database, count in counts.items():
        glue.create_database(DatabaseInput={"Name": database})
        for name in names(rng, count, count):
            glue.create_table(DatabaseName=database, TableInput={"Name": name.replace("-", "_")})
    database = rng.choice(list(counts))
    return f"How many tables are there in the Glue database {database}?", counts[database]


def list_caches(rng, client):
    # Steampipe aws_elasticache_cluster: "List clusters provisioned with undesired ... node types"
    elasticache = client("elasticache", "us-east-1")
    node_types = Counter(
        {kind: rng.randint(1, 5) for kind in ["cache.t4g.small", "cache.m6g.large", "cache.r6g.large"]}
    )
    for name, node_type in cases(rng, *node_types.elements()).items():
        elasticache.create_cache_cluster(
            CacheClusterId=name, Engine="memcached", CacheNodeType=node_type, NumCacheNodes=rng.randint(2, 4)
        )
    return "How many ElastiCache clusters of each node type do we run in us-east-1?", list(node_types.items())


def list_api_keys(rng, client):
    # Steampipe aws_api_gateway_api_key: "List of API keys which are not enabled"
    apigateway, keys = client("apigateway"), names(rng, 7, 10)
    disabled = some(rng, keys)
    for name in keys:
        apigateway.create_api_key(name=name, enabled=name not in disabled)
    return "Give me the names of the API Gateway API keys that have been disabled.", disabled


def list_brokers(rng, client):
    # Steampipe aws_mq_broker: "Basic Info"
    rows = [(name, rng.choice(["mq.t3.micro", "mq.m5.large", "mq.m5.xlarge"])) for name in names(rng, 6, 8)]
    for number, (name, instance_type) in enumerate(rows):
        client("mq", "us-east-1" if number < 2 else "eu-central-1").create_broker(
            BrokerName=name,
            HostInstanceType=instance_type,
            EngineType="ACTIVEMQ",
            EngineVersion="5.18",
            DeploymentMode="SINGLE_INSTANCE",
            PubliclyAccessible=False,
            AutoMinorVersionUpgrade=True,
            Users=[{"Username": "admin", "Password": "made-up-password"}],
        )
    return "show the name and instance type of each Amazon MQ broker in eu-central-1", rows[2:]


def list_replicators(rng, client):
    # Steampipe aws_dms_replication_instance: "List publicly accessible replication instances"
    dms, instances = client("dms"), names(rng, 6, 9)
    public = some(rng, instances)
    for name in instances:
        dms.create_replication_instance(
            ReplicationInstanceIdentifier=name,
            ReplicationInstanceClass=rng.choice(["dms.t3.medium", "dms.r5.large"]),
            MultiAZ=rng.random() < 0.5,
            PubliclyAccessible=name in public,
        )
    return "Which DMS replication instances are publicly accessible? I need their identifiers.", public


def filter_viewers(rng, client):
    # Prowler cloudfront_distributions_https_enabled
    cloudfront, plain = client("cloudfront"), []
    sites = cases(  # what viewers may use, and what CloudFront uses to reach the origin
        rng,
        ("allow-all", "https-only"),
        ("allow-all", "https-only"),
        ("allow-all", "http-only"),
        ("redirect-to-https", "http-only"),
        ("redirect-to-https", "https-only"),
        ("https-only", "match-viewer"),
    )
    for name, (viewer, origin) in sites.items():
        connection = {"HTTPPort": 80, "HTTPSPort": 443, "OriginProtocolPolicy": origin}
        origins = [{"Id": name, "DomainName": f"{name}.example.com", "CustomOriginConfig": connection}]
        made = cloudfront.create_distribution(
            DistributionConfig={
                "CallerReference": name,
                "Comment": name,
                "Enabled": True,
                "Origins": {"Quantity": 1, "Items": origins},
                "DefaultCacheBehavior": {"TargetOriginId": name, "ViewerProtocolPolicy": viewer},
            }
        )
        if viewer == "allow-all":
            plain.append(made["Distribution"]["Id"])
    return "IDs of the CloudFront distributions that serve viewers over plain HTTP without redirecting to HTTPS", plain


def filter_zones(rng, client):
    # Steampipe aws_ec2_autoscaling_group: "Autoscaling groups with availability zone count less than 2"
    autoscaling, groups = client("autoscaling", "eu-west-1"), cases(rng, "a", "a", "c", "ab", "bc", "ac", "abc")
    create_launch_configuration(autoscaling, "standard")
    for name, zones in groups.items():
        autoscaling.create_auto_scaling_group(
            AutoScalingGroupName=name,
            LaunchConfigurationName="standard",
            MinSize=0,
            MaxSize=rng.randint(1, 6),
            AvailabilityZones=[f"eu-west-1{zone}" for zone in zones],
        )
    single = [name for name, zones in groups.items() if len(zones) < 2]
    return "Name the Auto Scaling groups in eu-west-1 that span fewer than two availability zones.", single


def filter_jobs(rng, client):
    # Steampipe aws_glue_job: "List jobs with logging disabled"
    glue, logging, metrics = client("glue"), "--enable-continuous-cloudwatch-log", "--enable-metrics"
    jobs = cases(
        rng,
        {logging: "true"},
        {logging: "true", metrics: "true"},
        {logging: "true", "--enable-spark-ui": "false"},
        {logging: "false"},
        {logging: "false", metrics: "true"},
        {metrics: "true"},
    )
    for name, arguments in jobs.items():
        glue.create_job(
            Name=name,
            Role=ROLE,
            GlueVersion="4.0",  # from 5.0 on, every job logs continuously
            Command={"Name": "glueetl", "ScriptLocation": f"s3://scripts/{name}.py"},
            DefaultArguments={"--job-language": "python", **arguments},
        )
    silent = [name for name, arguments in jobs.items() if arguments.get(logging) != "true"]
    return "which glue jobs don't have continuous cloudwatch logging turned on? give me the job names", silent


def filter_access(rng, client):
    # Prowler efs_access_point_enforce_user_identity
    efs, unenforced = client("efs", "us-east-2"), []
    system = efs.create_file_system(CreationToken="shared")["FileSystemId"]
    user = {"PosixUser": {"Uid": 1001, "Gid": 1001}}
    owner = {"OwnerUid": 1001, "OwnerGid": 1001, "Permissions": "750"}
    folder = {"RootDirectory": {"Path": "/data", "CreationInfo": owner}}
    for name, settings in cases(rng, user, user, user | folder, user | folder, folder, folder, {}).items():
        point = efs.create_access_point(ClientToken=name, FileSystemId=system, **settings)
        if "PosixUser" not in settings:
            unenforced.append(point["AccessPointId"])
    return "Which EFS access points in us-east-2 don't enforce a POSIX user? Give the access point IDs.", unenforced


def filter_backups(rng, client):
    # Prowler elasticache_redis_cluster_backup_enabled
    elasticache, groups = client("elasticache", "eu-west-1"), cases(rng, 0, 1, 5, 7, 7, 14, 35)
    for name, days in groups.items():
        elasticache.create_replication_group(
            ReplicationGroupId=name,
            ReplicationGroupDescription="Sessions",
            Engine="redis",
            CacheNodeType="cache.m6g.large",
            NumCacheClusters=2,
            SnapshotRetentionLimit=days,
        )
    request = (
        "IDs of the ElastiCache replication groups in eu-west-1 that keep automatic backups for less than 7 days, "
        "including those with backups off"
    )
    return request, [name for name, days in groups.items() if days < 7]


def filter_stacks(rng, client):
    # Steampipe aws_cloudformation_stack: "List of stacks where termination protection is not enabled"
    cloudformation = client("cloudformation")
    template = json.dumps({"Resources": {"Alerts": {"Type": "AWS::SNS::Topic"}}})
    stacks = cases(  # the tags, and whether the stack is protected
        rng,
        ({"Stage": "prod"}, False),
        ({"Owner": "platform", "Stage": "prod"}, False),
        ({"Stage": "prod"}, True),
        ({"Stage": "prod"}, True),
        ({"Stage": "preprod"}, False),
        ({"Stage": "dev", "CopyOf": "prod"}, False),
        ({}, False),
    )
    for name, (tags, protected) in stacks.items():
        cloudformation.create_stack(
            StackName=name,
            TemplateBody=template,
            Tags=[{"Key": key, "Value": value} for key, value in tags.items()],
            EnableTerminationProtection=protected,
        )
    exposed = [name for name, (tags, protected) in stacks.items() if tags.get("Stage") == "prod" and not protected]
    return (
        "Which CloudFormation stacks tagged Stage=prod have termination protection off? Stack names, please.",
        exposed,
    )


def audit_warehouses(rng, client):
    # Prowler redshift_cluster_audit_logging
    redshift, clusters = client("redshift", "eu-west-1"), cases(rng, "on", "on", "on", "stopped", "never", "never")
    for name, logging in clusters.items():
        create_warehouse(redshift, name)
        if logging != "never":
            redshift.enable_logging(ClusterIdentifier=name, BucketName="warehouse-logs")
        if logging == "stopped":
            redshift.disable_logging(ClusterIdentifier=name)
    unlogged = [name for name, logging in clusters.items() if logging != "on"]
    return "identifiers of the redshift clusters in eu-west-1 that don't have audit logging enabled", unlogged


def audit_addresses(rng, client):
    # Prowler autoscaling_group_launch_configuration_no_public_ip
    autoscaling = client("autoscaling", "us-west-2")
    public = {"launch-1": True, "launch-2": False, "launch-3": True, "launch-4": False, "launch-5": True}
    for name, has_address in public.items():
        create_launch_configuration(autoscaling, name, AssociatePublicIpAddress=has_address)
    groups = cases(rng, *(f"launch-{number}" for number in [1, 1, 2, 2, 3, 4, 4]))  # no group uses the fifth
    for name, configuration in groups.items():
        autoscaling.create_auto_scaling_group(
            AutoScalingGroupName=name,
            LaunchConfigurationName=configuration,
            MinSize=0,
            MaxSize=4,
            AvailabilityZones=["us-west-2a", "us-west-2b"],
        )
    request = (
        "Which Auto Scaling groups in us-west-2 use a launch configuration that gives instances a public IP? "
        "Give the group names."
    )
    return request, [name for name, configuration in groups.items() if public[configuration]]


def audit_passwords(rng, client):
    # Prowler cognito_user_pool_password_policy_minimum_length_14
    cognito, pools = client("cognito-idp"), cases(rng, 6, 8, 13, 14, 14, 16, 20)
    for name, length in pools.items():
        policy = {"MinimumLength": length, "RequireNumbers": True, "TemporaryPasswordValidityDays": 7}
        cognito.create_user_pool(PoolName=name, Policies={"PasswordPolicy": policy})
    weak = [name for name, length in pools.items() if length < 14]
    return "Names of the Cognito user pools that accept passwords shorter than 14 characters", weak


def audit_stages(rng, client):
    # Prowler apigateway_restapi_tracing_enabled
    apigateway = client("apigateway")
    apis = cases(
        rng,
        {"prod": True, "dev": False},
        {"prod": False, "test": False},
        {"prod": True, "beta": True},
        {"live": False},
        {},
    )
    for name, stages in apis.items():
        api = apigateway.create_rest_api(name=name)
        method = {"restApiId": api["id"], "resourceId": api["rootResourceId"], "httpMethod": "GET"}
        apigateway.put_method(**method, authorizationType="NONE")
        apigateway.put_integration(**method, type="MOCK")
        deployment = apigateway.create_deployment(restApiId=api["id"])["id"]
        for stage, traced in stages.items():
            apigateway.create_stage(
                restApiId=api["id"], deploymentId=deployment, stageName=stage, tracingEnabled=traced
            )
    untraced = [(name, stage) for name, stages in apis.items() for stage, traced in stages.items() if not traced]
    return "Which stages of our API Gateway REST APIs have X-Ray tracing off? Show API name and stage name.", untraced


def audit_notebooks(rng, client):
    # Prowler sagemaker_notebook_instance_root_access_disabled
    sagemaker, notebooks = client("sagemaker"), names(rng, 6, 9)
    rooted = some(rng, notebooks)
    for name in notebooks:
        sagemaker.create_notebook_instance(
            NotebookInstanceName=name,
            InstanceType="ml.t3.medium",
            RoleArn=ROLE,
            RootAccess="Enabled" if name in rooted else "Disabled",
        )
    return "which sagemaker notebook instances give their users root access? names only", rooted


def audit_transit(rng, client):
    # Steampipe aws_efs_file_system: "List file systems that do not enforce encryption in transit"
    efs, unenforced = client("efs", "eu-central-1"), []
    allow = {"Effect": "Allow", "Principal": {"AWS": "*"}, "Action": "elasticfilesystem:ClientMount"}
    deny = {"Effect": "Deny", "Principal": {"AWS": "*"}, "Action": "*"}
    deny_plain = deny | {"Condition": {"Bool": {"aws:SecureTransport": "false"}}}
    deny_outside = deny | {"Condition": {"Bool": {"elasticfilesystem:AccessedViaMountTarget": "false"}}}
    systems = cases(
        rng, [allow, deny_plain], [allow, deny_plain], [deny_plain, allow], [allow, deny_outside], [allow], []
    )
    for name, statements in systems.items():
        system = efs.create_file_system(
            CreationToken=name, Encrypted=rng.random() < 0.5, Tags=[{"Key": "Name", "Value": name}]
        )["FileSystemId"]
        if statements:
            policy = {"Version": "2012-10-17", "Statement": statements}
            efs.put_file_system_policy(FileSystemId=system, Policy=json.dumps(policy))
        if deny_plain not in statements:
            unenforced.append(system)
    return "IDs of the EFS file systems in eu-central-1 that have no policy denying non-TLS connections", unenforced


def audit_domains(rng, client):
    # Prowler opensearch_service_domains_node_to_node_encryption_enabled
    opensearch = client("opensearch")
    # Whether data is encrypted between nodes, and at rest.
    domains = cases(rng, (True, True), (True, True), (True, False), (False, True), (False, True), (False, False))
    for name, (between_nodes, at_rest) in domains.items():
        opensearch.create_domain(
            DomainName=name,
            EngineVersion="OpenSearch_2.13",
            NodeToNodeEncryptionOptions={"Enabled": between_nodes},
            EncryptionAtRestOptions={"Enabled": at_rest},
        )
    plain = [name for name, (between_nodes, _) in domains.items() if not between_nodes]
    return "Which OpenSearch domains don't encrypt traffic between their nodes? Give the domain names.", plain


LISTINGS = [list_warehouses, list_rules, list_tables, list_caches, list_api_keys, list_brokers, list_replicators]
FILTERS = [filter_viewers, filter_zones, filter_jobs, filter_access, filter_backups, filter_stacks]
EVERYDAY = LISTINGS + FILTERS
HARD = [audit_warehouses, audit_addresses, audit_passwords, audit_stages, audit_notebooks, audit_transit, audit_domains]
