"""Makes one AWS call for the jail, if the policy or a person allows it."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from auto_tool_agent.broker.aws import resources
from auto_tool_agent.broker.aws.coverage import refuse_after_a_loss
from auto_tool_agent.broker.aws.listings import page_of
from auto_tool_agent.broker.aws.policy import MASK, Verdict, holds_mask, holds_secrets, judge, mask_secrets
from auto_tool_agent.broker.aws.queries import Queries
from auto_tool_agent.broker.aws.read_ahead import ReadAhead
from auto_tool_agent.broker.aws.request import START_OF_AN_UPLOAD, Request
from auto_tool_agent.broker.aws.sessions import Sessions
from auto_tool_agent.broker.aws.transport import Reply, Transport, error_in
from auto_tool_agent.broker.call_log import Call, CallLog, Repeats
from auto_tool_agent.broker.writes import WriteLog
from auto_tool_agent.core.events import CallMade, Emit, Warned
from auto_tool_agent.core.grants import Grants, PendingCall, Right
from auto_tool_agent.guest.wire import STAND_IN, CallFailed

_PAGE_TOKEN = re.compile(r"(Token|Marker|StartKey)$")


class AwsCaller:
    def __init__(self, sessions: Sessions, call_log: CallLog, grants: Grants, emit: Emit, writes: WriteLog) -> None:
        self._writes = writes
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
        if self._writes.is_dry:
            self._check_for_dry_run(request, verdict)
        reply = self._write(request, verdict, call) if verdict.writes else self._read(request, verdict, call)
        account = self._sessions.account(request.profile)
        if verdict.passes and not self._grants.holds(Right("aws", request.name, account)):
            self._mask(request, reply["response"])
        elif not (call.error or call.withheld) and holds_secrets(request.operation, verdict, reply["response"]):
            self._grants.secrets_shown.add(request.name)
        return reply

    def _read(self, request: Request, verdict: Verdict, call: Call) -> Reply:
        if verdict.objection:
            self._require_grant(request, verdict.objection, call)
        request = replace(request, profile=self._sessions.name_in_scope(request.profile))
        reply = _noted(self._read_ahead.read(request) if verdict.passes else self._transport.send(request), call)
        if not call.error:
            call.page = page_of(request, reply["response"])
        return reply

    def _right_for(self, request: Request) -> tuple[Right, bool]:
        """Also whether it is held. As in IAM, s3:PutObject covers a multipart upload, with all of its parts."""
        right = Right("aws", request.name, self._sessions.account(request.profile))
        if request.upload_id in self._uploads or self._grants.holds(right):
            return right, True
        if request.name == START_OF_AN_UPLOAD:
            right = Right("aws", "s3:PutObject", right.account)
        return right, self._grants.holds(right)

    def _require_grant(self, request: Request, objection: str, call: Call, fingerprint: str = "") -> None:
        right, is_held = self._right_for(request)
        note = "" if fingerprint else f"It {objection}."  # why a write needs approval goes without saying
        if not (is_held or self._grants.obtain(right, request.description, request.tool, fingerprint, note)):
            call.flag = right.flag
            raise CallFailed("refused", f"{request.name} is refused: it {objection}. To allow it: {right.flag}")

    def _write(self, request: Request, verdict: Verdict, call: Call) -> Reply:
        refuse_after_a_loss(request.name, self._call_log.calls)
        account, operation = self._sessions.account(request.profile), request.operation
        fingerprint = request.fingerprint(account) or ""
        if not self._writes.is_dry:
            self._require_grant(request, verdict.objection, call, fingerprint)
        if self._masked and holds_mask(request.params):
            flags = " ".join(Right("aws", name).flag for name in sorted(self._masked))
            danger = f'it would write "{MASK}" over a real value'
            raise CallFailed("refused", f"{request.name} is refused: {danger}. To read the values: {flags}")
        call.account = account
        if self._writes.is_dry:
            return self._withhold(request, call, fingerprint)
        if fingerprint:
            self._repeats.check(fingerprint, request.description)
        self._read_ahead.drop()
        right, is_held = self._right_for(request)
        named = resources.named_in(operation, request.params)
        # The errors are sorted within, so that the record can tell a lost reply from a call that was never sent.
        with self._writes.making(call, None if is_held else right, named) as write:
            with self._sessions.sorted_errors(request.profile):
                reply = _noted(self._transport.send(request), call)
            call.changed = not call.error
            if call.changed:
                write["resources"] = resources.changed_by(operation, request.params, reply["response"])
        if call.changed and fingerprint:
            self._repeats.record(fingerprint)
        if call.changed and request.name == START_OF_AN_UPLOAD:
            self._uploads.add(reply["response"]["UploadId"])
        return reply

    def _withhold(self, request: Request, call: Call, fingerprint: str) -> Reply:
        operation, call.withheld = request.operation, True
        if request.upload_id != STAND_IN:  # else its upload has been listed already
            resources.check_parameters(operation, request.params)
            named, (right, is_held) = resources.named_in(operation, request.params), self._right_for(request)
            ids, description = _flat(named), request.description
            unshown = "".join(f", {one}" for one in ids if one not in description)  # a description cuts lists short
            pending = PendingCall(right, f"{description} of {call.account}{unshown}", fingerprint)
            self._writes.withhold(call, named, pending, is_held)
            self._writes.touch(self._place_of(request), [*ids, resources.subject_of(operation)])
        if resources.gives_rows(operation, request.params):
            self._writes.lose_track(f"the code needed the rows of {request.name}")
        return {"response": resources.stand_in_for(operation)}

    def _check_for_dry_run(self, request: Request, verdict: Verdict) -> None:
        """A later page belongs to a listing that began before the writes which lie between its pages."""
        if request.upload_id != STAND_IN:
            self._writes.check_arguments(request.name, request.params, verdict.writes)
        if self._writes.withheld and not verdict.writes and not any(map(_PAGE_TOKEN.search, request.params)):
            names = resources.seen_by(request.operation, request.params)
            self._writes.check_read(request.name, self._place_of(request), names)

    def _place_of(self, request: Request) -> str:
        return f"{request.name.partition(':')[0]} {self._sessions.account(request.profile)} {request.region}"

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


def _flat(named: resources.Resources) -> list[str]:
    return [one for ids in named.values() for one in ids]


def _briefly(params: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value:.80}" for name, value in params.items() if isinstance(value, str))
