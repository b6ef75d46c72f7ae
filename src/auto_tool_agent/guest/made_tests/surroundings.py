"""Where a made test runs: only made-up data is there, the clock stands still, and nothing real can be changed."""

import contextlib
import functools
import importlib
import os
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from auto_tool_agent import tools
from auto_tool_agent.guest import adapters, aws, web
from auto_tool_agent.guest.made_tests.data import NOW, Data, leaves
from auto_tool_agent.guest.made_tests.documents import bytes_of
from auto_tool_agent.guest.made_tests.world import World
from auto_tool_agent.tools import giving_up, host
from auto_tool_agent.tools.toolbox.places import WRITABLE

RUNS_A_PROGRAM = "It runs another program, which a test could not keep from the real data."
_ASKS_THE_TIME = re.compile(r"now\b|today|\btime\b|days_(since|until)|get_file_info")
_CHANGES = {"os.remove", "os.rmdir", "os.mkdir", "os.rename", "os.truncate", "os.chmod", "os.chown", "os.utime"}
_CHANGES |= {"os.link", "os.symlink", "shutil.rmtree", "sqlite3.connect"}
_PROGRAMS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork"}
_SYSTEM = ("/usr/", "/lib", "/proc/", "/sys/", "/dev/", "/etc/localtime", "/etc/mime.types", "/etc/ssl/")
_ADAPTED = {
    "requests.adapters": ["HTTPAdapter.send"],
    "urllib.request": ["AbstractHTTPHandler.do_open"],
    "httpx": ["HTTPTransport.handle_request", "AsyncHTTPTransport.handle_async_request"],
    "botocore.session": ["Session.__init__", "Session.create_client"],
    "botocore.client": ["BaseClient._make_api_call"],
    "botocore.paginate": ["PageIterator._make_request"],
    "auto_tool_agent.tools.aws.places": ["gateway"],
}
_LONGEST_FILE = 2000


@contextlib.contextmanager
def surroundings(data: Data, world: World, code: str) -> Iterator[tuple[str, dict[Path, bytes]]]:
    """Gives the temporary folder, and the files that are in it. All is put back afterwards."""
    with contextlib.ExitStack() as undo:
        scratch = os.path.realpath(tempfile.mkdtemp(prefix="made-test-"))
        undo.callback(shutil.rmtree, scratch, ignore_errors=True)
        files = _lay_out(data, scratch)
        _move_in(undo, scratch, code)
        _route_calls(undo, world, data, code)
        yield scratch, files


def guarded(scratch: str, world: World) -> contextlib.AbstractContextManager[None]:
    return _guard().watching(scratch, world)


def place_of(path: str) -> str:
    """Where a made-up file lies within the temporary folder. No `..` leads out of that."""
    return os.path.normpath(f"/root{os.path.normpath(path)}" if path.startswith("/") else f"/up/work/{path}")


def _lay_out(data: Data, scratch: str) -> dict[Path, bytes]:
    """Writes the files, and gives their bytes."""
    for folder in ("up/work", "FILES", "tmp"):
        Path(scratch, folder).mkdir(parents=True)
    files = {}
    for source in data:
        if source["kind"] == "folder":
            Path(scratch + place_of(source["path"])).mkdir(parents=True, exist_ok=True)
        elif source["kind"] == "file":
            (path := Path(scratch + place_of(source["path"]))).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content := bytes_of(source))
            os.utime(path, (NOW.timestamp() - 86_400 * (len(content) % 400),) * 2)
            files[path] = content
    return files


def changed_files(before: Mapping[Path, bytes], scratch: str) -> Iterator[Any]:
    folders = [(top, names) for top, _, names in os.walk(scratch) if not top.startswith(f"{scratch}/tmp")]
    after = {Path(top, name) for top, names in folders for name in names}
    for path in sorted(after | before.keys()):
        name = re.sub("^(up/work/|root)", "", path.relative_to(scratch).as_posix())
        if path not in after:
            yield {name: "deleted"}
        elif (content := path.read_bytes()) != before.get(path):
            is_text = content.isascii() and b"\0" not in content and len(content) < _LONGEST_FILE
            yield {name: content.decode() if is_text else "written"}


def _set(undo: contextlib.ExitStack, holder: Any, name: str, value: Any) -> None:
    undo.callback(setattr, holder, name, getattr(holder, name))
    setattr(holder, name, value)


def _move_in(undo: contextlib.ExitStack, scratch: str, code: str) -> None:
    """Gives the tool its own folders, time zone, clock and random numbers."""
    variables = {"AUTO_TOOL_AGENT_FILES": f"{scratch}/FILES", "TMPDIR": f"{scratch}/tmp", "HOME": f"{scratch}/tmp"}
    variables |= {WRITABLE: "[]", "TZ": "UTC", "AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    former = {
        name: os.environ.get(name) for name in (*variables, *(one for one in os.environ if one.startswith("AWS_")))
    }
    undo.callback(time.tzset)
    undo.callback(_set_variables, former)
    _set_variables(dict.fromkeys(former) | variables)
    time.tzset()
    undo.enter_context(contextlib.chdir(f"{scratch}/up/work"))
    for module in (tools, adapters):
        _set(undo, module, "FILES", Path(scratch, "FILES"))
    _set(undo, tempfile, "tempdir", f"{scratch}/tmp")
    _set(undo, giving_up, "reasons", [])
    _set(undo, time, "sleep", lambda _: None)
    undo.callback(random.setstate, random.getstate())
    random.seed(1)
    if _ASKS_THE_TIME.search(code):
        import time_machine

        undo.enter_context(time_machine.travel(NOW.timestamp(), tick=False))


