"""Calls a tool on made-up data, and gives its result in a form that can be pinned."""

import ast
import contextlib
import hashlib
import importlib
import inspect
import io
import json
import re
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from itertools import islice
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from auto_tool_agent.guest.made_tests.code import WATCHER, Watched, Watcher
from auto_tool_agent.guest.made_tests.data import NOW, Data, mapped
from auto_tool_agent.guest.made_tests.documents import served
from auto_tool_agent.guest.made_tests.surroundings import changed_files, guarded, surroundings
from auto_tool_agent.guest.made_tests.world import World
from auto_tool_agent.guest.plain import plain

_SQL_CLOCK = re.compile(r"\b(current_date|today\(\))|\b(?:current_timestamp\b|now\(\))", re.I)
_ROOT = r"(?<![^\s'\"(=])/"
_USUAL_ROOTS = ("tmp", "home", "Users", "root", "var", "mnt", "srv", "opt", "work", "workspaces", "private", "etc")
_MOST_ROWS = 5000
_UNCLEAR = (TypeError, LookupError, ArithmeticError, AttributeError, NameError, StopIteration, RuntimeError, ValueError)


@dataclass(frozen=True)
class Raised:
    """The result of a call that failed. Only the kind is pinned, since wording differs between versions of Python."""

    kind: str
    message: str = field(default="", compare=False, repr=False)
    is_clear: bool = field(default=True, compare=False, repr=False)
    """Whether the tool or a reader said what is wrong, and did not just trip."""


@dataclass(frozen=True)
class Trial:
    result: Any
    world: World
    watcher: Watcher
    seconds: float
    """Of the processor."""


def in_brief(result: Any) -> str:
    """Stands for a result that is too long to write out."""
    digest = hashlib.sha256(json.dumps(result, sort_keys=True, default=repr).encode()).hexdigest()[:12]
    return f"{len(result)} rows, digest {digest}" if isinstance(result, list) else f"digest {digest}"


class Runner:
    def __init__(self, name: str, beside: str = "", *, in_order: bool = True, sources: Mapping[str, str] = {}) -> None:
        """The tool and those that it imports are in `sources`, or else in files `beside` this one."""
        self.name, self.in_order, self.sources = name, in_order, dict(sources)
        self._folder = Path(beside).absolute().parent
        self._compiled: dict[tuple[str, bool], CodeType] = {}
        self._watcher: Watcher | None = None
        self._scratch, self._roots = "", re.compile(_ROOT)

    def __call__(self, data: Data, page_size: int | None = None) -> Any:
        return self.trial(data, page_size).result

    def trial(self, data: Data, page_size: int | None = None, is_watched: bool = False) -> Trial:
        world, watcher, code = World(data, page_size), Watcher(), self._read_sources()
        self._watcher = watcher if is_watched else None
        roots = {*_USUAL_ROOTS, *(one["path"].split("/")[1] for one in data if one.get("path", "").startswith("/"))}
        self._roots = re.compile(rf"{_ROOT}(?=({'|'.join(map(re.escape, roots))})\b)")
        with surroundings(data, world, code) as (self._scratch, before), self._serving_tools():
            started = time.process_time()
            with guarded(self._scratch, world), contextlib.redirect_stdout(io.StringIO()):
                result = self._result(data)
            seconds = time.process_time() - started
            changes = [*sorted(map(self._pinnable, world.writes), key=repr), *changed_files(before, self._scratch)]
        is_plain = isinstance(result, Raised) or not changes
        return Trial(result if is_plain else {"returned": result, "changed": changes}, world, watcher, seconds)

    def _result(self, data: Data) -> Any:
        given = served(next((one["content"] for one in data if one["kind"] == "arguments"), {}))
        given = {name: _as_argument(mapped(value, self._rooted)) for name, value in given.items()}
        try:
            function = getattr(importlib.import_module(f"sandbox.{self.name}"), self.name)
            return self._pinnable(_call(function, given))
        except (Exception, SystemExit) as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            is_own = last.filename.startswith("sandbox/")
            is_meant = self._line_at(last).startswith("raise") if is_own else "auto_tool_agent" in last.filename
            is_clear = is_meant or not isinstance(error, _UNCLEAR)
            return Raised(type(error).__name__, str(error).replace(self._scratch, ""), is_clear)

    def _line_at(self, frame: traceback.FrameSummary) -> str:
        return self.sources[Path(frame.filename).stem].splitlines()[(frame.lineno or 1) - 1].strip()

    def _pinnable(self, value: Any) -> Any:
        def steady(leaf: Any) -> Any:
            if isinstance(leaf, str):
                return str(leaf).replace(f"{self._scratch}/root", "").replace(f"{self._scratch}/", "")
            return float(f"{leaf:.10g}") if isinstance(leaf, float) else leaf

        return mapped(plain(value), steady) if self.in_order else _in_any_order(mapped(plain(value), steady))

    def _rooted(self, value: Any) -> Any:
        return self._roots.sub(lambda _: f"{self._scratch}/root/", value) if isinstance(value, str) else value

    def _read_sources(self) -> str:
        wanted = {self.name}
        while missing := wanted - self.sources.keys():
            self.sources |= {name: (self._folder / f"{name}.py").read_text("utf-8") for name in missing}
            wanted = {*re.findall(r"^\s*(?:from|import) sandbox\.(\w+)", "\n".join(self.sources.values()), re.M)}
        return "\n".join(self.sources.values())

    @contextlib.contextmanager
    def _serving_tools(self) -> Iterator[None]:
        """Each call imports them anew, since a tool may make a client or keep a cache as it is imported."""
        names = ["sandbox", *(f"sandbox.{name}" for name in self.sources)]
        former = {name: sys.modules.pop(name) for name in names if name in sys.modules}
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            for name in names:
                sys.modules.pop(name, None)
            sys.modules.update(former)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_ours = name == "sandbox" or (name.startswith("sandbox.") and name.partition(".")[2] in self.sources)
        return ModuleSpec(name, self, is_package=name == "sandbox") if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if name := module.__name__.partition(".")[2]:
            if (key := (name, bool(self._watcher))) not in self._compiled:
                tree = _Redirected().visit(ast.parse(self.sources[name]))
                tree = ast.fix_missing_locations(Watched(name).visit(tree) if self._watcher else tree)
                self._compiled[key] = compile(tree, f"sandbox/{name}.py", "exec")
            vars(module).update({WATCHER: self._watcher, "_made_tests_rooted": self._rooted})
            exec(self._compiled[key], vars(module))


