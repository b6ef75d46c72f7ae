"""`read_aws`: every row once, from every page, parent, account and region in scope."""

import functools
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from auto_tool_agent.tools.aws import places
from auto_tool_agent.tools.aws.errors import code_of, is_beyond_code, means_none_set, means_not_offered, means_not_there
from auto_tool_agent.tools.aws.layout import Layout, layouts_of, service_model
from auto_tool_agent.tools.aws.paging import pages_of, paging_of
from auto_tool_agent.tools.aws.parameters import fed_from, parent_to_walk, widened
from auto_tool_agent.tools.aws.places import ALL, GLOBAL, Gateway, Place, Targets, home_of, places_for
from auto_tool_agent.tools.aws.quirks import Omission, Parent, quirks_of
from auto_tool_agent.tools.aws.rows import OneRow, Row, Rows, UnknownKey, row_of, rows_of, shaped, with_settings

Item = TypeVar("Item")
Result = TypeVar("Result")
AT_ONCE = 32
KIND = "Kind"
_REGION = ("region", "region_name", "Region")
_ACCOUNT = "Account"
_MOST_PARENTS_SAMPLED = 20


def read_aws(service: str, operation: str, **params: Any) -> list[dict[str, Any]]:
    """Read an AWS operation as a flat list of rows, from every page, account and region in scope.

    Each row has `Account` and `Region`. `region="eu-west-1"` reads that region alone, and `region="all"` every one.
    A listing that needs a parent, such as a cluster or a user, is read for all of them unless one is given.
    A keyword that is a key of the rows, and no parameter of the operation, keeps the rows with that value.
    """
    gateway = places.gateway()
    with ThreadPoolExecutor(1) as pool:  # the host finds the scope while botocore and the model load here
        scope, found = pool.submit(lambda: gateway.scope), find_operation(service, operation)
    scope.result()
    return Reader(gateway).read(found, params)


def find_operation(service: str, operation: str) -> Any:
    """By boto3's name or the API's."""
    model = service_model(service)
    if name := _names_by_letters(service).get(operation.replace("_", "").replace("-", "").lower()):
        return model.operation_model(name)
    import difflib

    from botocore import xform_name

    reads = [xform_name(name) for name in model.operation_names if name.startswith(("List", "Describe", "Get"))]
    nearest = ", ".join(difflib.get_close_matches(operation, reads, cutoff=0.4))
    raise ValueError(f"{service} has no operation {operation!r}. The nearest are: {nearest or 'none'}.")


@dataclass(frozen=True)
class _Call:
    """One listing in one place, with all its pages."""

    place: Place
    params: dict[str, Any]
    columns: Mapping[str, Any] = field(default_factory=dict)
    """What its rows get, to say whose they are."""
    is_of_a_parent: bool = False