def _set_variables(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _route_calls(undo: contextlib.ExitStack, world: World, data: Data, code: str) -> None:
    """With the jail's own adapters, so that the tool behaves here as it does in a run."""
    kinds = {source["kind"] for source in data}
    has_urls = "web" in kinds or any(
        "://" in str(leaf) for one in data if one["kind"] == "arguments" for leaf in leaves(one)
    )
    wanted = {
        "requests.adapters": "requests" in code or (has_urls and bool(re.search(r"read_table|sql\(", code))),
        "urllib.request": "urllib" in code or (has_urls and "pandas" in code),
        "httpx": "httpx" in code,
        "auto_tool_agent.tools.aws.places": "aws" in kinds or bool(re.search("read_aws|SCOPES|boto|s3://", code)),
    }
    uses_boto3 = bool(re.search("boto3|botocore|SCOPES", code))
    wanted |= {name: uses_boto3 for name in _ADAPTED if name.startswith("botocore")}
    account = _account(repr([source for source in data if source["kind"] == "scope"]))
    account.world = world
    adapt = {**web.adapters(world), **aws.adapters(account.gateway)}
    for name in filter(wanted.get, wanted):
        module = importlib.import_module(name)
        for path in _ADAPTED[name]:
            *owners, attribute = path.split(".")
            holder = functools.reduce(getattr, owners, module)
            present = getattr(holder, attribute)
            _set(undo, holder, attribute, getattr(present, "unadapted", present))
        adapt[name](module)
    if uses_boto3:
        account.lend_clients(undo)
        handlers = importlib.import_module("botocore.handlers")
        undo.callback(handlers.BUILTIN_HANDLERS.__setitem__, slice(None), list(handlers.BUILTIN_HANDLERS))
        adapt["botocore.handlers"](handlers)
    _set(undo, host, "_channel", [world])


class _Account:
    """Keeps boto3's session and clients from call to call, since making them takes longer than all the rest."""

    def __init__(self) -> None:
        self.world = World([], None)
        self.gateway = aws.BrokerGateway(lambda function, /, **arguments: self.world(function, **arguments))
        self._session: Any = None
        self._clients: dict[object, Any] = {}

    def lend_clients(self, undo: contextlib.ExitStack) -> None:
        import boto3
        from botocore.session import Session

        create = Session.create_client

        def create_once(session: Any, *given: Any, **named: Any) -> Any:
            if (key := (session, repr([given, named]))) not in self._clients:
                self._clients[key] = create(session, *given, **named)
            return self._clients[key]

        vars(self.gateway).pop("config_file", None)  # it went with the last call's folder
        _set(undo, Session, "create_client", create_once)
        _set(undo, boto3, "DEFAULT_SESSION", self._session)
        undo.callback(lambda: setattr(self, "_session", boto3.DEFAULT_SESSION))


@functools.lru_cache(maxsize=1)
def _account(scope: str) -> _Account:
    return _Account()


class _Guard:
    """Keeps a tool from the real files and the network by mistake. The jail is the boundary against more than that."""

    def __init__(self) -> None:
        self._scratch, self._world = "", World([], None)
        sys.addaudithook(self._notice)

    @contextlib.contextmanager
    def watching(self, scratch: str, world: World) -> Iterator[None]:
        self._scratch, self._world = scratch, world
        try:
            yield
        finally:
            self._scratch = ""

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._scratch:
            return
        if event in _PROGRAMS:
            raise PermissionError(RUNS_A_PROGRAM)
        if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
            raise PermissionError("A made test has no network.")
        if event in _CHANGES or event in ("open", "os.listdir", "os.scandir"):
            writes = event in _CHANGES or (event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
            for path in arguments[: 2 if event in ("os.rename", "os.link", "os.symlink") else 1]:
                if not isinstance(path, int):
                    self._check(
                        os.path.normpath(Path(os.fsdecode(path or ".").removeprefix("file://")).absolute()),
                        writes,
                        event,
                    )

    def _check(self, path: str, writes: bool, event: str) -> None:
        if path.startswith(self._scratch):
            is_data = event == "open" and not path.startswith(f"{self._scratch}/tmp")
            self._world.calls += is_data and not writes
            self._world.opened.add(path.removeprefix(self._scratch))
            if is_data and writes and path.startswith(f"{self._scratch}/root"):
                Path(path).parent.mkdir(parents=True, exist_ok=True)
        elif path != os.devnull and (writes or not (_is_a_library(path) or _is_being_imported())):
            raise PermissionError("A made test may use only its own files.")


@functools.cache
def _guard() -> _Guard:
    """An audit hook cannot be removed, so there is one."""
    return _Guard()


def _is_a_library(path: str) -> bool:
    own = str(Path(tools.__file__).parents[1])
    return path.startswith((*_SYSTEM, own, sys.prefix, sys.base_prefix)) or path.endswith((".py", ".pyc"))


def _is_being_imported() -> bool:
    """An import lists the folders of `sys.path`, and a package may read its own data."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())]
    nearest = next((file for file in files if file.startswith("sandbox/") or "importlib" in file), "")
    return "importlib" in nearest
