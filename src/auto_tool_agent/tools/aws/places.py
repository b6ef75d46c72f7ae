"""The accounts and regions that a read goes to."""

import contextlib
import functools
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from auto_tool_agent.tools.aws.layout import loader


@dataclass(frozen=True)
class Place:
    profile: str | None
    region: str | None

    def new_session(self) -> Any:
        import boto3

        return boto3.Session(profile_name=self.profile, region_name=self.region)

    def client(self, service: str) -> Any:
        return _client(self.profile, service, self.region)

    @property
    def account(self) -> str | None:
        return _account(self.profile)

    def mark(self, value: Any) -> Any:
        return _located_type(self)(value) if type(value) is str else value


class Located(str):
    """A text from a row. A second call that is given it goes to that row's account and region alone."""

    __slots__ = ()
    place: Place

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str.__str__(self),)


@functools.cache
def scope() -> list[Place]:
    _session(None)  # in the jail, the first session makes the broker name the scope
    pairs = json.loads(os.environ.get("AUTO_TOOL_AGENT_SCOPES", "[]"))
    return [Place(*pair) for pair in pairs] or [Place(None, None)]


def forget() -> None:
    for cached in (scope, _session, _client):
        cached.cache_clear()


def regions_asked() -> list[str]:
    """Empty where the scope is only the profile's default, or every region."""
    return os.environ.get("AUTO_TOOL_AGENT_REGIONS", "").split()


def places_for(service: str, params: Mapping[str, Any], region: str | None) -> list[Place]:
    """One for each account and endpoint, so a global service is read once an account."""
    located = [value.place for value in params.values() if isinstance(value, Located)]
    places = [Place(place.profile, region or place.region) for place in located[:1] or scope()]
    if len(places) == 1:
        return places
    unique: dict[tuple[str | None, str], Place] = {}
    for place in places:
        unique.setdefault((place.account or place.profile, region_of(place, service)), place)
    return list(unique.values())


def region_of(place: Place, service: str) -> str:
    region: str = place.client(service).meta.region_name
    return "global" if service == "s3" or region.endswith("-global") else region


@functools.cache
def _session(profile: str | None) -> Any:
    import boto3
    import botocore.session

    core = botocore.session.Session(profile=profile)
    core.register_component("data_loader", loader())
    return boto3.Session(botocore_session=core)


@functools.cache
def _client(profile: str | None, service: str, region: str | None) -> Any:
    return _session(profile).client(service, region)


@functools.cache
def _account(profile: str | None) -> str | None:
    from botocore.exceptions import BotoCoreError, ClientError

    with contextlib.suppress(BotoCoreError, ClientError, RuntimeError):  # stores that only imitate S3 have no STS
        return str(_client(profile, "sts", None).get_caller_identity()["Account"])
    return None


@functools.cache
def _located_type(place: Place) -> type[Located]:
    return type("str", (Located,), {"__slots__": (), "place": place})