class Reader:
    def __init__(self, gateway: Gateway, most_pages: int | None = None, enough: float = math.inf) -> None:
        """For a sample, it turns no page beyond `most_pages` in a place, and none once that has `enough` rows."""
        self._gateway, self._most_pages, self._enough = gateway, most_pages, enough
        self._is_cut = False

    def read(self, operation: Any, params: dict[str, Any]) -> Rows:
        layouts, inputs = layouts_of(operation), getattr(operation.input_shape, "members", {})
        members = _members_of(operation)
        wanted = {
            name: params.pop(name) for name in params.keys() - inputs if name in _REGION or _is_plain(members, name)
        }
        named = next((wanted.pop(name) for name in _REGION if name in wanted), None) or ()
        regions = [region for region in ([named] if isinstance(named, str) else named) if region != GLOBAL]
        if operation.name in ("StartQuery", "StartQueryExecution"):
            from auto_tool_agent.tools.aws import queries

            if operation.service_model.service_name in queries.ENGINES:
                return queries.run_query(self._gateway, operation, params, regions)
        account = wanted.pop(_ACCOUNT, None) or (None if _ACCOUNT in inputs else params.pop(_ACCOUNT, None))
        targets = places_for(operation, params, regions, self._gateway)
        if account:
            targets = self._of_account(targets, account)
        rows, beside = self.read_in(operation, targets, bool(regions), wanted)
        if _lists_buckets(operation):
            rows = self._in_scope(rows, regions)
        first = layouts[0] if layouts else None
        kept = [row for row in rows if all(row[name] == value for name, value in wanted.items())]
        result = rows_of(kept, first and first.shape, Rows if first and first.is_list else OneRow)
        result.beside, result.is_cut = beside, self._is_cut
        return result

    def read_in(
        self, operation: Any, targets: Targets, is_elsewhere: bool = False, filters: Collection[str] = ()
    ) -> tuple[list[Row], dict[str, Any]]:
        """The rows, and the replies' other lists. A place that fails costs only its own rows, unless all fail."""
        calls = self._calls(operation, targets, filters)
        must_mark = is_elsewhere or len(self._gateway.scope.places) > 1
        rows: list[Row] = []
        beside: dict[str, Any] = {}
        failures: list[Exception] = []
        for call, outcome in side_by_side(functools.partial(self._fetch, operation, must_mark), calls):
            try:
                found, lists = outcome.result()
            except Exception as error:
                code = code_of(error)
                # Of several regions, only one has the thing that was named; and a parent may have just gone.
                if means_none_set(code) or (call.is_of_a_parent and means_not_there(code)):
                    continue
                if code == "login" or not (means_not_there(code) or means_not_offered(code) or is_beyond_code(code)):
                    raise
                failures.append(error)
            else:
                rows += found
                beside |= {name: beside.get(name, []) + items for name, items in lists.items()}
        if calls and len(failures) == len(calls):
            raise min(failures, key=lambda error: means_not_offered(code_of(error)))
        return _told_apart(_once_each(rows, operation)), beside

    def _of_account(self, targets: Targets, account: str) -> Targets:
        if own := [target for target in targets if self._gateway.account(target[0].profile)[_ACCOUNT] == account]:
            return own
        raise ValueError(f'This read goes to no account {account!r}.\nGive an id in scope, such as row["Account"].')

    def _calls(self, operation: Any, targets: Targets, filters: Collection[str]) -> list[_Call]:
        calls: dict[object, _Call] = {}
        for place, params in targets:
            for whole, columns, only_in in widened(operation, params, filters):
                served = Place(place.profile, only_in or place.region)
                calls.setdefault((served, repr(whole)), _Call(served, whole, columns))
        if not calls or not (parent := parent_to_walk(operation, targets[0][1])):
            return list(calls.values())
        alike: dict[str, list[_Call]] = {}
        for call in calls.values():
            alike.setdefault(repr(call.columns), []).append(call)
        return [child for same in alike.values() for child in self._under(parent, operation, same)]

    def _under(self, parent: Parent, operation: Any, calls: Sequence[_Call]) -> Iterator[_Call]:
        """Each call, once for each of the parents in its place."""
        listing = operation.service_model.operation_model(parent.listing)
        shared = parent.params.keys() & getattr(listing.input_shape, "members", {}).keys()
        targets = [(call.place, {name: call.params[name] for name in shared & call.params.keys()}) for call in calls]
        parents, by_place = self.read_in(listing, targets)[0], {call.place: call for call in calls}
        if self._most_pages and len(parents) > _MOST_PARENTS_SAMPLED:
            parents, self._is_cut = parents[:_MOST_PARENTS_SAMPLED], True
        for row in parents:
            call, fed = by_place.get(row.place, calls[0]), fed_from(row, parent.params)
            params = fed | call.params
            columns = {name: params[name] for name in fed if not isinstance(params[name], list)}
            yield _Call(row.place, params, {**call.columns, **columns}, is_of_a_parent=True)

    def _fetch(self, operation: Any, must_mark: bool, call: _Call) -> tuple[list[Row], dict[str, Any]]:
        layouts, paging, params = layouts_of(operation), paging_of(operation), call.params
        if paging and not paging.limit_in(params):
            params = {**paging.page_size, **params}
        params = {**quirks_of(operation).tokens.set, **params}
        pages = pages_of(paging, lambda token: self._gateway.call(call.place, operation, params | token))
        items: list[tuple[Layout, Any]] = []
        lists: dict[str, Any] = {}
        for number, page in enumerate(pages, 1):
            _add_items(items, page, layouts)
            for name, value in _lists_beside(page, operation).items():
                lists[name] = lists.get(name, []) + value
            if number == self._most_pages or len(items) >= self._enough:
                self._is_cut |= bool(paging and paging.token_after(page))
                break
        shapes = getattr(operation.output_shape, "members", {})
        rows = [self._row(operation, call, layout, item, must_mark) for layout, item in items]
        return rows, {name: shaped(value, shapes.get(name)) for name, value in lists.items()}

    def _row(self, operation: Any, call: _Call, layout: Layout, item: Any, must_mark: bool) -> Row:
        values = (
            with_settings(item, layout.shape) if isinstance(item, dict) else {_key_of_names(operation, layout): item}
        )
        row, region = row_of(values, _members_of(operation), _fetchers(self._gateway, operation)), call.place.region
        row.update({name: value for name, value in call.columns.items() if not dict.__contains__(row, name)})
        home = values.get(quirks_of(operation).home.region_field)
        if _lists_buckets(operation):
            region = home = values.get("BucketRegion") or self._region_of_bucket(call.place, values["Name"])
        elif home_of(operation, region):
            region = GLOBAL
        row.place, row.kind = Place(call.place.profile, home or call.place.region), "".join(layout.path[-1:])
        if must_mark:
            Place(call.place.profile, home or region).mark(row)
        origin = {**self._gateway.account(call.place.profile), "Region": home or region}
        row.update({name: value for name, value in origin.items() if not dict.__contains__(row, name)})
        return row

    def _region_of_bucket(self, place: Place, bucket: str) -> str:
        reply = self._gateway.call(place, find_operation("s3", "GetBucketLocation"), {"Bucket": bucket})
        location: str = reply.get("LocationConstraint") or "us-east-1"
        return "eu-west-1" if location == "EU" else location

    def _in_scope(self, buckets: list[Row], regions: Sequence[str]) -> list[Row]:
        """Every region lists the buckets of all."""
        scope = self._gateway.scope
        wanted = () if ALL in regions else regions or scope.asked
        if wanted:
            return [row for row in buckets if row["Region"] in wanted]
        return [row for row in buckets if row["Region"] not in scope.skipped]


