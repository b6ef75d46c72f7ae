import pytest

from auto_tool_agent.intent.regions import regions_named


@pytest.mark.parametrize(
    ("request_", "regions"),
    [
        ("queues in eu-west-1 and US-EAST-2.", ("eu-west-1", "us-east-2")),
        ("instances in ap-southeast-2a", ("ap-southeast-2",)),
        ("the size of the bucket logs-eu-west-1, and of eu-west-1.csv", ()),
        ("volumes in all regions", ("all",)),
        ("buckets that are not in us-east-1", ("all",)),
        ("volumes that are not attached in us-east-1", ("us-east-1",)),
        ("buckets with their region", ()),
    ],
)
def test_the_regions_of_a_request(request_, regions):
    assert regions_named(request_) == regions
