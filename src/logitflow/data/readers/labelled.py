"""Stata and SPSS files. Missing codes that the file declares are read as missing."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyreadstat

from logitflow.columns.column import Column, tidy
from logitflow.columns.labels import Labels
from logitflow.columns.stored import as_written, from_cells
from logitflow.columns.times import DAY, clock_times, dates
from logitflow.data.readers.source import Options, Source

_STATA_EPOCH, _SPSS_EPOCH = -3_653, -141_428  # 1960-01-01 and 1582-10-14, in days since 1970
_SPSS_DATES = re.compile(r"[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR")


def open_labelled(path: Path, options: Options) -> Source:
    reader: Any = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    # The library's own conversion knows few date formats, and wraps times at 24 hours.
    how = {
        "encoding": options.encoding,
        "output_format": "dict",
        "disable_datetime_conversion": True,
    }
    _, about = reader(path, metadataonly=True, **how)
    names, storage = list(about.column_names), about.readstat_variable_types

    def read(wanted: list[int]) -> list[Column]:
        chosen = [names[index] for index in wanted]
        cells, _ = reader(path, usecols=chosen, **how)
        formats = about.original_variable_types
        return [_column(cells.pop(name), storage[name], formats[name] or "") for name in chosen]

    def code(name: str, stored: float | str) -> float | str:
        return tidy(str(stored)) if storage[name] == "string" else float(stored)

    value_labels: dict[str, Labels] = {
        name: {
            code(name, stored): tidy(label)
            for stored, label in labels.items()
            if isinstance(stored, str) == (storage[name] == "string")  # not Stata's .a to .z
        }
        for name, labels in about.variable_value_labels.items()
    }
    labels = {name: label for name, label in about.column_names_to_labels.items() if label}
    return Source(names, read, options.decimal, labels=labels, value_labels=value_labels)


def _column(cells: list[Any], storage: str, display: str) -> Column:
    if storage == "string":
        return from_cells(cells)
    values = np.array(cells, float)
    if re.match(r"%-?t?d", display):
        return dates(values + _STATA_EPOCH)
    if re.match(r"%-?t[cC][Hh][Hh][^DdYyNn]*$", display):
        return clock_times(values / 1e3)
    if re.match(r"%-?t[cC]", display):
        return dates(values / 1e3 / DAY + _STATA_EPOCH)
    if _SPSS_DATES.match(display):
        return dates(values / DAY + _SPSS_EPOCH)
    if display.startswith(("TIME", "MTIME")):
        return clock_times(values)
    if display.startswith("DTIME"):
        return values / DAY
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)  # a double may once have been a float, and recast
    return as_written(single) if np.array_equal(single, values, equal_nan=True) else values
