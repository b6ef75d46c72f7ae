import pytest

from auto_tool_agent.intent.regions import hints_at_regions, regions_named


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
        ("List the SQS queues in each region", ("all",)),
        ("how many volumes per region?", ("all",)),
        ("which regions have a NAT gateway?", ("all",)),
    ],
)
def test_the_regions_of_a_request(request_, regions):
    assert regions_named(request_) == regions


@pytest.mark.parametrize(
    ("request_", "is_doubtful"),
    [
        ("queues in our other regions", True),
        ("queues in all 17 regions", True),
        ("volumes in Europe", True),
        ("volumes in Frankfurt", True),
        ("volumes in us-east-1 and Tokyo", True),
        ("las colas de cada región", True),
        ("volumes in the N. Virginia region", False),
        ("volumes in the us-east-1 region", False),
        ("volumes in this region", False),
        ("multi-region trails, with name and region", False),
        ("instances tagged site=london, and the bucket paris-logs", False),
    ],
)
def test_wordings_that_the_default_region_may_not_meet(request_, is_doubtful):
    assert hints_at_regions(request_, ["us-east-1"]) is is_doubtful
