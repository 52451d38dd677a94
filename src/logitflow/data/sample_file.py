"""The sample's file: Parquet that any tool opens, with the rest as JSON in its metadata."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from logitflow.columns.arrow import to_arrow
from logitflow.columns.column import Categories, Column, conform
from logitflow.data.readers.parquet import open_file, read_column
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Account, Roles, Sample

_KEY, _PLACE = b"logitflow", ".row"


def write_sample(sample: Sample, path: str | Path) -> None:
    about = {
        "roles": asdict(sample.roles),
        "recipe": asdict(sample.recipe),
        "account": asdict(sample.account),
        "categories": {
            n: c.outline() for n, c in sample.frame.items() if isinstance(c, Categories)
        },
    }
    columns = {_PLACE: sample.places, **sample.frame}
    table = pa.Table.from_arrays(list(map(to_arrow, columns.values())), list(columns))
    pyarrow.parquet.write_table(
        table.replace_schema_metadata({_KEY: json.dumps(about)}),
        path,
        row_group_size=len(sample),
        compression="none",  # every job reads it, and measurements hardly compress
        use_dictionary=list(about["categories"]),
        write_statistics=False,
    )


def read_sample(path: str | Path, predictors: Iterable[str] | None = None) -> Sample:
    """With `predictors`, only those columns and the ones that any model needs are read."""
    file = open_file(path)
    about = json.loads(file.schema_arrow.metadata[_KEY])
    roles, account = Roles(**about["roles"]), Account(**about["account"])
    stored = file.schema_arrow.names[1:]
    needed = [*roles.columns, *account.sources, *chain(*account.groupings)]
    wanted = set(stored if predictors is None else [*needed, *predictors])

    def read(name: str) -> Column:
        column = read_column(file, name)
        if name not in about["categories"]:
            return column
        return conform(column, Categories.from_outline(about["categories"][name], np.zeros(0)))

    frame = {name: read(name) for name in stored if name in wanted}
    places = np.asarray(read(_PLACE), np.int64)
    return Sample(frame, places, roles, Recipe(**about["recipe"]), account)
