"""The accounts and regions that a read goes to, and how a call gets there."""

import contextlib
import functools
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from auto_tool_agent.tools.aws.layout import loader
from auto_tool_agent.tools.aws.quirks import quirks_of
from auto_tool_agent.tools.aws.values import Text

ALL, GLOBAL, DEFAULT = "all", "global", "default"


@dataclass(frozen=True)
class Place:
    profile: str
    region: str

    def mark(self, value: Any) -> Any:
        """Makes each text in a row remember this place. Containers are changed in place."""
        if isinstance(value, str) and not isinstance(value, Located):
            return _located_type(self, type(value))(value)
        if isinstance(value, dict | list):
            for key, item in list(dict.items(value) if isinstance(value, dict) else enumerate(value)):
                value[key] = self.mark(item)
        return value


Targets = Sequence[tuple[Place, dict[str, Any]]]
"""Where to read, with the parameters for each place."""


class Located(Text):
    """A text from a row. A second call that is given it goes to that row's account and region alone."""

    __slots__ = ()
    place: Place


@dataclass(frozen=True)
class Scope:
    places: Sequence[Place]
    asked: Sequence[str] = ()
    """The regions that were named. Empty where the scope is only the profile's default, or every region."""
    skipped: Sequence[str] = ()
    """The regions that were left out."""
    is_organization: bool = False


class Gateway(Protocol):
    """The way to AWS: the broker in a jail, and boto3 itself in a tool's tests or an exported skill."""

    @property
    def scope(self) -> Scope: ...

    def __hash__(self) -> int: ...

    def regions(self, profile: str) -> list[str]:
        """All that are enabled, less those that are skipped."""
        ...

    def account(self, profile: str) -> Mapping[str, str | None]:
        """The columns that say which account a row is from."""
        ...

    def call(self, place: Place, operation: Any, params: dict[str, Any]) -> dict[str, Any]:
        """Gives one page, or raises as boto3 does."""
        ...


class SessionGateway(Gateway, Protocol):
    def session(self, place: Place) -> Any:
        """An item of `SCOPES`."""
        ...


class Boto3Gateway:
    """One account and region: those that boto3 finds for itself."""

    def __init__(self) -> None:
        import boto3
        import botocore.session

        core = botocore.session.Session()
        core.register_component("data_loader", loader())
        self._session, self._clients = boto3.Session(botocore_session=core), dict[tuple[str, str], Any]()
        self.scope = Scope([Place(DEFAULT, self._session.region_name or "us-east-1")])
        self._making = threading.Lock()

    def regions(self, profile: str) -> list[str]:
        enabled = self._client("ec2", self.scope.places[0].region).describe_regions()["Regions"]
        return sorted(region["RegionName"] for region in enabled)

    def account(self, profile: str) -> Mapping[str, str | None]:
        return {"Account": self._account}

    def call(self, place: Place, operation: Any, params: dict[str, Any]) -> dict[str, Any]:
        client = self._client(operation.service_model.service_name, place.region)
        return dict(client._make_api_call(operation.name, params))

    def session(self, place: Place) -> Any:
        import boto3

        return boto3.Session()

    @functools.cached_property
    def _account(self) -> str | None:
        from botocore.exceptions import BotoCoreError, ClientError

        with contextlib.suppress(BotoCoreError, ClientError):  # stores that only imitate S3 have no STS
            return str(self._client("sts", self.scope.places[0].region).get_caller_identity()["Account"])
        return None

    def _client(self, service: str, region: str) -> Any:
        with self._making:
            if (service, region) not in self._clients:
                self._clients[service, region] = self._session.client(service, region)
            return self._clients[service, region]


@functools.cache
def _own_gateway() -> SessionGateway:
    return Boto3Gateway()


gateway = _own_gateway
"""Gives the gateway. A jail puts its own here."""


def places_for(operation: Any, params: dict[str, Any], regions: Sequence[str], way: Gateway) -> Targets:
    """Where a read goes, with its parameters there."""
    account = quirks_of(operation).account
    if is_for_the_caller(operation, way):
        return [(Place(DEFAULT, home_of(operation, way.scope.places[0].region)), params)]
    if account.param:
        return _with_own_ids(operation, account.param, params, regions, way)
    targets = _following_rows(operation, params, regions, way)
    if not (account.dimension and way.scope.is_organization):
        return targets
    return [(place, _filtered(own, account.dimension, way.account(place.profile)["Account"])) for place, own in targets]


