import boto3
import pytest

from sandbox.s3_storage_classes import s3_storage_classes


def test_gives_a_row_for_each_class_over_all_pages(monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket="empty")
    s3.create_bucket(Bucket="notes")
    for key, kind in [("a", "STANDARD"), ("b", "GLACIER"), ("c", "STANDARD")]:
        s3.put_object(Bucket="notes", Key=key, Body=b"123", StorageClass=kind)

    rows = [(row["bucket"], row["storage_class"], row["objects"], row["bytes"]) for row in s3_storage_classes()]

    assert rows == [("empty", None, 0, 0), ("notes", "GLACIER", 1, 3), ("notes", "STANDARD", 2, 6)]


def test_an_unknown_bucket_is_an_error():
    with pytest.raises(LookupError, match="missing"):
        s3_storage_classes("missing")
