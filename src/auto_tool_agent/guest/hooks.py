"""Adapts a library only when written code imports it, so that the jail starts without any of them."""

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

Adapters = Mapping[str, Callable[[Any], None]]


def after_import(adapters: Adapters) -> None:
    """Calls each adapter with the module of that name, as soon as it has been imported."""
    sys.meta_path.insert(0, _AdaptingFinder(adapters))
    for name in adapters.keys() & sys.modules.keys():
        adapters[name](sys.modules[name])


class _AdaptingFinder:
    def __init__(self, adapters: Adapters) -> None:
        self._adapters = adapters

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self._adapters else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: ModuleType) -> None:
                execute(module)
                self._adapters[name](module)

            spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec
