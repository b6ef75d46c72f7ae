import boto3

from sandbox.list_vpc_subnets import list_vpc_subnets


def test_gives_a_row_for_each_subnet_and_keeps_a_vpc_with_none():
    ec2 = boto3.client("ec2")
    shop, bare = (ec2.create_vpc(CidrBlock=block)["Vpc"]["VpcId"] for block in ("10.0.0.0/16", "10.1.0.0/16"))
    ec2.create_tags(Resources=[shop], Tags=[{"Key": "Name", "Value": "shop"}])
    for block in ("10.0.1.0/24", "10.0.2.0/24"):
        ec2.create_subnet(VpcId=shop, CidrBlock=block)

    rows = [(row["vpc_name"], row["subnet_cidr"]) for row in list_vpc_subnets() if row["vpc_id"] in (shop, bare)]

    assert rows == [("shop", "10.0.1.0/24"), ("shop", "10.0.2.0/24"), (None, None)]
