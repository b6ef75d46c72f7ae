"""Makes boto3 send each operation to the broker, at the one method that clients, resources and waiters share."""

import functools
import io
import json
import os
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from auto_tool_agent.guest.adapters import Adapters
from auto_tool_agent.guest.channel import Call
from auto_tool_agent.guest.wire import CallFailed

# The jail's "access key" is this and a profile's name. It tells the broker which of its sessions a client stands for.
_PROFILE_KEY = "profile:"


def adapters(call: Call) -> Adapters:
    paginating = ContextVar("paginating", default=False)
    return {
        "botocore.handlers": _drop_handlers,
        "botocore.session": functools.partial(_adapt_session, call),
        "botocore.client": functools.partial(_adapt_client, call, paginating),
        "botocore.paginate": functools.partial(_adapt_paginator, paginating),
    }


def _drop_handlers(handlers: Any) -> None:
    """The host's botocore encodes parameters and decodes replies. Done here as well, it would be done twice."""
    on_the_host = ("before-parameter-build", "after-call")
    handlers.BUILTIN_HANDLERS[:] = [
        entry for entry in handlers.BUILTIN_HANDLERS if not entry[0].startswith(on_the_host)
    ]
    handlers.BUILTIN_HANDLERS.append(("before-sign", _refuse_to_sign))


def _refuse_to_sign(**_: Any) -> None:
    raise PermissionError("The jail holds no credentials, so it cannot make a presigned URL or a token.")


def _adapt_session(call: Call, sessions: Any) -> None:
    create = sessions.Session.__init__

    def configure() -> None:
        if "AUTO_TOOL_AGENT_REGIONS" in os.environ:  # it is set last, and removed when the scope changes
            return
        scope = call("aws_scope")
        config = Path(os.environ["TMPDIR"], "aws-config")
        config.write_text("".join(_section(name, region) for name, region in scope["profiles"].items()))
        os.environ.update(AWS_CONFIG_FILE=str(config), AUTO_TOOL_AGENT_SCOPES=json.dumps(scope["scopes"]))
        os.environ["AUTO_TOOL_AGENT_REGIONS"] = " ".join(scope["asked"])

    def create_configured(*arguments: Any, **options: Any) -> None:
        configure()
        create(*arguments, **options)

    sessions.Session.__init__ = create_configured


def _section(profile: str, region: str) -> str:
    keys = f"aws_access_key_id = {_PROFILE_KEY}{profile}\naws_secret_access_key = none"
    return f"[profile {json.dumps(profile, ensure_ascii=False)}]\nregion = {region}\n{keys}\n"


def _adapt_paginator(paginating: ContextVar[bool], paginate: Any) -> None:
    from auto_tool_agent.guest.paging import notice_paginators

    notice_paginators(paginating, paginate)


def _adapt_client(call: Call, paginating: ContextVar[bool], clients: Any) -> None:
    from auto_tool_agent.guest.paging import merged_pages, paging_of

    def send(client: Any, model: Any, params: dict[str, Any]) -> dict[str, Any]:
        key = getattr(client._request_signer._credentials, "access_key", "")
        try:
            reply = call(
                "aws",
                service=client.meta.service_model.service_name,
                operation=model.name,
                params=_with_streamed_body(params, model),
                region=client.meta.region_name,
                profile=key.removeprefix(_PROFILE_KEY) if key.startswith(_PROFILE_KEY) else "default",
            )
        except CallFailed as failure:
            raise _as_botocore_error(failure, model.name) from None
        if "error_class" in reply:
            raise getattr(client.exceptions, reply["error_class"], clients.ClientError)(reply["response"], model.name)
        return {name: _streamed(value) for name, value in reply["response"].items()}

    def make_api_call(client: Any, operation: str, params: dict[str, Any]) -> Any:
        model = client.meta.service_model.operation_model(operation)
        params = client._emit_api_params(params, model, {})  # DynamoDB's resource serialises here
        paging = None if paginating.get() else paging_of(client, operation)
        if paging and paging.can_merge(params):
            response = merged_pages(paging, lambda token: send(client, model, params | token))
        else:
            response = send(client, model, params)
        event = f"after-call.{client.meta.service_model.service_id.hyphenize()}.{operation}"
        client.meta.events.emit(event, http_response=None, parsed=response, model=model, context={})
        return response

    clients.BaseClient._make_api_call = make_api_call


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

    match failure.kind:
        case "parameters":
            return exceptions.ParamValidationError(report=str(failure))  # type: ignore[no-any-return]
        case "connection" | "timeout":
            return exceptions.ConnectionError(error=f"{operation}: {failure}")  # type: ignore[no-any-return]
    return (RuntimeError if failure.kind == "invalid" else PermissionError)(str(failure))
