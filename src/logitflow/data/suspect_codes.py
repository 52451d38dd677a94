"""Unlabelled numbers, such as 99 or −9, that look like codes for no answer."""

from collections.abc import Iterable

import numpy as np

from logitflow.columns.column import Categories, observed
from logitflow.columns.labels import quantities_in
from logitflow.data.sample import Sample
from logitflow.numerics.arrays import Array
from logitflow.results.tables import Table
from logitflow.syntax.terms import Formula

_LONG = [
    *(int(digit * width) for digit in "789" for width in range(2, 10)),
    *(10**width - less for width in range(2, 10) for less in (2, 3, 4)),  # 98, 997, 9996
    *(99.9, 99.99, 999.9, 999.99, 9999.9),
]
_CUSTOMARY = {7, 8, 9, *_LONG, *range(-9, 0), *(-code for code in _LONG)}
_OLDEST = 120
_MOST_ROWS = 0.2  # a short code in more of the rows is a value of the design, such as a dose


def suspect_codes(sample: Sample, formulas: Iterable[Formula]) -> Table:
    """A row for each column that is computed with: its suspect `codes`, and their `rows`."""
    names = {name for formula in formulas for name in quantities_in(formula, sample.frame)}
    if sample.outcome.is_quantity and not sample.roles.trials:
        names.add(sample.roles.outcome)
    table = []
    for name, column in sample.frame.items():
        is_scale = name == sample.roles.outcome and sample.outcome.has_several_classes
        if is_scale and isinstance(column, Categories) and not np.isnan(column.numbers).any():
            column = column.lookup(column.numbers, np.nan)
        if name in names and not isinstance(column, Categories) and len(observed(column)):
            codes = [] if sample.recipe.keeps_codes(name) else codes_among(observed(column))
            rows = int(np.isin(column, codes).sum()) if codes else 0
            table.append({"column": name, "codes": codes, "rows": rows})
    return table


def codes_among(column: Array) -> list[float]:
    """Customary codes at either end of the values, which stand apart from the rest."""
    if 99 < column.max() < _OLDEST and (below := column <= 99).mean() > 0.99:
        column = column[below]  # a few centenarians must not hide a 99
    if _CUSTOMARY.isdisjoint([float(column.min()), float(column.max())]):
        return []
    values, counts = np.unique(column, return_counts=True)
    low = _at_end(values, counts, values < 0)
    values, counts = values[len(low) :][::-1], counts[len(low) :][::-1]
    return sorted(low + _at_end(values, counts, values > 0))


def _at_end(values: Array, counts: Array, outward: Array) -> list[float]:
    """The longest run of codes that stands apart, at the start of the distinct `values`."""
    run = 0
    while run < len(values) - 2 and outward[run] and float(values[run]) in _CUSTOMARY:
        run += 1
    for size in range(run, 0, -1):
        if _stands_apart(values[size - 1], counts[:size], values[size:], counts[size:]):
            return values[:size].astype(float).tolist()
    return []


def _stands_apart(code: float, run: Array, others: Array, counts: Array) -> bool:
    """By a gap, or as a heap. `run` counts the codes, `code` last; `others` go nearest first."""
    others, rows = others.astype(float), run.max()
    gap, step = abs(others[0] - code), np.abs(np.diff(others[:6])).max()
    is_long, is_negative = abs(code) > 9, code < 0 <= others[0]
    if not (is_long or is_negative) and rows > _MOST_ROWS * (rows + counts.sum()):
        return False
    is_far = gap > np.ptp(others) and (is_long or rows > 1)
    is_apart = gap > 2 * step and rows >= 3
    is_heap = len(others) >= 10 and run[-1] >= max(5, 3 * counts[:3].max())
    return bool(is_far or is_apart or (is_heap and (is_long or is_negative)))