@functools.cache
def _fetchers(gateway: Gateway, operation: Any) -> dict[str, Callable[[Row], Mapping[str, Any]]]:
    def fetch(omission: Omission, row: Row) -> Mapping[str, Any]:
        from botocore import xform_name

        service, method = operation.service_model.service_name, xform_name(omission.call)
        if not omission.params:
            lacking = f"{xform_name(operation.name)} never gives {', '.join(omission.fields)}"
            raise UnknownKey(f'{lacking}.\nUse read_aws("{service}", "{method}", ...) for each row.')
        detail = operation.service_model.operation_model(omission.call)
        found, beside = Reader(gateway).read_in(detail, [(row.place, fed_from(row, omission.params))])
        layout = layouts_of(detail)[0]
        if layout.is_list and not layout.members.keys() & set(omission.fields):  # a list of tags, say
            own = [{key: one[key] for key in one if key in layout.members} for one in found]
            return {omission.fields[0]: shaped(own, row.members[omission.fields[0]])}
        whole = {**beside, **next(iter(found), {})}
        return {name: whole[name] for name in omission.fields if name in whole}

    fetchers = [(omission, functools.partial(fetch, omission)) for omission in quirks_of(operation).omits]
    return {name: fetcher for omission, fetcher in fetchers for name in omission.fields}


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Future[Result]]]:
    """In the items' order. Work that has not begun is dropped if the caller stops."""
    if len(items) == 1:
        yield items[0], _done_here(work, items[0])
        return
    pool = ThreadPoolExecutor(AT_ONCE)
    try:
        yield from [(item, pool.submit(work, item)) for item in items]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _done_here(work: Callable[[Item], Result], item: Item) -> Future[Result]:
    future = Future[Result]()
    try:
        future.set_result(work(item))
    except Exception as error:
        future.set_exception(error)
    return future


def _add_items(items: list[tuple[Layout, Any]], page: dict[str, Any], layouts: Sequence[Layout]) -> None:
    found = [(layout, item) for layout in layouts for item in layout.items_in(page)]
    if found and found[0][0].shape.type_name == "structure":  # some replies give each item again, as a bare name
        found = [(layout, item) for layout, item in found if layout.shape.type_name == "structure"]
    if items and found and not layouts[0].is_list:  # the one row goes on, with more in each of its lists
        whole = items[0][1]
        whole |= {
            key: whole.get(key, []) + more if isinstance(more, list) else more for key, more in found[0][1].items()
        }
    else:
        items += found


def _lists_beside(page: dict[str, Any], operation: Any) -> dict[str, list[Any]]:
    starts = {layout.path[0] if layout.path else "" for layout in layouts_of(operation)}
    shapes = {} if "" in starts else getattr(operation.output_shape, "members", {})
    return {
        name: page.get(name, []) for name, shape in shapes.items() if shape.type_name == "list" and name not in starts
    }


def _once_each(rows: list[Row], operation: Any) -> list[Row]:
    """A resource that several regions list, such as a multi-region trail, is one row for its account."""
    if not (identity := quirks_of(operation).home.identity):
        return rows
    first: dict[object, Row] = {}
    for row in rows:
        first.setdefault((row.place.profile, dict.get(row, identity) or id(row)), row)
    return list(first.values())


def _told_apart(rows: list[Row]) -> list[Row]:
    """Rows from several lists of a reply say which list each is from."""
    if len({row.kind for row in rows}) > 1:
        for row in rows:
            row.setdefault(KIND, row.kind)
    return rows


@functools.cache
def _members_of(operation: Any) -> dict[str, Any]:
    members = {name: shape for layout in reversed(layouts_of(operation)) for name, shape in layout.members.items()}
    parent, inputs = quirks_of(operation).parent, getattr(operation.input_shape, "members", {})
    return {name: inputs[name] for name in (parent.params if parent else ())} | members


@functools.cache
def _names_by_letters(service: str) -> dict[str, str]:
    return {name.lower(): name for name in service_model(service).operation_names}


def _key_of_names(operation: Any, layout: Layout) -> str:
    last = layouts_of(operation)[-1]
    return last.key if last.shape.type_name == "string" else layout.key


def _lists_buckets(operation: Any) -> bool:
    return (operation.service_model.service_name, operation.name) == ("s3", "ListBuckets")


def _is_plain(members: dict[str, Any], name: str) -> bool:
    return name in members and members[name].type_name in ("string", "boolean", "integer", "long")
