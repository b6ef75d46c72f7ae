"""The jail's part of a dry run: it tells the host when code reads a stand-in, and which files code would change.

Safety rests on none of this. The host withholds the calls, and the jail has the user's files only for reading.
"""

# It replaces the functions that pathlib is built on, and handles paths as they do.
# ruff: noqa: PTH100, PTH102, PTH110, PTH112, PTH113, PTH114, PTH118, PTH120

import builtins
import errno
import functools
import io
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from auto_tool_agent.guest.adapters import after_import
from auto_tool_agent.guest.channel import Call
from auto_tool_agent.guest.wire import STAND_IN

_PASS_REPLIES_ON = (
    "boto3",
    "botocore",
    "s3transfer",
    "jmespath",
    "auto_tool_agent.guest.aws",
    "auto_tool_agent.tools.aws.queries",
)
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class StandIn(dict[str, Any]):
    """A withheld write's reply. It has any key that is asked of it, and says when it is read."""

    def __init__(self, values: dict[str, Any], on_read: Callable[[], None]) -> None:
        super().__init__(values)
        self._on_read = on_read

    def __getitem__(self, key: str) -> Any:
        if key != "ResponseMetadata":
            self._read()
        return super().__getitem__(key)

    def __missing__(self, key: str) -> Any:
        return STAND_IN

    def get(self, key: str, default: Any = None) -> Any:
        if key != "ResponseMetadata":
            self._read()
        return super().get(key, default)

    def __contains__(self, key: object) -> bool:
        self._read()
        return super().__contains__(key)

    def __iter__(self) -> Iterator[str]:
        self._read()
        return super().__iter__()

    def __bool__(self) -> bool:
        self._read()
        return True

    def __eq__(self, other: object) -> bool:
        self._read()
        return self is other

    def _read(self) -> None:
        if not sys._getframe(2).f_globals.get("__name__", "").startswith(_PASS_REPLIES_ON):
            self._on_read()


class DryRun:
    def __init__(self, call: Call, trees: list[str]) -> None:
        self._call, self._last_request = call, ""
        self._has_withheld = False
        self._tell = functools.cache(lambda reason: call("lose_track", reason=reason))
        after_import({"botocore.waiter": self._skip_waiting})
        self._watch_web_replies()
        if trees:
            _Files(call, self._tell, trees).install()

    def call(self, function: str, /, **arguments: Any) -> Any:
        reply = self._call(function, **arguments)
        if function == "function" and reply == STAND_IN:
            return self._stand_in({STAND_IN: STAND_IN}, arguments["name"])
        if function == "http" and reply["reason"] == STAND_IN:
            self._last_request = f"{arguments['method']} {arguments['url'].partition('?')[0]}"
        return reply

    def watch(self, gateway: Any) -> None:
        send = gateway.call

        def call(place: Any, operation: Any, *rest: Any, **named: Any) -> Any:
            response = send(place, operation, *rest, **named)
            if response.get("ResponseMetadata", {}).get("RequestId") != STAND_IN:
                return response
            self._has_withheld = True
            return self._stand_in(response, f"{operation.service_model.service_name}:{operation.name}")

        gateway.call = call

    def _stand_in(self, values: dict[str, Any], target: str) -> StandIn:
        return StandIn(values, lambda: self._needed(target))

    def _needed(self, target: str) -> None:
        self._tell(f"the code needed the reply of {target}")

    def _skip_waiting(self, waiters: Any) -> None:
        """What a withheld write would have brought about never comes."""
        wait = waiters.Waiter.wait
        waiters.Waiter.wait = lambda waiter, **params: None if self._has_withheld else wait(waiter, **params)

    def _watch_web_replies(self) -> None:
        """Libraries read a body whether or not the code wants it, so only decoding it counts."""
        loads = json.loads

        def load(text: Any, **options: Any) -> Any:
            is_stand_in = self._last_request and text == (STAND_IN if isinstance(text, str) else STAND_IN.encode())
            return self._stand_in({STAND_IN: STAND_IN}, self._last_request) if is_stand_in else loads(text, **options)

        def watch_text(models: Any) -> None:
            decode = models.Response.text.fget

            def text(response: Any) -> str:
                decoded: str = decode(response)
                if decoded == STAND_IN and sys._getframe(1).f_globals is not vars(models):
                    self._needed(self._last_request)
                return decoded

            models.Response.text = property(text)

        vars(json)["loads"] = load
        after_import({"requests.models": watch_text, "httpx._models": watch_text})


