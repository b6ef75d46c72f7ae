"""Makes one AWS call for the jail, if the policy or a person allows it."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from auto_tool_agent.broker.aws.listings import page_of
from auto_tool_agent.broker.aws.policy import MASK, Verdict, holds_mask, judge, mask_secrets
from auto_tool_agent.broker.aws.queries import Queries
from auto_tool_agent.broker.aws.read_ahead import ReadAhead
from auto_tool_agent.broker.aws.request import START_OF_AN_UPLOAD, Request
from auto_tool_agent.broker.aws.sessions import Sessions
from auto_tool_agent.broker.aws.transport import Reply, Transport, error_in
from auto_tool_agent.broker.call_log import Call, CallLog, Repeats
from auto_tool_agent.core.events import CallMade, Emit, Warned
from auto_tool_agent.core.grants import Grants, Right
from auto_tool_agent.guest.wire import CallFailed


class AwsCaller:
    def __init__(self, sessions: Sessions, call_log: CallLog, grants: Grants, emit: Emit) -> None:
        self._sessions, self._call_log, self._grants, self._emit = sessions, call_log, grants, emit
        self._transport = Transport(sessions)
        self._read_ahead = ReadAhead(self._transport, call_log, lambda: sessions.places)
        self.queries = Queries(sessions, self._transport, call_log, emit)
        self._repeats = Repeats(call_log, grants)
        self._uploads: set[str] = set()
        self._masked: set[str] = set()

    def scope(self) -> dict[str, Any]:
        with self._noting_a_failure():
            return self._sessions.scope

    def regions(self, profile: str) -> list[str]:
        with self._noting_a_failure():
            return self._sessions.enabled_regions(profile)

    def call(
        self, service: str, operation: str, params: dict[str, Any], region: str, profile: str, tool: str = ""
    ) -> Reply:
        call = Call("aws", f"{service}:{operation}", region=region, subject=_briefly(params), profile=profile)
        with self._call_log.recording(call), self._sessions.sorted_errors(profile):
            request = Request(self._sessions.operation(profile, service, operation), params, region, profile, tool)
            reply = self.queries.serve(request, call, self._judge_and_send)
            call.account = self._sessions.account(profile)
            return reply | {"account": self._sessions.columns(profile)}

    def probe(self, request: Request) -> Reply:
        """A read of our own, to check the code's. It is in the history, and no answer rests on it."""
        if not judge(request.operation, request.params).passes:
            raise CallFailed("refused", f"{request.name} needs a grant.")
        reply = self._transport.send(request)
        self._announce(request, error_in(reply))
        return reply

    def end_cell(self) -> None:
        self.queries.end_cell()
        for request, error in self._read_ahead.end_cell():
            self._announce(request, error)

    def _judge_and_send(self, request: Request, call: Call) -> Reply:
        verdict = judge(request.operation, request.params)
        if verdict.objection:
            self._require_grant(request, verdict.objection, call)
        reply = self._write(request, call) if verdict.writes else self._read(request, verdict, call)
        account = self._sessions.account(request.profile)
        if verdict.passes and not self._grants.holds(Right("aws", request.name, account)):
            self._mask(request, reply["response"])
        return reply

    def _read(self, request: Request, verdict: Verdict, call: Call) -> Reply:
        request = replace(request, profile=self._sessions.name_in_scope(request.profile))
        reply = _noted(self._read_ahead.read(request) if verdict.passes else self._transport.send(request), call)
        if not call.error:
            call.page = page_of(request, reply["response"])
        return reply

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
        self._read_ahead.drop()
        reply = _noted(self._transport.send(request), call)
        call.changed = not call.error
        if call.changed and fingerprint:
            self._repeats.record(fingerprint)
        if call.changed and request.name == START_OF_AN_UPLOAD:
            self._uploads.add(reply["response"]["UploadId"])
        return reply

    def _mask(self, request: Request, response: dict[str, Any]) -> None:
        fields = mask_secrets(request.operation, response)
        if fields and request.name not in self._masked:
            self._masked.add(request.name)
            hidden = f"The values of {', '.join(sorted(fields))} in {request.name} are masked"
            self._emit(Warned(f"{hidden}, as they may be secret. To see them: {Right('aws', request.name).flag}"))

    def _announce(self, request: Request, error: str) -> None:
        self._emit(CallMade("aws", request.name, self._sessions.account(request.profile), request.region, error))

    @contextlib.contextmanager
    def _noting_a_failure(self) -> Iterator[None]:
        try:
            yield
        except CallFailed as failure:
            cell = self._call_log.cell
            self._call_log.calls.append(
                Call("aws", "the AWS scope", error=failure.kind, message=str(failure), cell=cell)
            )
            raise


def _noted(reply: Reply, call: Call) -> Reply:
    call.error = error_in(reply)
    if call.error and not call.is_beyond_code and (said := reply["response"].get("Error", {}).get("Message")):
        call.message = f"{call.error}: {said:.200}"
    return reply


def _briefly(params: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value:.80}" for name, value in params.items() if isinstance(value, str))
