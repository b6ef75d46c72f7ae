import boto3

from sandbox.queue_names import queue_names


def test_lists_a_queue():
    boto3.client("sqs").create_queue(QueueName="a")
    assert queue_names() == ["a"]