class _Files:
    """Sends what Python code writes in the user's folders to scratch copies, which it then reads back."""

    def __init__(self, call: Call, lose_track: Callable[[str], None], trees: list[str]) -> None:
        self._lose_track = lose_track
        self._list = functools.cache(lambda action, path: call("withhold_file", action=action, path=path))
        self._trees = tuple(os.path.join(tree, "") for tree in trees)
        own = (os.environ["TMPDIR"], os.environ["AUTO_TOOL_AGENT_FILES"])
        self._own = tuple(os.path.join(folder, "") for folder in own)
        self._copies: dict[str, str] = {}
        """By real path. That of a deleted file does not exist."""

    def install(self) -> None:
        vars(builtins)["open"] = vars(io)["open"] = self._opening(io.open, "file", _mode_writes)
        vars(os)["open"] = self._opening(os.open, "path", _flags_write)
        changes = {"remove": "delete", "unlink": "delete", "rmdir": "delete", "mkdir": "make folder"}
        for name, action in (changes | dict.fromkeys(["chmod", "utime", "truncate"], "write")).items():
            vars(os)[name] = self._changing(vars(os)[name], action)
        vars(shutil)["rmtree"] = self._changing(shutil.rmtree, "delete")
        for name in ("rename", "replace"):
            vars(os)[name] = self._renaming(vars(os)[name])
        vars(os)["stat"] = self._opening(os.stat, "path", lambda *_, **__: False)
        sys.addaudithook(self._notice)

    def _opening(self, function: Any, keyword: str, writes: Callable[..., bool]) -> Any:
        def opened(*arguments: Any, **named: Any) -> Any:
            path, *rest = arguments or [named.pop(keyword)]
            if real := self._users(path):
                path = self._copy(real, "write") if writes(*rest, **named) else self._copies.get(real, path)
            return function(path, *rest, **named)

        return opened

    def _changing(self, function: Any, action: str) -> Any:
        def change(path: Any, *rest: Any, **named: Any) -> Any:
            if not (real := self._users(path)):
                return function(path, *rest, **named)
            exists = os.path.exists(real)
            if action == "make folder" and exists:
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)
            if action != "make folder" and not exists and not (named.get("ignore_errors") or os.path.islink(real)):
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
            return function(self._copy(real, action), *rest, **named) if action != "delete" else self._delete(real)

        return change

    def _renaming(self, function: Any) -> Any:
        def rename(src: Any, dst: Any, **named: Any) -> Any:
            old, new = self._users(src), self._users(dst)
            if old and os.path.isdir(old):
                self._lose_track(f"the code would move the folder {old}")
            source = self._copy(old, "delete") if old else src
            return function(source, self._copy(new, "write") if new else dst, **named)

        return rename

    def _delete(self, real: str) -> None:
        self._list("delete", real)
        self._copies[real] = _unused_path()

    def _copy(self, real: str, action: str) -> str:
        self._list(action, real)
        if real not in self._copies:
            copy = _unused_path()
            if os.path.isfile(real):
                shutil.copyfile(real, copy)
            elif os.path.isdir(real):
                os.mkdir(copy)
            self._copies[real] = copy
        return self._copies[real]

    def _users(self, path: Any) -> str:
        """Its real path, if it lies in a folder that a real run could change."""
        if not isinstance(path, str | bytes | os.PathLike):
            return ""
        folder, name = os.path.split(os.path.abspath(os.fsdecode(path)))
        inside = os.path.join(real := os.path.join(os.path.realpath(folder), name), "")
        return real if inside.startswith(self._trees) and not inside.startswith(self._own) else ""

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("subprocess.Popen", "os.system"):
            self._lose_track("the code started a program, whose changes to files cannot be listed")
        elif event in ("os.listdir", "os.scandir") and self._copies:
            folder = self._users(arguments[0] or ".")
            if any(os.path.dirname(path) == folder for path in list(self._copies)):
                self._lose_track(f"the code listed {folder}, which an earlier write would have changed")


def _unused_path() -> str:
    return os.path.join(tempfile.gettempdir(), f"copy-{os.urandom(8).hex()}")


def _mode_writes(mode: str = "r", *_: Any, **__: Any) -> bool:
    return not set(mode).isdisjoint("wax+")


def _flags_write(flags: int, *_: Any, **__: Any) -> bool:
    return bool(flags & _WRITING_FLAGS)
