import boto3

from sandbox.list_ec2_instances import list_ec2_instances


def test_lists_the_instances_of_every_region_once(monkeypatch):
    east, west = (boto3.Session(region_name=region) for region in ("us-east-1", "eu-west-1"))
    monkeypatch.setattr("sandbox.list_ec2_instances.SCOPES", [east, west, east])
    one = {"ImageId": "ami-12345678", "MinCount": 1, "MaxCount": 1}
    tags = [{"ResourceType": "instance", "Tags": [{"Key": "Name", "Value": "web"}]}]
    east.client("ec2").run_instances(**one, TagSpecifications=tags)
    idle = west.client("ec2").run_instances(**one)["Instances"][0]["InstanceId"]
    west.client("ec2").stop_instances(InstanceIds=[idle])

    rows = [(row["name"], row["state"], row["region"]) for row in list_ec2_instances()]

    assert rows == [("web", "running", "us-east-1"), (None, "stopped", "eu-west-1")]
    assert [row["instance_id"] for row in list_ec2_instances("stopped")] == [idle]
