"""Summaries of a column. They skip missing values, and new rows get the training rows' answer."""

from collections.abc import Callable

import numpy as np

from logitflow.columns.column import Categories
from logitflow.columns.times import dates
from logitflow.errors import Refusal
from logitflow.formula.values import Constant, Site, Value
from logitflow.numerics.arrays import Array, quantiles

Summary = Callable[..., tuple[Constant, ...]]
_QUARTILES = Value((0.0, 0.25, 0.5, 0.75, 1.0), "probs")


def _summary(statistic: Callable[[Array, Array], Array], keeps_dates: bool = True) -> Summary:
    """`statistic` takes the values, and how many observations each stands for."""

    def summarise(site: Site, x: Value, na_rm: Value | None = None) -> tuple[Constant, ...]:
        def learn() -> list[Constant]:
            if not (x.is_dates and keeps_dates):
                return np.atleast_1d(statistic(*site.known(x))).tolist()
            found: Categories = dates(np.atleast_1d(statistic(*site.known(x.as_days))))
            return [found.levels[code] for code in found.codes]

        return tuple(site.remember(learn))

    return summarise


def _standard_deviation(values: Array, counts: Array) -> Array:
    deviations = values - np.average(values, weights=counts)
    return np.sqrt(counts @ deviations**2 / (counts.sum() - 1))


def quantile(
    site: Site, x: Value, probs: Value = _QUARTILES, na_rm: Value | None = None
) -> tuple[Constant, ...]:
    shares = np.array(probs.fixed_numbers)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise Refusal(f"in {site.name}, {probs.name} must lie between 0 and 1.")
    return _summary(lambda values, counts: quantiles(values, shares, counts))(site, x)


SUMMARIES: dict[str, Summary] = {
    "mean": _summary(lambda values, counts: np.average(values, weights=counts)),
    "median": _summary(lambda values, counts: quantiles(values, np.array([0.5]), counts)),
    "sd": _summary(_standard_deviation, keeps_dates=False),
    "min": _summary(lambda values, _: values.min()),
    "max": _summary(lambda values, _: values.max()),
    "quantile": quantile,
}
