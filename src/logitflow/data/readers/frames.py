"""pandas DataFrames, and the Stata and SPSS files that arrive as such."""

from pathlib import Path

import numpy as np
import pandas as pd

from logitflow.data.columns import Categories, Column, logical
from logitflow.data.readers.source import Options, Source, spell_cell
from logitflow.errors import Refusal


def open_frame(frame: pd.DataFrame) -> Source:
    if not isinstance(frame, pd.DataFrame):
        raise Refusal(f"the data must be a pandas DataFrame, not a {type(frame).__name__}.")
    names = list(map(str, frame.columns))
    return Source(names, lambda wanted: [from_series(frame.iloc[:, index]) for index in wanted])


def from_series(series: pd.Series) -> Column:
    kind = series.dtype
    if isinstance(kind, pd.CategoricalDtype):
        levels = kind.categories.tolist()
        meanings = (float(each) if isinstance(each, int | float) else np.nan for each in levels)
        return Categories(
            series.cat.codes.to_numpy(), tuple(map(spell_cell, levels)), tuple(meanings), "factor"
        )
    if kind.kind == "m":
        raise Refusal(f"'{series.name}' holds durations. Give them as numbers, such as days.")
    if kind.kind == "b":
        return logical(series.to_numpy(bool, na_value=False), series.isna().to_numpy())
    if kind.kind in "iuf":
        numbers = (
            series.to_numpy()
            if isinstance(kind, np.dtype)
            else series.to_numpy(float, na_value=np.nan)
        )
        if (
            kind.kind == "f" or not len(numbers) or not numbers.max() >= 2**53
        ):  # else they are codes
            return numbers
    codes, distinct = pd.factorize(series)
    return Categories.of(codes, map(spell_cell, distinct), "text")


def open_labelled(path: Path, options: Options) -> Source:
    """Missing codes that the file declares are read as missing."""
    import pyreadstat

    reader = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    _, about = reader(path, metadataonly=True, encoding=options.encoding)
    names = list(about.column_names)

    def read(wanted: list[int]) -> list[Column]:
        frame, _ = reader(path, usecols=[names[i] for i in wanted], encoding=options.encoding)
        return [worded(from_series(frame[names[index]]), names[index]) for index in wanted]

    def worded(column: Column, name: str) -> Column:
        """Text may have value labels too."""
        if not isinstance(column, Categories):
            return column
        words = about.variable_value_labels.get(name, {})
        return column.renamed([words.get(level, level) for level in column.levels])

    value_labels = {
        name: {float(code): label for code, label in labels.items() if not isinstance(code, str)}
        for name, labels in about.variable_value_labels.items()
    }
    labels = {name: label for name, label in about.column_names_to_labels.items() if label}
    return Source(names, read, options.decimal, labels=labels, value_labels=value_labels)
