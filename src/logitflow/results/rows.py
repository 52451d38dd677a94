"""The tables with a line per row of data: `predictions` and `scored`."""

import csv
import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from logitflow.columns.arrow import to_arrow
from logitflow.columns.column import Categories, Column
from logitflow.errors import within
from logitflow.models.model import RELATIVE, Model
from logitflow.numerics.arrays import Array
from logitflow.results.tables import CSV_ENCODING, as_text
from logitflow.threads import available, spread

_LINES = 65_536
# A list, since a user's header may repeat a name. A function gives a slice of its column.
Sliced = Callable[[slice], Column]
Columns = list[tuple[str, Column | Sliced]]


class Parked:
    """Finished columns wait in a temporary file, so that memory does not grow with the models."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()  # threads share the position in the file
        weakref.finalize(self, self._file.close)

    def add(self, values: Array) -> Callable[[slice], Array]:
        with self._lock:
            start, count = self._file.seek(0, io.SEEK_END), len(values)
            self._file.write(np.ascontiguousarray(values, float).data)

        def read(rows: slice) -> Array:
            size = min(rows.stop, count) - rows.start
            with self._lock:
                self._file.seek(start + 8 * rows.start)
                return np.frombuffer(self._file.read(8 * size))

        return read


def stacked(top: Column | Sliced, count: int, bottom: Array) -> Column | Sliced:
    """A column of `count` rows, with more under it. Categories take codes, or NaN."""
    if isinstance(top, Categories):
        return replace(top, codes=np.append(top.codes, np.nan_to_num(bottom, nan=-1).astype(int)))
    if not callable(top):
        return np.append(top, bottom)

    def read(rows: slice) -> Array:
        under = bottom[max(rows.start - count, 0) : max(rows.stop - count, 0)]
        return np.append(np.asarray(top(rows)), under) if rows.start < count else under

    return read


def score_file(models: Mapping[str, Model], path: str, level: float) -> Columns:
    """The file's own columns, as typed, and then each model's prediction and interval."""
    recipe = next(iter(models.values())).recipe
    needed = {name for model in models.values() for name in model.design.formula.columns}
    source = recipe.open(path, needed, keep_empty=True)
    read = source.read_as_typed or source.read
    columns: Columns = list(zip(source.names, read(list(range(len(source.names)))), strict=True))
    for name, model in models.items():
        with within(f"{path}, model '{name}'"):
            if model.spec.kind.has_risks:
                prediction = model.predict(source, level)
            else:
                prediction = {RELATIVE: model.predict(source)["estimate"]}
        for key, values in prediction.items():
            columns += by_class(f"{key.replace('estimate', 'predicted')}_{name}", values, model)
        if model.training.ranges:
            columns.append((f"out_of_range_{name}", model.out_of_range(source)))
        if model.imputation:
            columns.append((f"imputed_{name}", model.gaps(source)))
    return columns


def by_class(name: str, values: Array, model: Model) -> list[tuple[str, Array]]:
    """One column, or one for each class."""
    if values.ndim == 1 or len(values) == 1:
        return [(name, values.ravel())]
    names = (f"{name}_{each}" for each in model.predicted_classes)
    return list(zip(names, values, strict=True))


def write_rows(columns: Columns, path: str | Path) -> None:
    """Millions of numbers are spelt by Arrow, a slice on each core."""
    parts = [column if callable(column) else column.__getitem__ for _, column in columns]
    count = next(len(column) for _, column in columns if not callable(column))
    heading = io.StringIO()
    csv.writer(heading, lineterminator="\n").writerow(as_text(name) for name, _ in columns)

    def spell(start: int) -> Any:
        arrays = [to_arrow(_guarded(part(slice(start, start + _LINES)))) for part in parts]
        table, buffer = pa.Table.from_arrays(arrays, [""] * len(arrays)), pa.BufferOutputStream()
        pyarrow.csv.write_csv(table, buffer, pyarrow.csv.WriteOptions(include_header=False))
        return buffer.getvalue()

    starts, at_once = range(0, count, _LINES), 2 * available()
    with Path(path).open("wb") as file:
        file.write(heading.getvalue().encode(CSV_ENCODING))
        for first in range(0, len(starts), at_once):
            file.writelines(spread(spell, starts[first : first + at_once]))


def _guarded(column: Column) -> Column:
    if not isinstance(column, Categories):
        return np.asarray(column)
    present, codes = np.unique(column.codes, return_inverse=True)  # an identifier has many more
    texts = ["" if code < 0 else as_text(column.levels[code]) for code in present.tolist()]
    return Categories.of(codes, texts)
