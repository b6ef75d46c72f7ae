"""Makes one AWS call for the jail, if the policy or a person allows it."""

import hashlib
import json
import reprlib
from dataclasses import dataclass
from typing import Any

from botocore import xform_name
from botocore.eventstream import EventStream
from botocore.exceptions import ClientError
from botocore.model import OperationModel

from auto_tool_agent.broker.aws.coverage import page_of
from auto_tool_agent.broker.aws.policy import MASK, holds_mask, judge, mask_secrets
from auto_tool_agent.broker.aws.sessions import LOGIN_CODES, UNKNOWN_ACCOUNT, UNKNOWN_KEY_CODES, Sessions, error_code
from auto_tool_agent.broker.call_log import Call, CallLog, Repeats
from auto_tool_agent.core.events import Emit, Warned
from auto_tool_agent.core.grants import Grants, Right
from auto_tool_agent.guest.paging import paging_of
from auto_tool_agent.guest.wire import CallFailed

_PARTS_OF_AN_UPLOAD = {"s3:UploadPart", "s3:UploadPartCopy", "s3:CompleteMultipartUpload", "s3:AbortMultipartUpload"}
START_OF_AN_UPLOAD = "s3:CreateMultipartUpload"
Reply = dict[str, Any]
"""The response, and for an error of AWS's own the name of its modelled exception too."""


@dataclass(frozen=True)
class Request:
    operation: OperationModel
    params: dict[str, Any]
    region: str
    profile: str
    tool: str

    @property
    def name(self) -> str:
        """As --allow-aws takes it."""
        return f"{self.operation.service_model.service_name}:{self.operation.name}"

    @property
    def description(self) -> str:
        short = reprlib.Repr()
        short.maxstring, short.maxother, short.maxlist, short.maxdict = 200, 60, 10, 10
        shown = {name: "..." if hasattr(value, "read") else short.repr(value) for name, value in self.params.items()}
        return f"{self.name}({', '.join(f'{name}={value}' for name, value in shown.items())}) in {self.region}"

    @property
    def upload_id(self) -> str | None:
        """The multipart upload that this request goes on with."""
        return self.params.get("UploadId") if self.name in _PARTS_OF_AN_UPLOAD else None

    def fingerprint(self, account: str) -> str | None:
        """None for the start of a multipart upload: only its end, which lists the parts' hashes, shows a repeat."""
        if self.name == START_OF_AN_UPLOAD:
            return None
        params = self.params | {"UploadId": ""} if self.name == "s3:CompleteMultipartUpload" else self.params
        text = json.dumps([self.name, account, self.region, params], sort_keys=True, default=_digest)
        return hashlib.sha256(text.encode()).hexdigest()


def _digest(value: Any) -> str:
    if not hasattr(value, "read"):
        return repr(value)
    digest = hashlib.file_digest(value, "sha256").hexdigest()
    value.seek(0)
    return digest


