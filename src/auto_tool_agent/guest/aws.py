"""Makes boto3 and `read_aws` send each operation to the broker.

boto3 is adapted at the one method that clients, resources and waiters share. The jail holds no credentials: its
"access key" is a profile's name, which tells the broker which of its sessions a client stands for.
"""

import functools
import io
import json
import os
import sys
import threading
from collections.abc import Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auto_tool_agent.guest.adapters import Adapters
from auto_tool_agent.guest.channel import Call
from auto_tool_agent.guest.wire import CallFailed

if TYPE_CHECKING:
    from auto_tool_agent.tools.aws.places import Place, Scope

_PROFILE_KEY = "profile:"
_DEFAULT = "default"


class BrokerGateway:
    """The jail's way to AWS. It makes no client, so a place costs it no time or memory."""

    def __init__(self, call: Call) -> None:
        self._call, self._accounts = call, dict[str, Mapping[str, str | None]]()
        self._making = threading.Lock()

    @functools.cached_property
    def profiles(self) -> dict[str, str]:
        """The default region of each."""
        return dict(self._told["profiles"])

    @functools.cached_property
    def scope(self) -> "Scope":
        from auto_tool_agent.tools.aws.places import Place, Scope

        told = self._told
        return Scope([Place(*pair) for pair in told["scopes"]], told["asked"], told["skipped"], told["is_organization"])

    @property
    def told_before(self) -> dict[str, Any]:
        """What the host has said of the scope, if it has been asked."""
        return dict(vars(self).get("_told", {}))

    def regions(self, profile: str) -> list[str]:
        return list(self._ask("aws_regions", profile=profile))

    def account(self, profile: str) -> Mapping[str, str | None]:
        """Every reply names it, so it is seldom asked for."""
        if profile not in self._accounts:
            self._accounts[profile] = self._ask("aws_account", profile=profile)
        return self._accounts[profile]

    def call(self, place: "Place", operation: Any, params: dict[str, Any], errors: Any = None) -> dict[str, Any]:
        """`errors` holds the classes of the errors to raise, as a client's `exceptions` does."""
        from botocore.exceptions import ClientError

        reply = self._ask(
            "aws",
            service=operation.service_model.service_name,
            operation=operation.name,
            params=_with_streamed_body(params, operation),
            region=place.region,
            profile=place.profile,
        )
        self._accounts[place.profile] = reply["account"]
        if "error_class" in reply:
            errors = errors or _errors_of(operation.service_model)
            raise getattr(errors, reply["error_class"], ClientError)(reply["response"], operation.name)
        return {name: _streamed(value) for name, value in reply["response"].items()}

    def session(self, place: "Place") -> Any:
        """All share one botocore session, so that a thousand cost no more than one."""
        import copy

        session = copy.copy(self._shared_session)
        session.place = place
        return session

    def forget_scope(self) -> None:
        """A later turn of the conversation has another."""
        for name in ("_told", "profiles", "scope", "config_file", "_shared_session"):
            vars(self).pop(name, None)

    @functools.cached_property
    def config_file(self) -> Path:
        file = Path(os.environ["TMPDIR"], "aws-config")
        file.write_text("".join(_section(name, region) for name, region in self.profiles.items()))
        return file

    @functools.cached_property
    def _told(self) -> dict[str, Any]:
        return dict(self._ask("aws_scope"))

    @functools.cached_property
    def _shared_session(self) -> Any:
        import boto3

        making = self._making

        class Session(boto3.Session):  # type: ignore[misc]
            place: "Place"
            region_name = property(lambda self: self.place.region)
            profile_name = property(lambda self: self.place.profile)

            def client(self, service_name: str, region_name: str | None = None, *rest: Any, **named: Any) -> Any:
                keys = {"aws_access_key_id": _PROFILE_KEY + self.place.profile, "aws_secret_access_key": "none"}
                region = region_name or getattr(named.get("config"), "region_name", None) or self.place.region
                with making:  # a botocore session is not safe to share between threads
                    client = super().client(service_name, region, *rest[:4], **named | (keys if len(rest) < 5 else {}))
                client.is_of_scopes = True
                return client

        return Session()

    def _ask(self, function: str, **arguments: Any) -> Any:
        try:
            return self._call(function, **arguments)
        except CallFailed as failure:
            raise _as_botocore_error(failure, arguments.get("operation", "AWS")) from None


