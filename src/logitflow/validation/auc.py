"""The AUC's intervals and paired tests: DeLong's, or the design's variance of his placements."""

from collections.abc import Mapping
from functools import cache
from itertools import combinations

import numpy as np

from logitflow.inference.estimates import Estimates
from logitflow.models.model import Fitted
from logitflow.models.nesting import embedding
from logitflow.numerics.arrays import Array, group_members
from logitflow.results.tables import Row, Table
from logitflow.validation.forecasts import Forecasts
from logitflow.validation.performance import metric_row, with_interval
from logitflow.validation.units import Units


def auc_row(forecasts: Forecasts, level: float) -> Row:
    if not (forecasts.varies and forecasts.ranking.has_both_classes):
        return metric_row("auc", forecasts.ranking.auc)
    if forecasts.folds is not None:
        auc, influence = _within_folds(forecasts, forecasts.folds)
    elif forecasts.units:
        auc, influence = forecasts.ranking.auc, _influence(forecasts)
    else:
        return auc_interval(*forecasts.ranking.delong(), np.inf, level)
    spread = _variance(forecasts.y, forecasts.weights, influence, forecasts.units)
    return auc_interval(auc, *spread, level)


def auc_interval(auc: float, variance: float, df: float, level: float) -> Row:
    row = with_interval("auc", Estimates.single(auc, np.sqrt(variance), df), level)
    return row | {key: float(np.clip(row[key], 0, 1)) for key in ("conf_low", "conf_high")}


def auc_tests(models: Mapping[str, Fitted], sample: str) -> Table:
    """On the training rows they are not valid for nested models."""

    @cache
    def measured(name: str) -> tuple[float, Array]:
        forecasts = Forecasts.of_patterns(models[name], unseen=sample != "apparent")
        if not forecasts.ranking.has_both_classes:
            return np.nan, np.array(np.nan)
        return forecasts.ranking.auc, models[name].data.to_expanded(_influence(forecasts))

    table, shared = [], next(iter(models.values())).sample
    rows = shared.expanded
    units = cache(lambda: Units.of(shared, np.arange(len(rows.y))))
    with_predictors = (name for name in models if models[name].model.has_predictors)
    for first, second in combinations(with_predictors, 2):
        pair = (models[first], models[second])
        nested = (embedding(*each) is not None for each in (pair, pair[::-1]))
        if sample == "apparent" and any(nested):
            continue
        (auc, influence), (other_auc, other_influence) = measured(first), measured(second)
        if np.isnan(auc):
            continue
        design = units() if any(each.is_dependent for each in pair) else None
        variance, df = _variance(rows.y, rows.weights, influence - other_influence, design)
        error = np.sqrt(variance) if variance > 1e-24 else np.nan
        (test,) = Estimates.single(auc - other_auc, error, df).table(0.95, "statistic", "p_value")
        names = {"first": first, "second": second, "sample": sample}
        table.append(names | {"difference": auc - other_auc} | test)
    return table


def _influence(forecasts: Forecasts) -> Array:
    return forecasts.ranking.influence(forecasts.y, forecasts.risk)


def _within_folds(forecasts: Forecasts, folds: Array) -> tuple[float, Array]:
    """The AUC over the pairs that share a fold, and each forecast's influence on it."""
    won, pairs, influence = 0.0, 0.0, np.zeros(len(folds))
    for members in group_members(folds).values():
        fold = forecasts.take(members)
        if count := fold.ranking.events.total * fold.ranking.others.total:
            won, pairs = won + count * fold.ranking.auc, pairs + count
            influence[members] = count * _influence(fold)
    return (won / pairs, influence / pairs) if pairs else (np.nan, influence)


def _variance(
    y: Array, weights: Array, influence: Array, units: Units | None
) -> tuple[float, float]:
    """With its degrees of freedom."""
    classes = (weights * y, weights * (1 - y))
    if units:
        means = ((units.totals(each * influence), units.totals(each)) for each in classes)
        return units.variance(*means), units.df
    variance = 0.0
    for each in classes:
        total = each.sum()
        variance += each @ influence**2 * total / (total - 1) if total > 1.5 else np.nan
    return variance, np.inf
