import boto3

from sandbox.s3_bucket_sizes import s3_bucket_sizes


def test_adds_up_all_classes_and_puts_the_largest_first():
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="empty")
    s3.create_bucket(Bucket="notes")
    s3.put_object(Bucket="notes", Key="new", Body=b"12")
    s3.put_object(Bucket="notes", Key="old", Body=b"345", StorageClass="GLACIER")

    rows = [(row["bucket"], row["objects"], row["bytes"]) for row in s3_bucket_sizes()]

    assert rows == [("notes", 2, 5), ("empty", 0, 0)]
    assert [row["bucket"] for row in s3_bucket_sizes("empty")] == ["empty"]