class _Redirected(ast.NodeTransformer):
    """Points the code's absolute paths at the temporary folder, and stops the clock in its queries."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, str):
            return node
        if re.search(r"\b(select|where)\b", node.value, re.I):
            node.value = _SQL_CLOCK.sub(
                lambda one: f"DATE '{NOW:%F}'" if one[1] else f"TIMESTAMP '{NOW:%F %T}'", node.value
            )
        call = ast.Call(ast.Name("_made_tests_rooted", ast.Load()), [node], [])
        return ast.copy_location(call, node) if re.search(rf"{_ROOT}\w", node.value) else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        """A slash that follows a field is no root."""
        parts = [
            one if place and str(getattr(one, "value", "")).startswith("/") else self.visit(one)
            for place, one in enumerate(node.values)
        ]
        node.values = [ast.FormattedValue(one, -1, None) if isinstance(one, ast.Call) else one for one in parts]
        return node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.pattern:
        return node


def _call(function: Any, given: dict[str, Any]) -> Any:
    """By position if the names have changed, and less the arguments that it no longer takes."""
    parameters = inspect.signature(function).parameters
    if any(one.kind is one.VAR_KEYWORD for one in parameters.values()) or given.keys() <= parameters.keys():
        ordered = {name: given[name] for name in parameters if name in given}
        bound = inspect.BoundArguments(inspect.signature(function), ordered)
    else:
        bound = inspect.signature(function).bind(*list(given.values())[: len(parameters)])
    value = function(*bound.args, **bound.kwargs)
    if isinstance(value, Iterator):  # it may have no end
        return list(islice(value, _MOST_ROWS))
    return importlib.import_module("asyncio").run(value) if inspect.iscoroutine(value) else value


def _as_argument(value: Any) -> Any:
    return Path(value["as Path"]) if isinstance(value, dict) and "as Path" in value else value


def _in_any_order(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _in_any_order(value[key]) for key in sorted(value)}
    return sorted(map(_in_any_order, value), key=repr) if isinstance(value, list) else value
