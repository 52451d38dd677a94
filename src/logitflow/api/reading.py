"""A data file as a DataFrame, by the workflow's readers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from logitflow.api.keywords import naming_keywords
from logitflow.columns.column import Categories, Column
from logitflow.columns.labels import code_numbers
from logitflow.config import schema
from logitflow.config.loader import validate
from logitflow.data.readers.frames import FILE_LABELS, FileLabels
from logitflow.data.recipe import Recipe
from logitflow.errors import Refusal


@naming_keywords()
def read(
    path: str | Path,
    *,
    sheet: str | None = None,
    skip_rows: int = 0,
    encoding: str | None = None,
    decimal: str | None = None,
    missing: Mapping[str, Any] | None = None,
    levels: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Any file that a study reads. The keywords are those of the config's `data`."""
    asked = {"sheet": sheet, "skip_rows": skip_rows, "encoding": encoding, "decimal": decimal}
    named = {"missing": missing or {}, "levels": levels or {}}
    section = validate(schema.Data, {"path": str(path), **asked, **named})
    if not Path(path).is_file():
        raise Refusal(f"there is no file '{path}'.")
    recipe = Recipe(**section.model_dump(exclude={"path", "labels"}))
    source = recipe.open(path, [*recipe.missing, *recipe.levels], training=True)
    recipe.check_names(source.names)
    if source.captions:
        raise Refusal(
            "the rows under the header seem to hold questions or units, not data. To skip them, "
            f"set data.skip_rows: {recipe.skip_rows + source.captions}."
        )
    loaded = recipe.load(source, list(filter(None, source.names)), training=True)
    columns = {
        name: recipe.declare(name, column, loaded.labels.get(name))
        for name, column in loaded.frame.items()
    }
    frame = pd.DataFrame({name: _values(column) for name, column in columns.items()})
    if source.labels or loaded.labels:
        frame.attrs[FILE_LABELS] = FileLabels(
            variables=source.labels,
            values={
                key: each for key, each in loaded.labels.items() if not recipe.keeps_codes(key)
            },
            categories={
                name: column.outline()
                for name, column in columns.items()
                if name in loaded.labels and isinstance(column, Categories)
            },
        )
    return frame


def _values(column: Column) -> Any:
    if not isinstance(column, Categories):
        is_whole = (np.abs(column) < 2**53).all() and (np.rint(column) == column).all()
        return column.astype(np.int64) if is_whole else column
    gaps = column.codes < 0
    if column.kind == "logical":
        true = code_numbers(column) == 1
        return pd.arrays.BooleanArray(true, gaps) if gaps.any() else true
    if column.kind == "date":
        return pd.to_datetime(code_numbers(column), unit="D").round("ms")
    if column.kind == "text":
        return np.array([*column.levels, None], object)[column.codes]
    levels = pd.CategoricalDtype(pd.Index(column.levels), ordered=not column.is_unordered)
    return pd.Categorical.from_codes(column.codes, dtype=levels)
