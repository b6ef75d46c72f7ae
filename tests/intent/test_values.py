"""The values that a request gives, and whether two requests differ in nothing else."""

from datetime import date

import pytest

from auto_tool_agent.intent.gist import paired
from auto_tool_agent.intent.values import pieces_of, values_in


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (
            "items in costs.csv over $1,200.50, or below -3?",
            [("path", "costs.csv"), ("number", 1200.5), ("number", -3)],
        ),
        ("since 2025-03-01, before 2nd April 2025", [("date", date(2025, 3, 1)), ("date", date(2025, 4, 2))]),
        ("on 03/04/2025 or 2025-13-01", [("name", "03/04/2025"), ("name", "2025-13-01")]),
        ("who's in 'New York', and isn't \"on leave\"?", [("name", "New York"), ("name", "on leave")]),
        ("t3.micro in vpc-0a1b under prod/.", [("name", "t3.micro"), ("name", "vpc-0a1b"), ("name", "prod/")]),
        ("account 012345678901, 5k, 10-20", [("name", "012345678901"), ("name", "5k"), ("name", "10-20")]),
        ("read https://a.example/x?n=5, and logs/*.log", [("url", "https://a.example/x?n=5"), ("path", "logs/*.log")]),
    ],
)
def test_each_value_has_its_kind_and_its_place(request_, expected):
    found = values_in(request_)

    assert [(one.kind, one.value) for one in found] == expected
    assert [request_[one.start : one.end].strip("'\"") for one in found] == [one.text for one in found]


@pytest.mark.parametrize(
    ("earlier", "later", "changes"),
    [
        ("Which pets in a.csv weigh at least 2?", "list the pets that weigh at least 3, from b.csv", "2 3 a.csv b.csv"),
        ("total weight per owner in a.csv", "For each owner, add up the weights in a.csv.", ""),
        ("count the jobs by kind", "How many jobs are there of each kind?", ""),
        ("jobs with more than 5 workers", "Show me all jobs with over 9 workers", "5 9"),
        ("jobs with no Team tag", "jobs without a Stage tag", "Team Stage"),
    ],
)
def test_requests_that_ask_the_same_give_their_changed_values(earlier, later, changes):
    assert [one.text for pair in paired(earlier, later) for one in pair] == changes.split()


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("pets that weigh at least 2", "pets that weigh at most 2"),
        ("pets that weigh at least 2", "pets that weigh more than 2"),
        ("pets that weigh more than 2", "pets that weigh no more than 2"),
        ("pets with weight > 2", "pets with weight >= 2"),
        ("pets with a share over 2", "pets with a share over 2%"),
        ("total weight per owner", "average weight per owner"),
        ("which pets are cats", "how many pets are cats"),
        ("pets that are cats", "pets that are not cats"),
        ("pets that are cats", "pets that are cats and older than 3"),
        ("owners with a pet", "owners without a pet"),
        ("list the owners", "list the US owners"),
        ("count the tickets closed by team", "count the tickets closed per team"),
        ("the mean price of pets", "the mean list price of pets"),
        ("total per fund", "total return per fund"),
        ("jobs with tags", "jobs with all tags"),
        ("list the failed jobs", "are there failed jobs"),
        ("x " * 3000, "y " * 3000),
    ],
    ids=lambda text: text[:40],
)
def test_a_near_miss_is_another_question(earlier, later):
    assert paired(earlier, later) is None


def test_a_plural_is_a_change_in_a_ranking_and_in_a_value():
    [tag] = [piece for piece in pieces_of("jobs with an Owner tag") if piece.text == "Owner"]

    assert paired("the largest file", "the largest files")
    assert paired("jobs with an Owner tag", "jobs with an Owners tag", exact=[tag])
