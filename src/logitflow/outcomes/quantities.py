"""Columns that must hold numbers, or counts."""

import numpy as np

from logitflow.columns.column import Categories, Column
from logitflow.errors import Refusal
from logitflow.formula.values import Value
from logitflow.numerics.arrays import Array

MUST_COUNT = "must hold counts (whole numbers, 0 or more)"


def numbers(column: Column, name: str) -> Array:
    if (
        isinstance(column, Categories)
        and column.kind == "factor"
        and not np.isnan(column.numbers).any()
    ):
        column = column.lookup(column.numbers, np.nan)
    values = Value(column, name).numbers
    require(np.isfinite(values), values, f"{name} must be finite")
    return values


def counts(values: Array, rule: str) -> Array:
    """A share times its total is a count but for the share's last digit."""
    whole = np.rint(values)
    slack = np.minimum(1e-6 * whole, 0.01) + 1e-9
    require((whole >= 0) & (np.abs(values - whole) <= slack), values, rule)
    return whole


def require(holds: Array, values: Array, rule: str) -> None:
    if not holds.all():
        raise Refusal(f"{rule}, but it has {values[~holds][0]:.10g}.")
