"""Wilson's intervals for a confusion matrix's rates, on the effective sample size of a design."""

from collections.abc import Iterator

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import critical_value
from logitflow.results.tables import Row, Table
from logitflow.validation.forecasts import Forecasts
from logitflow.validation.units import Units

_CELLS = ("tp", "fp", "fn", "tn")
# The places among the cells of each rate's numerator, and of its denominator.
_RATES = {
    "sensitivity": ([0], [0, 2]),
    "specificity": ([3], [1, 3]),
    "precision": ([0], [0, 1]),
    "npv": ([3], [2, 3]),
    "accuracy": ([0, 3], [0, 1, 2, 3]),
}


def with_intervals(table: Table, level: float, forecasts: Forecasts | None = None) -> Table:
    """Without `forecasts`, the counts are of independent individuals."""
    units = forecasts.units if forecasts else None
    critical = critical_value(level, units.df if units else np.inf)

    def limits(row: Row) -> Iterator[tuple[str, float]]:
        cells = np.array([row[cell] for cell in _CELLS])
        if forecasts and units:
            sizes = _effective_sizes(forecasts, units, row["threshold"])
        else:
            sizes = [cells[whole].sum() for _, whole in _RATES.values()]
        for rate, size in zip(_RATES, sizes, strict=True):
            ends = wilson(row[rate], size, critical)
            yield from zip((f"{rate}_low", f"{rate}_high"), ends, strict=True)

    return [row | dict(limits(row)) for row in table]


def wilson(rate: float, size: float, critical: float) -> tuple[float, float]:
    if not size > 0:
        return np.nan, np.nan
    pull = critical**2 / size
    centre, margin = rate + pull / 2, np.sqrt(pull * (rate * (1 - rate) + pull / 4))
    low, high = float((centre - margin) / (1 + pull)), float((centre + margin) / (1 + pull))
    return 0.0 if rate == 0 else low, 1.0 if rate == 1 else high


def _effective_sizes(forecasts: Forecasts, units: Units, threshold: float) -> list[float]:
    """Of each rate: how many independent individuals would measure it as precisely."""
    cell = 2 * (forecasts.risk <= threshold) + (forecasts.y == 0)
    count = len(units.survey.strata)
    cells = np.bincount(cell * count + units.of_forecast, forecasts.weights, 4 * count)
    cells = cells.reshape(4, count)
    return [
        _effective_size(units, cells[part].sum(axis=0), cells[whole].sum(axis=0))
        for part, whole in _RATES.values()
    ]


def _effective_size(units: Units, part: Array, whole: Array) -> float:
    if not (total := whole.sum()):
        return 0.0
    rate = part.sum() / total
    variance = units.variance(((part - rate * whole) / total, whole))
    if not variance < 1e-24:
        return rate * (1 - rate) / variance
    # A rate of 0 or 1 shows no spread, so each unit counts as one: Kish's size.
    copies = 1 if units.survey.frequencies is None else units.survey.frequencies
    return total**2 / (whole**2 / copies).sum()
