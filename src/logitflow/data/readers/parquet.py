"""Parquet files."""

from pathlib import Path

import pyarrow.parquet

from logitflow.data.arrow import from_arrow
from logitflow.data.columns import Column
from logitflow.data.readers.source import Options, Source


def open_parquet(path: Path, options: Options) -> Source:
    file = pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
    names = file.schema_arrow.names

    def read(wanted: list[int]) -> list[Column]:
        return [from_arrow(file.reader.read_column(index)) for index in wanted]

    return Source(names, read, options.decimal)
