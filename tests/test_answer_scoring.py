"""The benchmark's scorer forgives an answer's shape, and nothing about its content."""

import runpy
from pathlib import Path

import pytest

is_right = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/answers/scoring.py"))["is_right"]

TOTALS = [("web", 2), ("api", 3.5)]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ([{"n": 3.5, "who": "api", "extra": None}, {"n": 2, "who": "web", "extra": [1]}], TOTALS),
        ([["web", "2"], ["api", 3.51]], TOTALS),
        ({"api": 3.5, "web": 2}, TOTALS),
        ({"api": {"total": 3.5}, "web": {"total": 2}}, TOTALS),
        ({"count": 2, "names": ["api", "web"]}, ["web", "api"]),
        ({"east": ["web", "api"], "west": ["web"]}, [("web", "east"), ("api", "east"), ("web", "west")]),
        (["arn:aws:sns:us-east-1:123456789012:web", "https://example.com/1/api"], ["web", "api"]),
        ([{"name": "web", "calls": "api"}, {"name": "web"}], ["web", "api"]),
        (7, 7),
        ({"total": 7.004, "unit": "EUR"}, 7),
        ([{"count": 7}], 7),
    ],
)
def test_accepts_the_right_values_in_any_shape(answer, expected):
    assert is_right(answer, expected)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"web": 2}, TOTALS),
        ({"web": 2, "api": 3.5, "batch": 1}, TOTALS),
        ({"web": 3.5, "api": 2}, TOTALS),
        ({"web": 2, "api": 3.52}, TOTALS),
        (["web", "api"], TOTALS),
        (["web", "web"], ["web", "api"]),
        (["web", "api", "api"], ["web", "api"]),
        ({"names": ["web", "api"]}, ["web"]),
        ({"web": True, "api": True, "batch": False}, ["web", "api"]),
        (["arn:aws:sns:us-east-1:123456789012:old-web"], ["web"]),
        (["old/web"], ["web"]),
        ([{"n": 2}], [(2, 2)]),
        ([6, 7], 7),
        (True, 1),
        ([], 0),
        (None, 0),
    ],
)
def test_rejects_missing_extra_and_mismatched_rows(answer, expected):
    assert not is_right(answer, expected)
