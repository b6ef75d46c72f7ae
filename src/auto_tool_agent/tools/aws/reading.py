"""`read_aws`: every page, from every account and region in scope."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

from auto_tool_agent.tools.aws.absence import means_none_set
from auto_tool_agent.tools.aws.layout import TOKEN, Layout, layouts_of, paginators
from auto_tool_agent.tools.aws.places import Place, places_for, region_of, regions_asked, scope
from auto_tool_agent.tools.aws.rows import OneRow, Row, Rows, row_of, rows_of

_BUCKETS_A_PAGE = 1000
_REGION = ("region", "region_name", "Region")
_MISSING = re.compile("NotFound|NoSuch|NotExist|NonExistent")


def read_aws(service: str, operation: str, **params: Any) -> list[dict[str, Any]]:
    """Read an AWS operation as a flat list of rows, from every page, account and region in scope.

    Each row has `Account` and `Region`. `region="eu-west-1"` reads that region alone.
    A keyword that is a key of the rows, and no parameter of the operation, keeps the rows with that value.
    """
    return read_pages(service, operation, params)


def read_pages(
    service: str, operation: str, params: dict[str, Any], most_pages: int | None = None, enough: float = math.inf
) -> Rows:
    """For a sample, it turns no page beyond `most_pages` in a place, and none once it has `enough` rows."""
    from botocore.exceptions import ClientError

    model = find_operation(service, operation)
    layouts, inputs = layouts_of(model), getattr(model.input_shape, "members", {})
    members = {name: shape for layout in reversed(layouts) for name, shape in layout.members.items()}
    extra = {name: params.pop(name) for name in params.keys() - inputs if name in _REGION or _is_plain(members, name)}
    region = next((extra.pop(name) for name in _REGION if name in extra), None)
    if "All" in getattr(getattr(inputs.get("AttributeNames"), "member", None), "enum", []):
        params.setdefault("AttributeNames", ["All"])  # left out, it means none
    rows: list[Row] = []
    places, missed = places_for(service, params, region), 0
    for place in places:
        try:
            for page in itertools.islice(_pages(place.client(service), model, params), most_pages):
                rows += _rows(page, layouts, members, place, service)
                if len(rows) >= enough:
                    break
        except ClientError as error:
            code = error.response.get("Error", {}).get("Code", "")
            missed += not means_none_set(code)
            # Of several regions, only one has the thing that was named.
            if not means_none_set(code) and (missed == len(places) or not _MISSING.search(code)):
                raise
    if (service, model.name) == ("s3", "ListBuckets") and (wanted := [region] if region else regions_asked()):
        rows = [row for row in rows if row["Region"] in wanted]
    rows = [row for row in rows if all(row[name] == value for name, value in extra.items())]
    first = layouts[0] if layouts else None
    return rows_of(rows, first and first.shape, Rows if first and first.is_list else OneRow)


def find_operation(service: str, operation: str) -> Any:
    """By boto3's name or the API's."""
    client = scope()[0].client(service)
    names = {method.replace("_", ""): name for method, name in client.meta.method_to_api_mapping.items()}
    if name := names.get(operation.replace("_", "").replace("-", "").lower()):
        return client.meta.service_model.operation_model(name)
    import difflib

    reads = [method for method in client.meta.method_to_api_mapping if method.startswith(("list", "describe", "get"))]
    nearest = ", ".join(difflib.get_close_matches(operation, reads, cutoff=0.4))
    raise ValueError(f"{service} has no operation {operation!r}. The nearest are: {nearest or 'none'}.")


def _pages(client: Any, model: Any, params: dict[str, Any]) -> Iterator[dict[str, Any]]:
    from botocore import xform_name

    service, method = model.service_model.service_name, xform_name(model.name)
    if (service, model.name) == ("s3", "ListBuckets"):  # only then does AWS say where each bucket is
        params = {"MaxBuckets": _BUCKETS_A_PAGE, **params}
    if model.name in paginators(service):
        yield from client.get_paginator(method).paginate(**params)
        return
    tokens = [name for name in getattr(model.input_shape, "members", {}) if TOKEN.fullmatch(name)]
    while True:
        yield (page := getattr(client, method)(**params))
        following = {name: token for name in tokens if (token := page.get(name) or page.get(f"Next{name}"))}
        if not following or following.items() <= params.items():
            return
        params = params | following


def _rows(
    page: dict[str, Any], layouts: list[Layout], members: dict[str, Any], place: Place, service: str
) -> list[Row]:
    found = [(layout, items) for layout in layouts if (items := layout.items_in(page))]
    if found and found[0][0].shape.type_name == "structure":
        found = [(layout, items) for layout, items in found if layout.shape.type_name == "structure"]
    names = layouts[-1].key if layouts and layouts[-1].shape.type_name == "string" else None
    rows = []
    for layout, items in found:
        for item in items:
            values = item if isinstance(item, dict) else {names or layout.key: item}
            origin = _origin(values, layout, place, service)
            row = row_of(values, members)
            if len(scope()) > 1:
                row.update({key: place.mark(value) for key, value in row.items()})
            row.update({key: value for key, value in origin.items() if key not in row})
            rows.append(row)
    return rows


def _origin(values: dict[str, Any], layout: Layout, place: Place, service: str) -> dict[str, Any]:
    region = region_of(place, service)
    if service == "s3" and layout.path == ("Buckets",):
        region = values.get("BucketRegion") or _bucket_region(place, values["Name"])
    return {"Account": place.account, "Region": region}


def _bucket_region(place: Place, bucket: str) -> str:
    location = place.client("s3").get_bucket_location(Bucket=bucket).get("LocationConstraint")
    return {None: "us-east-1", "": "us-east-1", "EU": "eu-west-1"}.get(location, location)


def _is_plain(members: dict[str, Any], name: str) -> bool:
    return name in members and members[name].type_name in ("string", "boolean", "integer", "long")
