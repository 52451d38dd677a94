"""Parquet files."""

import base64
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from logitflow.columns.arrow import from_arrow
from logitflow.columns.column import Categories, Column, as_categories
from logitflow.data.readers.source import Options, Source

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def open_parquet(path: Path, options: Options) -> Source:
    file = open_file(path)
    names = [name for name in file.schema_arrow.names if not _PANDAS_INDEX.fullmatch(name)]
    categorical = _categorical(file)

    def read(wanted: list[int]) -> list[Column]:
        columns = {names[index]: read_column(file, names[index]) for index in wanted}
        for name in categorical.intersection(columns):
            if not isinstance(columns[name], Categories):
                columns[name] = as_categories(columns[name])
        return [columns[names[index]] for index in wanted]

    return Source(names, read, options.decimal)


def open_file(path: str | Path) -> Any:
    return pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False)


def read_column(file: Any, name: str) -> Column:
    """One at a time, so that the data is never held twice."""
    return from_arrow(file.read([name], use_threads=False)[name])


def _categorical(file: Any) -> set[str]:
    """Categories of numbers come back as plain numbers, though the stored schema tells. Their
    order is not in the file, so they ascend."""
    if not (stored := (file.metadata.metadata or {}).get(b"ARROW:schema")):
        return set()
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored)))
    return {field.name for field in schema if pa.types.is_dictionary(field.type)}