def adapters(gateway: BrokerGateway) -> Adapters:
    paginating = ContextVar("paginating", default=False)
    return {
        "botocore.handlers": _drop_handlers,
        "botocore.session": functools.partial(_adapt_session, gateway),
        "botocore.client": functools.partial(_adapt_client, gateway, paginating),
        "botocore.paginate": functools.partial(_adapt_paginator, paginating),
        "auto_tool_agent.tools.aws.places": lambda places: setattr(places, "gateway", lambda: gateway),
    }


def renew_scope(gateway: BrokerGateway) -> None:
    """Makes a running jail ask again for the scope, which a later turn has changed."""
    from auto_tool_agent import tools

    gateway.forget_scope()
    if boto3 := sys.modules.get("boto3"):
        vars(boto3)["DEFAULT_SESSION"] = None
    for name, module in list(sys.modules.items()):
        if (name == "__main__" or name.startswith("sandbox.")) and "SCOPES" in vars(module):
            vars(module)["SCOPES"] = tools.SCOPES


def _drop_handlers(handlers: Any) -> None:
    """The host's botocore encodes parameters and decodes replies. Done here as well, it would be done twice."""
    on_the_host = ("before-parameter-build", "after-call")
    handlers.BUILTIN_HANDLERS[:] = [
        entry for entry in handlers.BUILTIN_HANDLERS if not entry[0].startswith(on_the_host)
    ]
    handlers.BUILTIN_HANDLERS.append(("before-sign", _refuse_to_sign))


def _refuse_to_sign(**_: Any) -> None:
    raise PermissionError("The jail holds no credentials, so it cannot make a presigned URL or a token.")


def _adapt_session(gateway: BrokerGateway, sessions: Any) -> None:
    from auto_tool_agent.tools.aws.layout import loader

    create, create_client = sessions.Session.__init__, sessions.Session.create_client

    def create_configured(session: Any, *arguments: Any, **options: Any) -> None:
        os.environ["AWS_CONFIG_FILE"] = str(gateway.config_file)
        create(session, *arguments, **options)
        session.register_component("data_loader", loader())  # else each session parses every model anew

    def create_noted(session: Any, service_name: str, region_name: str | None = None, *rest: Any, **named: Any) -> Any:
        client = create_client(session, service_name, region_name, *rest, **named)
        chosen = region_name or getattr(named.get("config"), "region_name", None)
        client.has_own_region = bool(chosen or session.instance_variables().get("region"))
        client.has_own_profile = bool(named.get("aws_access_key_id") or session.instance_variables().get("profile"))
        return client

    # A made test adapts them again, to a gateway of its own.
    vars(create_configured)["unadapted"], vars(create_noted)["unadapted"] = create, create_client
    sessions.Session.__init__, sessions.Session.create_client = create_configured, create_noted


def _section(profile: str, region: str) -> str:
    keys = f"aws_access_key_id = {_PROFILE_KEY}{profile}\naws_secret_access_key = none"
    return f"[profile {json.dumps(profile, ensure_ascii=False)}]\nregion = {region}\n{keys}\n"


def _adapt_paginator(paginating: ContextVar[bool], paginate: Any) -> None:
    from auto_tool_agent.tools.aws.paging import notice_paginators

    notice_paginators(paginating, paginate)


