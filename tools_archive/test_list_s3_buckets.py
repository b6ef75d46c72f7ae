import boto3

from sandbox.list_s3_buckets import list_s3_buckets


def test_lists_each_bucket_once_with_its_own_region(monkeypatch):
    east, west = (boto3.Session(region_name=region) for region in ("us-east-1", "eu-west-1"))
    monkeypatch.setattr("sandbox.list_s3_buckets.SCOPES", [east, west])
    east.client("s3").create_bucket(Bucket="notes")
    west.client("s3").create_bucket(Bucket="photos", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})

    rows = list_s3_buckets()

    assert [(row["bucket"], row["region"]) for row in rows] == [("notes", "us-east-1"), ("photos", "eu-west-1")]
    assert rows[0]["account"] == "123456789012"
