"""Tables in memory: pandas DataFrames, and whatever speaks Arrow."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from logitflow.columns.arrow import from_arrow
from logitflow.columns.column import Column, logical
from logitflow.columns.stored import as_factor, as_written, from_cells, has_long_codes
from logitflow.data.readers.source import Source
from logitflow.errors import Refusal


def open_frame(frame: Any) -> Source:
    if isinstance(frame, pd.DataFrame):
        names = list(map(str, frame.columns))
        return Source(names, lambda wanted: [from_series(frame.iloc[:, at]) for at in wanted])
    if not hasattr(frame, "__arrow_c_stream__"):
        raise Refusal(
            f"the data must be a pandas, polars or Arrow table, not a {type(frame).__name__}."
        )
    table = pa.table(frame)
    return Source(table.column_names, lambda wanted: [from_arrow(table[at]) for at in wanted])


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