def _adapt_client(gateway: BrokerGateway, paginating: ContextVar[bool], clients: Any) -> None:
    from auto_tool_agent.tools.aws.paging import merged_pages, paging_of

    def make_api_call(client: Any, name: str, params: dict[str, Any]) -> Any:
        from auto_tool_agent.tools.aws.layout import service_model
        from auto_tool_agent.tools.aws.places import is_for_the_caller

        operation = service_model(client.meta.service_model.service_name).operation_model(name)
        place = _place_of(client, {} if is_for_the_caller(operation, gateway) else params)
        paging = paging_of(operation)
        params = client._emit_api_params(params, operation, {})  # DynamoDB's resource serialises here
        can_merge = paging and not paginating.get() and paging.can_merge(params)
        if paging and not paging.limit_in(params):
            params = {**paging.page_size, **params}
        try:
            if paging and can_merge:
                response = merged_pages(
                    paging, lambda token: gateway.call(place, operation, params | token, client.exceptions)
                )
            else:
                response = gateway.call(place, operation, params, client.exceptions)
        except Exception as error:
            if (nothing := _nothing_instead(error, client, operation, gateway)) is None:
                raise
            response = nothing
        event = f"after-call.{client.meta.service_model.service_id.hyphenize()}.{name}"
        client.meta.events.emit(event, http_response=None, parsed=response, model=operation, context={})
        return response

    clients.BaseClient._make_api_call = make_api_call


def _place_of(client: Any, params: dict[str, Any]) -> "Place":
    """A client that was given no profile or region follows a value from a row of `read_aws` to that row's."""
    from auto_tool_agent.tools.aws.places import GLOBAL, Place, origins_in

    key = getattr(client._request_signer._credentials, "access_key", "")
    profile = key.removeprefix(_PROFILE_KEY) if key.startswith(_PROFILE_KEY) else _DEFAULT
    region, origins = client.meta.region_name, set(origins_in(params))
    if len(profiles := {origin.profile for origin in origins}) == 1 and not client.has_own_profile:
        (profile,) = profiles
    regions = {origin.region for origin in origins} - {GLOBAL}
    if len(regions) == 1 and not client.has_own_region and not region.endswith(GLOBAL):
        (region,) = regions
    return Place(profile, region)


def _nothing_instead(error: Exception, client: Any, operation: Any, gateway: BrokerGateway) -> dict[str, Any] | None:
    """In a loop over `SCOPES`, a place that cannot be listed costs only its own rows. The host has noted the loss."""
    from auto_tool_agent.tools.aws.errors import code_of, is_beyond_code, means_not_offered
    from auto_tool_agent.tools.aws.layout import layouts_of

    code, layouts = code_of(error), layouts_of(operation)
    is_listing = layouts and layouts[0].is_list and not getattr(operation.input_shape, "required_members", ())
    is_of_the_place = code not in ("login", "refused") and (is_beyond_code(code) or means_not_offered(code))
    if not (hasattr(client, "is_of_scopes") and len(gateway.scope.places) > 1 and is_listing and is_of_the_place):
        return None
    return _without_rows(operation.output_shape) if operation.name.startswith(("List", "Describe")) else None


def _without_rows(shape: Any, depth: int = 2) -> dict[str, Any]:
    lists: dict[str, Any] = {name: [] for name, one in shape.members.items() if one.type_name == "list"}
    inner = [name for name, one in shape.members.items() if one.type_name == "structure" and depth > 1]
    return lists | {name: _without_rows(shape.members[name], depth - 1) for name in inner}


@functools.cache
def _errors_of(service: Any) -> Any:
    from botocore.errorfactory import ClientExceptionsFactory

    return ClientExceptionsFactory().create_client_exceptions(service)


def _with_streamed_body(params: dict[str, Any], model: Any) -> dict[str, Any]:
    """A body given as bytes or text may be larger than a message, and a stream has no such limit."""
    name = model.input_shape.serialization["payload"] if model.has_streaming_input else ""
    body = params.get(name)
    if not isinstance(body, str | bytes | bytearray):
        return params
    return params | {name: io.BytesIO(body.encode() if isinstance(body, str) else body)}


def _streamed(value: Any) -> Any:
    from botocore.response import StreamingBody

    return StreamingBody(value, None) if hasattr(value, "read") else value


def _as_botocore_error(failure: CallFailed, operation: str) -> Exception:
    from botocore import exceptions

    error: Any
    match failure.kind:
        case "parameters":
            error = exceptions.ParamValidationError(report=str(failure))
        case "connection" | "timeout" | "absent":
            error = exceptions.ConnectionError(error=f"{operation}: {failure}")
        case _:
            error = (RuntimeError if failure.kind == "invalid" else PermissionError)(str(failure))
    error.kind = failure.kind
    return error  # type: ignore[no-any-return]
