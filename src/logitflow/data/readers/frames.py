"""Tables in memory: pandas DataFrames, and whatever speaks Arrow."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from logitflow.columns.arrow import from_arrow
from logitflow.columns.column import Categories, Column, logical
from logitflow.columns.stored import as_factor, as_written, from_cells, has_long_codes
from logitflow.data.readers.source import Source
from logitflow.errors import Refusal

FILE_LABELS = "logitflow"  # the key in a DataFrame's attrs


class FileLabels(dict[str, dict[str, Any]]):
    """What a DataFrame has no place for, by column: a labelled file's `variables` and `values`
    labels, and the outlines of its `categories`. A dict, since `to_parquet` writes it as JSON."""

    def __deepcopy__(self, _: object) -> Self:
        return self  # pandas would copy a whole survey's labels at every step


def open_frame(frame: Any) -> Source:
    if isinstance(frame, pd.DataFrame):
        return _open_pandas(frame)
    if not hasattr(frame, "__arrow_c_stream__"):
        raise Refusal(
            f"the data must be a pandas, polars or Arrow table, not a {type(frame).__name__}."
        )
    table = pa.table(frame)
    return Source(table.column_names, lambda wanted: [_from_table(table, at) for at in wanted])


def _open_pandas(frame: pd.DataFrame) -> Source:
    """A file's labels hold for a column until it is recoded."""
    names = list(map(str, frame.columns))
    if not isinstance(file := frame.attrs.get(FILE_LABELS), FileLabels):
        file = FileLabels(variables={}, values={}, categories={})

    def is_as_read(name: str) -> bool:
        kind = frame.dtypes.iloc[names.index(name)]
        if outline := file["categories"].get(name):
            return list(getattr(kind, "categories", ())) == list(outline["levels"])
        return kind.kind in "iuf"

    def column(at: int) -> Column:
        name, labels = names[at], frame.columns
        series = frame[labels[at]] if labels.is_unique else frame.iloc[:, at]  # iloc is slow
        if name in file["categories"] and is_as_read(name):
            return Categories.from_outline(file["categories"][name], series.cat.codes.to_numpy())
        return from_series(series)

    values = {key: each for key, each in file["values"].items() if key in names and is_as_read(key)}
    return Source(
        names,
        lambda wanted: list(map(column, wanted)),
        labels=file["variables"],
        value_labels=values,
    )


def _from_table(table: Any, at: int) -> Column:
    """Polars lists a Categorical's levels as it met them, so only an Enum's order is meant."""
    is_as_met = any(key.startswith(b"_PL_CATEGORICAL") for key in table.field(at).metadata or ())
    column = from_arrow(table[at])
    return replace(column, kind="text") if is_as_met and isinstance(column, Categories) else column


def from_series(series: pd.Series) -> Column:
    kind = series.dtype
    if isinstance(kind, pd.CategoricalDtype):
        levels = from_series(kind.categories.to_series())
        return as_factor(series.cat.codes.to_numpy(), levels, bool(kind.ordered))
    if isinstance(kind, np.dtype) and kind.kind in "biuf":  # taken where it lies, if it can be
        values = series.to_numpy()
        if kind.kind == "b":
            return logical(values)
        if kind.kind == "f" or not has_long_codes(values):
            return as_written(values) if kind == np.float32 else values
    if isinstance(kind, pd.SparseDtype):
        return from_series(pd.Series(np.asarray(series)))
    if isinstance(kind, pd.ArrowDtype | pd.StringDtype) or kind.kind != "O":
        return from_arrow(pa.array(series))
    codes, distinct = pd.factorize(series)
    return from_cells([*distinct, None])[codes]
