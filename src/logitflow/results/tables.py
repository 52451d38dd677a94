"""Result tables as lists of rows, and their CSV files."""

import csv
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from logitflow.results.registry import TABLES

Row = dict[str, Any]
Table = list[Row]

CRUDE = "(crude)"  # the model of a crude answer that the config did not list
ROBUST_COLUMNS = ("std_error", "p_value", "conf_low", "conf_high")
REFIT_FLAGS = ("separated", "lost_level", "one_class", "not_converged")
SIGNIFICANT = 0.05
# Excel needs a byte-order mark to read UTF-8. Some programs trip on one, so only Windows gets it.
CSV_ENCODING = "utf-8-sig" if sys.platform == "win32" else "utf-8"


def rows_of(columns: Mapping[str, Iterable[Any]], **fixed: Any) -> Table:
    """Rows from columns of equal length, each with the `fixed` entries first."""
    lists = (each.tolist() if hasattr(each, "tolist") else each for each in columns.values())
    return [fixed | dict(zip(columns, values, strict=True)) for values in zip(*lists, strict=True)]


def labelled(table: Table, **fixed: Any) -> Table:
    return [fixed | row for row in table]


def where(table: Table, **wanted: Any) -> Table:
    return [row for row in table if all(row.get(key) == value for key, value in wanted.items())]


def header(name: str, table: Table) -> list[str]:
    registered = (TABLES[name].columns or "").split()
    return list(dict.fromkeys([*registered, *(key for row in table for key in row)]))


def as_text(cell: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell
    try:
        float(cell)
    except ValueError:
        return f"'{cell}"
    return cell


def write_csv(name: str, table: Table, path: str | Path) -> None:
    columns = header(name, table)
    with Path(path).open("w", encoding=CSV_ENCODING, newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column)) for column in columns] for row in table)


def _cell(value: Any) -> str:
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, str):
        return as_text(value)
    if value is None or value != value:
        return ""
    return str(value).lower() if isinstance(value, bool) else repr(value).removesuffix(".0")