class AwsCaller:
    def __init__(self, sessions: Sessions, call_log: CallLog, grants: Grants, emit: Emit) -> None:
        self._sessions, self._call_log, self._grants, self._emit = sessions, call_log, grants, emit
        self._repeats = Repeats(call_log, grants)
        self._uploads: set[str] = set()
        self._masked: set[str] = set()

    def scope(self) -> dict[str, Any]:
        try:
            return self._sessions.scope
        except CallFailed as failure:
            self._call_log.calls.append(Call("aws", "the AWS scope", error=failure.kind, message=str(failure)))
            raise

    def call(
        self, service: str, operation: str, params: dict[str, Any], region: str, profile: str, tool: str = ""
    ) -> Reply:
        call = Call("aws", f"{service}:{operation}", region=region, subject=_briefly(params), profile=profile)
        with self._call_log.recording(call), self._sessions.sorted_errors(profile):
            request = Request(self._sessions.operation(profile, service, operation), params, region, profile, tool)
            verdict = judge(request.operation, params)
            if verdict.objection:
                self._require_grant(request, verdict.objection, call)
            reply = self._write(request, call) if verdict.writes else self._send(request, call)
            call.account = self._sessions.account(profile)
            if not verdict.objection and not self._grants.holds(Right("aws", request.name, call.account)):
                self._mask(request, reply["response"])
            return reply

    def enum_values(self, service: str) -> set[str]:
        model = self._sessions.client("default", service, self._sessions.region("default")).meta.service_model
        return {value for name in model.shape_names for value in getattr(model.shape_for(name), "enum", [])}

    def _require_grant(self, request: Request, objection: str, call: Call) -> None:
        """As in IAM, s3:PutObject covers a multipart upload. Its parts go on under the grant that started it."""
        right = Right("aws", request.name, self._sessions.account(request.profile))
        if request.upload_id in self._uploads or self._grants.holds(right):
            return
        if request.name == START_OF_AN_UPLOAD:
            right = Right("aws", "s3:PutObject", right.account)
        if not self._grants.obtain(right, request.description, request.tool):
            call.flag = right.flag
            raise CallFailed("refused", f"{request.name} is refused: it {objection}. To allow it: {right.flag}")

    def _write(self, request: Request, call: Call) -> Reply:
        if self._masked and holds_mask(request.params):
            flags = " ".join(Right("aws", name).flag for name in sorted(self._masked))
            danger = f'it would write "{MASK}" over a real value'
            raise CallFailed("refused", f"{request.name} is refused: {danger}. To read the values: {flags}")
        fingerprint = request.fingerprint(self._sessions.account(request.profile))
        if fingerprint:
            self._repeats.check(fingerprint, request.description)
        reply = self._send(request, call)
        call.changed = not call.error
        if call.changed and fingerprint:
            self._repeats.record(fingerprint)
        if call.changed and request.name == START_OF_AN_UPLOAD:
            self._uploads.add(reply["response"]["UploadId"])
        return reply

    def _send(self, request: Request, call: Call) -> Reply:
        client = self._sessions.client(request.profile, request.operation.service_model.service_name, request.region)
        try:
            response = getattr(client, xform_name(request.operation.name))(**request.params)
        except ClientError as error:
            call.error = error_code(error)
            if self._is_about_login(request, error):
                raise
            if call.error in UNKNOWN_KEY_CODES:  # S3 quotes the key and the session token in these
                message = f"The login works, but not for this call. Is {request.region} enabled in the account?"
                error.response["Error"] = {"Code": call.error, "Message": message}
            if not call.is_beyond_code and (said := error.response.get("Error", {}).get("Message")):
                call.message = f"{call.error}: {said:.200}"
            return {"response": error.response, "error_class": type(error).__name__}
        if paging := paging_of(client, request.operation.name):
            call.page = page_of(paging, request.params, response)
        return {"response": _sendable(response)}

    def _is_about_login(self, request: Request, error: ClientError) -> bool:
        if error_code(error) in UNKNOWN_KEY_CODES:
            return self._sessions.present_account(request.profile) == UNKNOWN_ACCOUNT
        # botocore gets credentials by calls of its own, such as AssumeRole. S3's CreateSession is about one bucket.
        return error_code(error) in LOGIN_CODES or error.operation_name not in (request.operation.name, "CreateSession")

    def _mask(self, request: Request, response: dict[str, Any]) -> None:
        fields = mask_secrets(request.operation, response)
        if fields and request.name not in self._masked:
            self._masked.add(request.name)
            hidden = f"The values of {', '.join(sorted(fields))} in {request.name} are masked"
            self._emit(Warned(f"{hidden}, as they may be secret. To see them: {Right('aws', request.name).flag}"))


def _briefly(params: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value:.80}" for name, value in params.items() if isinstance(value, str))


def _sendable(response: dict[str, Any]) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, EventStream) else value for name, value in response.items()}
