"""Adapts a library to the jail when written code imports it, so that the jail starts without any of them.

The adapters that send calls to the broker are in `aws` and `web`.
"""

import contextlib
import functools
import itertools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from auto_tool_agent.tools import FILES

Adapters = Mapping[str, Callable[[Any], None]]
_WRITE_AHEAD = slice(18, 20), b"\2\2"  # in the file's header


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


def after_import(adapters: Adapters) -> None:
    """Calls each adapter with the module of that name, as soon as it has been imported."""
    sys.meta_path.insert(0, _AdaptingFinder(adapters))
    for name in adapters.keys() & sys.modules.keys():
        adapters[name](sys.modules[name])


def chart_adapters() -> Adapters:
    """matplotlib leaves each chart in FILES, since a jail has no screen and its working folder is read-only."""
    return {"matplotlib.figure": _adapt_figure, "matplotlib.pyplot": _adapt_pyplot}


def database_adapters() -> Adapters:
    """sqlite3 reads a database in write-ahead mode, which would otherwise need to write beside it.

    DuckDB keeps within the jail's memory also where a cell uses it directly.
    """
    return {"sqlite3": _adapt_sqlite, "duckdb": _adapt_duckdb}


def figure_of(value: Any) -> Any:
    """The figure that the value stands for, if it is one, a part of one, or pyplot itself."""
    if (pyplot := sys.modules.get("matplotlib.pyplot")) and value is pyplot:
        return pyplot.gcf()
    artist = sys.modules.get("matplotlib.artist")
    return value.get_figure(root=True) if artist and isinstance(value, artist.Artist) else None


def saved(figure: Any) -> str:
    """The path of a file that shows the figure as it is now."""
    if figure.stale or not hasattr(figure, "saved_as"):
        figure.savefig(_new_file(), bbox_inches="tight")
    return str(figure.saved_as)


def _new_file() -> Path:
    """Claims the name by making the file, since other agents may share the folder."""
    for number in itertools.count(1):
        path = FILES / ("chart.png" if number == 1 else f"chart-{number}.png")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return path


def _adapt_figure(module: Any) -> None:
    save = module.Figure.savefig

    @functools.wraps(save)
    def savefig(figure: Any, fname: Any, **options: Any) -> None:
        if not isinstance(fname, str | os.PathLike):
            save(figure, fname, **options)
            return
        path = FILES / fname
        if not path.suffix and not options.get("format"):
            path = path.with_suffix(".png")
        if path.is_relative_to(FILES):
            path.parent.mkdir(parents=True, exist_ok=True)
        save(figure, path, **options)
        figure.saved_as, figure.stale = path, False

    module.Figure.savefig = savefig
    module.Figure.show = lambda figure, warn=True: saved(figure)


def _adapt_pyplot(pyplot: Any) -> None:
    def show(*_: Any, **__: Any) -> str | list[str] | None:
        """Saves and closes the open figures, and gives their paths."""
        paths = [saved(pyplot.figure(number)) for number in pyplot.get_fignums()]
        pyplot.close("all")
        return paths[0] if len(paths) == 1 else paths or None

    pyplot.show = show
    # pyplot's own draws the figure a second time, for a screen.
    pyplot.savefig = functools.wraps(pyplot.savefig)(lambda *given, **options: pyplot.gcf().savefig(*given, **options))


def _adapt_duckdb(duckdb: Any) -> None:
    from auto_tool_agent.tools.tables.engine import settings

    connect, numbers = duckdb.connect, itertools.count()

    def connect_within_limits(database: Any = ":memory:", read_only: bool = False, config: Any = None) -> Any:
        # Connections to one database must have the same settings, and two databases must not spill to one folder.
        name = next(numbers) if database in ("", ":memory:") else hash(str(database))
        defaults = settings(Path(os.environ["TMPDIR"])) | {"temp_directory": f"{os.environ['TMPDIR']}/spill-{name}"}
        return connect(database, read_only, {} if database == ":default:" else defaults | (config or {}))

    duckdb.connect = connect_within_limits
    duckdb.set_default_connection(connect_within_limits())


def _adapt_sqlite(sqlite3: Any) -> None:
    connect = sqlite3.connect

    def connect_anywhere(database: Any, *arguments: Any, **options: Any) -> Any:
        with contextlib.suppress(OSError, TypeError):
            path = Path(database).absolute()
            with path.open("rb") as file:
                is_write_ahead = file.read(20)[_WRITE_AHEAD[0]] == _WRITE_AHEAD[1]
            if is_write_ahead and not _is_writable(path):
                database, options = _read_only_uri(path), options | {"uri": True}
        return connect(database, *arguments, **options)

    sqlite3.connect = connect_anywhere


def _is_writable(path: Path) -> bool:
    """By trying, since `os.access` knows nothing of Landlock."""
    try:
        os.close(os.open(path, os.O_RDWR))
    except OSError:
        return False
    return True


def _read_only_uri(path: Path) -> str:
    import shutil
    import tempfile

    log = Path(f"{path}-wal")
    if not log.exists():
        return f"{path.as_uri()}?immutable=1"
    copy = Path(tempfile.mkdtemp(), path.name)  # the newest rows are still in the log
    shutil.copyfile(path, copy)
    shutil.copyfile(log, f"{copy}-wal")
    return f"{copy.as_uri()}?mode=ro"
