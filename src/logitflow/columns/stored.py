"""From values as a file or a table stores them to columns, with nothing of their meaning lost."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from logitflow.columns.column import LONG_CODE, Categories, Column, as_categories, spell_code
from logitflow.numerics.arrays import Array, evenly

_EXACT = 2**53  # floats hold every whole number below this
_FLOAT32_DIGITS = 7
_POWERS = 10.0 ** np.arange(23)  # those that are exact
_PROBED_ROWS = 100_000


def as_written(values: Array) -> Array:
    """A float32 holds 99.9 as 99.90000153. This is the decimal that was typed, where one was.

    A long column of computed values has none to recover, and is left as it is.
    """
    if len(values) > _PROBED_ROWS:
        probe = values[evenly(len(values), 1_000)]
        if np.mean((_rounded(probe).astype(np.float32) == probe) | np.isnan(probe)) < 0.6:
            return values
    rounded = _rounded(values)
    return np.where(rounded.astype(np.float32) == values, rounded, values)


def _rounded(values: Array) -> Array:
    with np.errstate(all="ignore"):
        decimals = np.nan_to_num(_FLOAT32_DIGITS - 1 - np.floor(np.log10(np.abs(values))))
    scale = _POWERS[np.clip(decimals, 0, len(_POWERS) - 1).astype(np.intp)]
    return np.rint(values * scale) / scale


def has_long_codes(whole_numbers: Array) -> bool:
    """Such numbers are identifiers, and are read as text: floats could merge two of them."""
    return bool(np.fmax.reduce(whole_numbers, initial=0) >= _EXACT)


def as_factor(codes: Array, levels: Column, is_ordered: bool) -> Categories:
    """From a categorical's codes and its dictionary, whose order it keeps."""
    words = as_categories(levels)
    names = [words.levels[code] if code >= 0 else None for code in words.codes.tolist()]
    numbers = tuple(words.lookup(words.numbers, np.nan).tolist())
    column = Categories(
        codes, tuple(map(str, names)), numbers, "factor", is_unordered=not is_ordered
    )
    return column.renamed(names)


def from_cells(cells: Sequence[Any]) -> Column:
    """From Python's objects, of any mix of types. None is missing, and so is "".

    Numbers that stand beside text keep their value, whatever the text's decimal mark.
    """
    if all(type(cell) is float or cell is None or cell == "" for cell in cells):
        return np.array([None if cell == "" else cell for cell in cells], float)
    # By type too, since True equals 1.
    places: dict[tuple[type, Any], int] = {}
    codes = [places.setdefault((type(cell), cell), len(places)) for cell in cells]
    distinct = [cell for _, cell in places]
    numbers = tuple(map(_number, distinct))
    column = Categories(
        np.array(codes, np.int32), tuple(map(spell_cell, distinct)), numbers, "text"
    )
    if all(n == n or not level for level, n in zip(column.levels, numbers, strict=True)):
        return column.lookup(numbers, np.nan)
    return column.renamed(column.levels)


def _number(cell: object) -> float:
    if isinstance(cell, timedelta):
        return cell / timedelta(days=1)
    if isinstance(cell, bool) or not isinstance(cell, Real | Decimal):
        return np.nan
    exact = isinstance(cell, Integral | Decimal)
    return np.nan if exact and abs(float(cell)) >= _EXACT else float(cell)


def spell_cell(cell: object) -> str:
    """A typed cell, as a text file would have it."""
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bool | np.bool_):
        return str(cell).upper()
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, float):
        return spell_code(cell) if abs(cell) >= LONG_CODE else str(cell).removesuffix(".0")
    return str(cell)
