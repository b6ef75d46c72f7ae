"""Fits pandas to the jail: its readers work with the libraries that we depend on, and say what types they found."""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from auto_tool_agent.guest.adapters import Adapters

_READERS = ("read_csv", "read_table", "read_excel", "read_json", "read_parquet")
_TYPES = {
    "empty": [],
    "boolean": ["boolean"],
    "string": ["text"],
    "mixed-integer": ["number", "text"],
    **{kind: ["number"] for kind in ("integer", "floating", "mixed-integer-float", "decimal")},
    **{kind: ["date"] for kind in ("date", "datetime", "datetime64")},
}
"""By what `infer_dtype` calls a column."""


def pandas_adapters() -> Adapters:
    return {"pandas": _adapt}


def _adapt(pandas: Any) -> None:
    for ending in ("xlsx", "xlsm", "xls", "xlsb", "ods"):
        pandas.set_option(f"io.excel.{ending}.reader", "calamine")
    # With no terminal, a printed frame would lose the columns beyond 80 characters.
    pandas.set_option("display.max_columns", 50, "display.width", 250)
    pandas.read_parquet = _or_else(pandas.read_parquet, _read_parquet)
    pandas.DataFrame.to_parquet = _or_else(pandas.DataFrame.to_parquet, _write_parquet)
    for name in _READERS:
        setattr(pandas, name, _noting_types(getattr(pandas, name)))


def _or_else(with_pyarrow: Callable[..., Any], with_duckdb: Callable[..., Any]) -> Callable[..., Any]:
    """pyarrow is too large to depend on, but a tool may name it as its own dependency."""

    @functools.wraps(with_pyarrow)
    def call(*arguments: Any, **options: Any) -> Any:
        import inspect

        try:
            return with_pyarrow(*arguments, **options)
        except ImportError:
            if not options.keys() <= inspect.signature(with_duckdb).parameters.keys():
                raise
        return with_duckdb(*arguments, **options)

    return call


def _read_parquet(path: Any, engine: str = "", columns: list[str] | None = None) -> Any:
    import shutil
    import tempfile

    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        if hasattr(path, "read"):
            with (copy := Path(folder, "frame.parquet")).open("wb") as file:
                shutil.copyfileobj(path, file)
            path = copy
        if is_a_folder := Path(path).is_dir():
            path = Path(path, "**", "[!_.]*")  # pyarrow too leaves out _SUCCESS and its like
        else:
            Path(path).open("rb").close()  # raises as pandas would, and puts the file in the run's record
        table = database.read_parquet(str(path), hive_partitioning=is_a_folder, union_by_name=True)
        names = columns or [name for name in table.columns if not name.startswith("__index_level_")]
        return table.project(", ".join('"{}"'.format(name.replace('"', '""')) for name in names)).df()


def _write_parquet(
    frame: Any, path: Any, engine: str = "", compression: str | None = "snappy", index: bool | None = None
) -> None:
    import duckdb

    has_labels = index or (index is None and any(frame.index.names))
    with duckdb.connect() as database:
        table = database.from_df(frame.reset_index() if has_labels else frame)
        table.write_parquet(os.fspath(path), compression=compression or "uncompressed")


def _noting_types(read: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(read)
    def read_and_note(*arguments: Any, **options: Any) -> Any:
        found = read(*arguments, **options)
        if arguments and isinstance(arguments[0], str | os.PathLike):
            sheet = options.get("sheet_name", arguments[1] if len(arguments) > 1 else None)
            for name, frame in found.items() if isinstance(found, dict) else [(sheet, found)]:
                if hasattr(frame, "columns"):  # and is not an iterator of chunks
                    sys.audit("auto_tool_agent.column_types", os.fspath(arguments[0]), name, _types_of(frame))
        return found

    return read_and_note


def _types_of(frame: Any) -> dict[str, list[str]]:
    """pandas takes an empty column for floats."""
    infer = sys.modules["pandas"].api.types.infer_dtype
    return {
        str(name): _TYPES.get(infer(cells), ["other"]) if cells.head(100).count() or cells.count() else []
        for name, cells in frame.items()
    }
