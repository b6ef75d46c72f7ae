"""Serves `sandbox.NAME` from the sources that the host sent, and counts the calls of each tool."""

import functools
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec
from pathlib import PurePath
from types import GeneratorType, ModuleType
from typing import Any, NamedTuple

from auto_tool_agent.guest.failure import remember_source, summary

_NOT_THERE = re.compile(r"NoSuch(Bucket|Key|Entity|HostedZone)\b|NotFound|NonExistent|\b404\b|No files? (found|match)")


class RealCall(NamedTuple):
    """A call that returned, from which the tool's tests are made."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    cell: str = ""
    paths: Mapping[str, bool] = {}
    """What its cell read, each with whether it is a folder."""


class ToolLoader:
    """No file and no bytecode cache is involved, so a tool rewritten a moment later is never stale."""

    def __init__(self) -> None:
        self.sources: dict[str, str] = {}
        self._uses: dict[str, dict[str, Any]] = {}
        self.calls: dict[str, RealCall] = {}
        """The first call of each tool that returned, since this was last cleared."""
        sys.meta_path.insert(0, self)

    def update(self, sources: Mapping[str, str]) -> bool:
        """Takes new sources. If one replaces another, every tool is unloaded, since tools import each other."""
        replaced = any(self.sources.get(name, source) != source for name, source in sources.items())
        self.sources.update(sources)
        if replaced:
            for module in ["sandbox", *(f"sandbox.{name}" for name in self.sources)]:
                sys.modules.pop(module, None)
        return replaced

    def take_uses(self) -> dict[str, dict[str, Any]]:
        """For each tool called since the last time: how often it returned and failed, and its last error."""
        uses, self._uses = self._uses, {}
        return uses

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, tool = name.partition(".")
        if package != "sandbox" or (tool and tool not in self.sources):
            return None
        return ModuleSpec(name, self, is_package=not tool)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if name := module.__name__.partition(".")[2]:
            remember_source(f"sandbox/{name}.py", self.sources[name])
            exec(compile(self.sources[name], f"sandbox/{name}.py", "exec"), vars(module))
            setattr(module, name, self._counted(name, getattr(module, name)))

    def _counted(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def read(rows: Iterator[Any], given: list[Any]) -> Iterator[Any]:
            try:
                yield from rows
            except Exception as error:
                self._count(name, error, given)
                raise
            self._count(name, None)

        @functools.wraps(function)
        def counted(*arguments: Any, **options: Any) -> Any:
            given = [*arguments, *options.values()]
            try:
                value = function(*arguments, **options)
            except Exception as error:
                self._count(name, error, given)
                raise
            self.calls.setdefault(name, RealCall(function, arguments, options))
            if isinstance(value, GeneratorType):  # it has shown nothing until it has been read
                return read(value, given)
            self._count(name, None)
            return value

        return counted

    def _count(self, name: str, error: Exception | None, given: Sequence[Any] = ()) -> None:
        use = self._uses.setdefault(name, {"returned": 0, "failed": 0, "error": "", "misused": 0})
        use["failed" if error else "returned"] += 1
        if error:
            use["error"] = summary(error)
            use["misused"] += _is_the_callers_mistake(error, given)


def _is_the_callers_mistake(error: Exception, given: Sequence[Any]) -> bool:
    """The arguments do not fit the signature, or one names a file, a column or a resource that is not there."""
    if isinstance(error, TypeError) and error.__traceback__ and not error.__traceback__.tb_next:
        return True
    items = [item for one in given for item in (one if isinstance(one, list | tuple) else [one])]
    texts = [str(item) for item in items if isinstance(item, str | PurePath) and str(item)]
    if isinstance(error, LookupError):  # its message may list the keys that there are
        return any(re.match(rf"\W*{re.escape(text)}(?!\w)", str(error)) for text in texts)
    is_named = any(text in str(error) for text in texts)
    if isinstance(error, FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError):
        return is_named
    is_unreadable = isinstance(error, ValueError) and any(str(error).endswith(repr(text)) for text in texts)
    return is_unreadable or bool(texts and _NOT_THERE.search(summary(error)))