def is_for_the_caller(operation: Any, way: Gateway) -> bool:
    """Whether, of an organisation's accounts, only the one that listed them is to be asked."""
    return quirks_of(operation).account.is_of_organization and way.scope.is_organization


def _with_own_ids(operation: Any, name: str, params: dict[str, Any], regions: Sequence[str], way: Gateway) -> Targets:
    """An id that the code gives chooses its account, whichever row it came from."""
    given = {name: str(params[name])} if name in params else {}
    targets = _following_rows(operation, params | given, regions, way)
    ids = {place: way.account(place.profile)["Account"] for place, _ in targets}
    if given:
        return [(place, own) for place, own in targets if ids[place] == given[name]] or targets
    return [(place, own | {name: ids[place]}) for place, own in targets]


def _filtered(params: dict[str, Any], dimension: str, value: str | None) -> dict[str, Any]:
    only = {"Dimensions": {"Key": dimension, "Values": [value]}}
    given = params.get("Filter")
    return params | {"Filter": {"And": [*given.get("And", [given]), only]} if given else only}


def _following_rows(operation: Any, params: dict[str, Any], regions: Sequence[str], way: Gateway) -> Targets:
    """A value that came from a row goes only to that row's place."""
    everywhere, origins = way.scope.places, list(dict.fromkeys(origins_in(params)))
    sources: Sequence[Place] = origins or everywhere
    if origins and not isinstance(_holder(params), list):
        sources = origins[:1]
    if regions and not origins:  # they replace the scope's, so each profile is needed once
        sources = list({place.profile: place for place in everywhere}.values())
    found: dict[object, tuple[Place, dict[str, Any]]] = {}
    for source in sources:
        own = _for_place(params, source) if len(sources) > 1 and origins else params
        if ALL in regions:
            wanted: Sequence[str] = way.regions(source.profile)
        elif source.region == GLOBAL:
            wanted = regions or [place.region for place in everywhere if place.profile == source.profile]
        else:
            wanted = regions or [source.region]
        for region in wanted:
            home = home_of(operation, region)
            served = Place(source.profile, region if home in ("", "any") else home)
            found.setdefault((served, repr(own)) if home != "any" else (source.profile, repr(own)), (served, own))
    return list(found.values())


def origins_in(value: Any) -> Iterator[Place]:
    """The places of the rows that these parameters came from."""
    if isinstance(value, Located):
        yield value.place
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from origins_in(item)


@functools.cache
def home_of(operation: Any, region: str) -> str:
    """The region that serves a global operation, or "any". Empty for a regional one."""
    partition, entry = endpoint_entry(operation.service_model, region)
    stated = quirks_of(operation).home.region
    if stated and (stated == "any" or partition["partition"] == "aws"):
        return stated
    is_regional = entry.get("isRegionalized", not entry or entry["endpoints"].keys() & partition["regions"].keys())
    return "any" if stated else "" if is_regional else str(entry.get("partitionEndpoint", "any"))


def endpoint_entry(service: Any, region: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The region's partition in botocore's table of endpoints, and the service's entry there, if it has one."""
    partitions = loader().load_data("endpoints")["partitions"]
    partition = next((one for one in partitions if re.fullmatch(one["regionRegex"], region)), partitions[0])
    return partition, partition["services"].get(service.endpoint_prefix, {})


def _holder(value: Any) -> Any:
    """The innermost part that holds all the values from rows."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    holding = [part for part in parts if next(origins_in(part), None)]
    return _holder(holding[0]) if len(holding) == 1 else list(value) if isinstance(value, tuple) else value


def _for_place(value: Any, place: Place) -> Any:
    """Of a list of ids from several places, those of this one."""
    if isinstance(value, dict):
        return {name: _for_place(item, place) for name, item in value.items()}
    if not isinstance(value, list | tuple):
        return value
    return [_for_place(item, place) for item in value if place in {*origins_in(item)} or not any(origins_in(item))]


@functools.cache
def _located_type(place: Place, kind: type[str]) -> type[Located]:
    return type("str", (Located, kind), {"__slots__": (), "place": place})
