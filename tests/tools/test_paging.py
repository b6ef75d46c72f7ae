"""Merging AWS's pages, and finding a web reply's next one."""

import copy

import botocore.session
import pytest

from auto_tool_agent.tools.aws import paging
from auto_tool_agent.tools.aws.layout import service_model
from auto_tool_agent.tools.next_page import next_page


@pytest.fixture(scope="module")
def paging_of():
    session = botocore.session.Session()
    session.set_credentials("a", "b")
    return lambda service, operation: paging.paging_of(service_model(service).operation_model(operation))


def merge(how, *pages):
    """The merged reply, and the tokens that were sent. The last page is given for ever."""
    tokens = []

    def fetch(token):
        tokens.append(token)
        return copy.deepcopy(pages[min(len(tokens), len(pages)) - 1])

    return paging.merged_pages(how, fetch), tokens


def test_a_merged_reply_looks_like_one_last_page(paging_of):
    first = {"Name": "b", "Contents": [1, 2], "KeyCount": 2, "IsTruncated": True, "NextContinuationToken": "t"}
    last = {"Contents": [3], "CommonPrefixes": [4], "KeyCount": 2, "IsTruncated": False, "ContinuationToken": "t"}

    whole, tokens = merge(paging_of("s3", "ListObjectsV2"), first, last)

    assert whole == {"Name": "b", "Contents": [1, 2, 3], "CommonPrefixes": [4], "KeyCount": 4, "IsTruncated": False}
    assert tokens == [{}, {"ContinuationToken": "t"}]


def test_nested_rows_and_tokens_that_are_a_rows_key(paging_of):
    first = {"DistributionList": {"Items": [1], "Quantity": 1, "IsTruncated": True, "NextMarker": "m"}}
    last = {"DistributionList": {"Items": [2], "Quantity": 1, "IsTruncated": False}}
    whole, _ = merge(paging_of("cloudfront", "ListDistributions"), first, last)
    assert whole == {"DistributionList": {"Items": [1, 2], "Quantity": 2, "IsTruncated": False}}

    pages = [{"Contents": [{"Key": key}], "IsTruncated": key == "a"} for key in "ab"]
    whole, tokens = merge(paging_of("s3", "ListObjects"), *pages)
    assert (len(whole["Contents"]), tokens[1]) == (2, {"Marker": "a"})


def test_rows_inside_a_structure_are_joined(paging_of):
    first = {"BudgetPerformanceHistory": {"BudgetName": "b", "Amounts": [1]}, "NextToken": "t"}
    last = {"BudgetPerformanceHistory": {"BudgetName": "b", "Amounts": [2]}}

    whole, _ = merge(paging_of("budgets", "DescribeBudgetPerformanceHistory"), first, last)

    assert whole == {"BudgetPerformanceHistory": {"BudgetName": "b", "Amounts": [1, 2]}}


def test_a_token_that_comes_again_ends_the_merge(paging_of):
    whole, tokens = merge(paging_of("logs", "DescribeLogGroups"), {"logGroups": [1], "nextToken": "same"})

    assert (whole, len(tokens)) == ({"logGroups": [1]}, 2)


@pytest.mark.parametrize(("size", "pages"), [(40_000, 3), (0, paging.MOST_PAGES)])
def test_at_the_cap_the_token_stays(paging_of, size, pages):
    endless = [{"logGroups": [0] * size, "nextToken": f"t{number + 1}"} for number in range(pages + 1)]

    whole, _ = merge(paging_of("logs", "DescribeLogGroups"), *endless)

    assert (len(whole["logGroups"]), whole["nextToken"]) == (size * pages, f"t{pages}")


def test_what_is_not_merged(paging_of):
    groups = paging_of("logs", "DescribeLogGroups")
    given = [{"logGroupNamePrefix": "a"}, {"limit": 5}, {"nextToken": "t"}]

    assert [groups.can_merge(params) for params in given] == [True, False, False]
    assert not paging_of("logs", "GetLogEvents").can_merge({}) and paging_of("kinesis", "GetRecords") is None


@pytest.mark.parametrize(
    ("reply", "path", "kind"),
    [
        ({"next": "https://a.example/?page=2"}, ("next",), "url"),
        ({"next_page": 2}, ("next_page",), "number"),
        ({"nextPageToken": "x"}, ("nextPageToken",), "token"),
        ({"@odata.nextLink": "https://a.example/x"}, ("@odata.nextLink",), "url"),
        ({"_links": {"next": {"href": "/x"}}}, ("_links", "next", "href"), "url"),
        ({"links": [{"rel": "self"}, {"rel": "next", "href": "/x"}]}, ("links", 1, "href"), "url"),
        ({"response_metadata": {"next_cursor": "x"}}, ("response_metadata", "next_cursor"), "token"),
        ({"a": {"pageInfo": {"hasNextPage": True, "endCursor": "x"}}}, ("a", "pageInfo", "endCursor"), "token"),
        ({"has_more": True}, ("has_more",), "flag"),
        ({"meta": {"current_page": "1", "last_page": 3}}, ("meta", "last_page"), "number"),
        ({"skip": 0, "total": 30}, ("total",), "offset"),
    ],
)
def test_the_usual_signs_of_a_next_page(reply, path, kind):
    found = next_page({"rows": [1], **reply}, {})

    assert (found.path, found.kind) == (path, kind)
    assert found.key in found.remedy


@pytest.mark.parametrize(
    "reply",
    [
        None,
        [{"next": "/x?a=1"}],
        {"id": 4, "next": "/items/5"},
        {"rows": [1], "next": None, "next_cursor": ""},
        {"rows": [1], "cursor": "x", "has_more": False},
        {"rows": [1], "page": 3, "total_pages": 3},
        {"rows": [1], "page": 0, "total_pages": 1},
        {"rows": [1], "offset": 29, "total": 30},
        {"authors": [1], "title": "A book", "pages": 300},
        {"keywords": [1], "dist-tags": {"next": "2.0.0"}},
    ],
)
def test_what_is_no_next_page(reply):
    assert next_page(reply, {"Link": '</a>; rel="prev", </b>; rel="next-archive"'}) is None


def test_a_link_header_and_a_head_before_the_rows():
    assert next_page([], [["link", '</a>; rel="prev", </b?x=1,2>; rel=next']]).value == "/b?x=1,2"
    assert next_page([{"page": 1, "pages": 2}, [1]], {}).path == (0, "pages")
