"""Serves the host functions that this run was given, and notes each call in the call log."""

import contextlib
import keyword
from collections.abc import Iterable
from typing import Any, NoReturn

from auto_tool_agent.broker.call_log import Call, CallLog
from auto_tool_agent.broker.writes import WriteLog
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.grants import Grants, PendingCall, Right
from auto_tool_agent.core.host_function import HostFunction
from auto_tool_agent.guest import wire
from auto_tool_agent.guest.known import CELL_FUNCTIONS

_SUBJECT_CHARACTERS = 120


class HostFunctions:
    def __init__(self, call_log: CallLog, grants: Grants, writes: WriteLog) -> None:
        self.functions: dict[str, HostFunction] = {}
        self.may_have_changed = False
        """Whether one that changes things has been called, even if it then failed."""
        self._call_log, self._grants, self._writes = call_log, grants, writes

    def add(self, functions: Iterable[HostFunction]) -> None:
        for function in functions:
            name = function.name
            if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("__"):
                raise UsageError(f'A cell cannot call a function named "{name}". Give it a plain Python name.')
            if name in (*self.functions, *CELL_FUNCTIONS, "print", "tool"):
                raise UsageError(f'There is already a function named "{name}". Give this one another name.')
            self.functions[name] = function

    def may_change(self) -> list[str]:
        return [name for name, function in self.functions.items() if function.changes and self._is_granted(function)]

    def call(self, name: str, positional: list[Any], named: dict[str, Any]) -> Any:
        shown = ", ".join([*map(repr, positional), *(f"{key}={value!r}" for key, value in named.items())])
        call = Call("function", name, subject=shown[:_SUBJECT_CHARACTERS])
        with self._call_log.recording(call):
            if not (function := self.functions.get(name)):
                raise wire.CallFailed("refused", f"This run was not given the function {name}. Do without it.")
            if function.schema is not None:
                positional, named = [], _by_name(function, positional, named)
            self._writes.check_arguments(name, shown, function.changes)
            right, description = Right("tool", name), f"{name}({shown})"
            if function.changes and self._writes.is_dry:
                self._writes.withhold(
                    call, {}, PendingCall(right, description, description), self._is_granted(function)
                )
                return wire.STAND_IN
            if function.needs_grant and not self._grants.obtain(right, description, name, description):
                call.flag = right.flag
                raise wire.CallFailed("refused", f"{name} may change things, so it needs a grant: {right.flag}")
            asked_for = None if self._is_granted(function) else right
            with self._writes.making(call, asked_for, {}) if function.changes else contextlib.nullcontext():
                self.may_have_changed |= function.changes
                value = _called(function, positional, named)
                call.changed = function.changes
            return _sendable(value, name)

    def _is_granted(self, function: HostFunction) -> bool:
        return not function.needs_grant or self._grants.holds(Right("tool", function.name))


def _by_name(function: HostFunction, positional: list[Any], named: dict[str, Any]) -> dict[str, Any]:
    given = dict(zip((function.schema or {}).get("properties", {}), positional, strict=False))
    if len(given) < len(positional) or given.keys() & named.keys():
        raise wire.CallFailed("parameters", f"Too many arguments, or one given twice. Call it as {function.heading}")
    return given | named


def _called(function: HostFunction, positional: list[Any], named: dict[str, Any]) -> Any:
    try:
        return function.call(*positional, **named)
    except wire.CallFailed:
        raise
    except (Exception, SystemExit) as error:
        kinds = {"timeout": TimeoutError, "connection": ConnectionError}
        kind = next((kind for kind, its_type in kinds.items() if isinstance(error, its_type)), "invalid")
        raise wire.CallFailed(kind, f"{function.name} raised {type(error).__name__}: {error}") from error


def _sendable(value: Any, name: str) -> Any:
    """As it is, if the wire can carry it. Else as an answer would be: a record as a dict, a generator as a list."""
    try:
        wire.encode({"value": value}, _refuse_stream)
    except (TypeError, ValueError, RecursionError):
        from auto_tool_agent.guest.plain import plain

        try:
            return plain(value)
        except Exception as error:
            reason = str(error).replace("The answer holds", "It holds")
            raise wire.CallFailed("invalid", f"What {name} returned cannot be sent to a cell. {reason}") from error
    return value


def _refuse_stream(_: object) -> NoReturn:
    raise TypeError
