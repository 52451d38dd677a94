"""The tables with a line per row of data: `predictions` and `scored`."""

import csv
import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from logitflow.analysis.tables import as_text
from logitflow.data.arrow import to_arrow
from logitflow.data.columns import Categories, Column
from logitflow.errors import within
from logitflow.model.model import Model
from logitflow.threads import available, spread

_LINES = 65_536
Columns = list[tuple[str, Column]]  # a list, since a user's header may repeat a name


def scored(models: Mapping[str, Model], path: str, level: float) -> Columns:
    """The file's own columns, as typed, and then each model's prediction and interval."""
    recipe = next(iter(models.values())).recipe
    needed = {name for model in models.values() for name in model.design.formula.columns}
    source = recipe.open(path, needed, verbatim=True)
    own = source.read(list(range(len(source.names))))
    source = replace(source, read=lambda wanted: [own[index] for index in wanted])
    columns: Columns = list(zip(source.names, own, strict=True))
    for name, model in models.items():
        with within(f"{path}, model '{name}'"):
            prediction = model.predict(source, level)
        columns += [
            (f"{key.replace('estimate', 'predicted')}_{name}", values)
            for key, values in prediction.items()
        ]
    return columns


def write_rows(columns: Columns, path: str | Path) -> None:
    """Millions of numbers are spelt by Arrow, a slice on each core."""
    arrays = [to_arrow(_guarded(column)) for _, column in columns]
    table = pa.Table.from_arrays(arrays, [str(index) for index in range(len(arrays))])
    heading = io.StringIO()
    csv.writer(heading, lineterminator="\n").writerow(as_text(name) for name, _ in columns)

    def spell(start: int) -> Any:
        buffer = pa.BufferOutputStream()
        pyarrow.csv.write_csv(
            table.slice(start, _LINES), buffer, pyarrow.csv.WriteOptions(include_header=False)
        )
        return buffer.getvalue()

    starts, at_once = range(0, len(table), _LINES), 2 * available()
    with Path(path).open("wb") as file:
        file.write(heading.getvalue().encode())
        for first in range(0, len(starts), at_once):
            file.writelines(spread(spell, starts[first : first + at_once]))


def _guarded(column: Column) -> Column:
    if not isinstance(column, Categories):
        return np.asarray(column)
    return replace(column, levels=tuple(map(as_text, column.levels)))
