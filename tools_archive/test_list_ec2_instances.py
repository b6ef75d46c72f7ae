import boto3

from sandbox.list_ec2_instances import list_ec2_instances


def test_lists_the_instances_and_keeps_those_in_a_state():
    ec2 = boto3.client("ec2")
    one = {"ImageId": "ami-12345678", "MinCount": 1, "MaxCount": 1}
    tags = [{"ResourceType": "instance", "Tags": [{"Key": "Name", "Value": "web"}]}]
    ec2.run_instances(**one, TagSpecifications=tags)
    idle = ec2.run_instances(**one)["Instances"][0]["InstanceId"]
    ec2.stop_instances(InstanceIds=[idle])

    rows = [(row["name"], row["state"], row["region"]) for row in list_ec2_instances()]

    assert rows == [("web", "running", "us-east-1"), (None, "stopped", "us-east-1")]
    assert [row["instance_id"] for row in list_ec2_instances("stopped")] == [idle]
