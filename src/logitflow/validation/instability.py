"""How far individuals' predictions move between bootstrap replicates (Riley and Collins 2023)."""

import numpy as np

from logitflow.models.model import Fitted
from logitflow.models.patterns import Patterns
from logitflow.numerics.arrays import Array, group_means, quantile_bins, weighted_draw
from logitflow.numerics.disclosure import merged
from logitflow.results.tables import Table
from logitflow.validation.refitting import Arrays

_TRACKED, _BINS = 1_000, 30
_QUANTILES = (0.025, 0.25, 0.75, 0.975)


def tracked_predictions(data: Patterns, forecasts: Array) -> Arrays:
    """Each replicate's, for some of the patterns. Several classes and matched sets have none."""
    if forecasts.ndim != 2 or data.sample.is_matched:
        return {}
    rows, _ = weighted_draw(data.weights, _TRACKED)
    return {"predicted": data.sample.outcome.mean(forecasts[:, rows]).astype(np.float32)}


def instability(fitted: Fitted, results: Arrays, smallest_group: int) -> Table:
    """Each person's quantiles over the replicates, averaged among people with like predictions."""
    if "predicted" not in results or not fitted.model.has_terms:
        return []
    draws = results["predicted"].astype(float)
    if len(draws := draws[np.isfinite(draws).all(axis=1)]) < 2:
        return []
    data = fitted.data
    rows, weights = weighted_draw(data.weights, _TRACKED)
    own = data.sample.outcome.mean(fitted.forecast(unseen=True)[rows])
    bins = merged(quantile_bins(own, _BINS, weights)[0], data.people[rows], smallest_group)
    _, predicted, *quantiles = group_means(bins, weights, own, *np.quantile(draws, _QUANTILES, 0))
    shift = np.average(np.abs(draws - own).mean(axis=0), weights=weights)
    return [{"predicted": predicted, "quantiles": quantiles, "mean_shift": float(shift)}]
