"""Parquet files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from arro3 import io
from arro3.core import RecordBatchReader

from auto_tool_agent.tools.tables.records import even_table
from auto_tool_agent.tools.tables.table import Options, Row, Table


def read_parquet(path: Path, options: Options) -> Table:
    """The file's rows, with the types that it declares."""
    try:
        batches = io.read_parquet(path)
        names = batches.schema.names
        rows = list(islice(_rows(batches, names), options.limit))
    except BaseException as error:
        if type(error).__name__ not in ("Exception", "PanicException"):  # arro3's errors have no class to import
            raise
        raise ValueError(f"It is not a sound Parquet file ({error}). Export it again, or correct its ending.") from None
    return Table(names, even_table(rows, options).rows)


def _rows(batches: RecordBatchReader, names: list[str]) -> Iterator[Row]:
    for batch in batches:
        for values in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            yield dict(zip(names, values, strict=True))
