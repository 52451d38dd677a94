"""How well one set of forecasts predicts: AUC, losses and calibration."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from typing import Any

import numpy as np

from logitflow.data.sample import Sample
from logitflow.inference.covariance import robust_covariance, takes_jackknife
from logitflow.inference.estimates import Estimates
from logitflow.inference.jackknife import auc_jackknife
from logitflow.models import recalibration
from logitflow.models.model import Fitted
from logitflow.models.nesting import embedding
from logitflow.models.patterns import Patterns
from logitflow.models.records import Covariance
from logitflow.numerics.arrays import Array, group_means, quantile_bins
from logitflow.numerics.disclosure import merged
from logitflow.numerics.matrix import Matrix
from logitflow.numerics.roc import Ranking
from logitflow.outcomes.binary import risk
from logitflow.outcomes.outcome import Outcome
from logitflow.results.tables import Row, Table, rows_of


@dataclass(frozen=True)
class Forecasts:
    """Beside the outcomes that they are judged by."""

    outcome: Outcome
    y: Array
    values: Array
    weights: Array
    unweighted: bool
    data: Patterns | None = None  # absent for pooled out-of-fold forecasts, which get no intervals
    dependent: bool = False  # intervals then follow the design, or the rows of trials
    people: Array | None = None  # behind each forecast, where its weight does not count them

    @classmethod
    def of(cls, fitted: Fitted, unseen: bool = False) -> "Forecasts":
        data, values, dependent = fitted.data, fitted.forecast(unseen), fitted.model.is_dependent
        outcome = data.sample.outcome
        people = data.people if data.sample.roles.sampled else None
        return cls(
            outcome, data.y, values, data.weights, data.is_unweighted, data, dependent, people
        )

    @cached_property
    def risk(self) -> Array:
        return risk(self.values)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.y, self.risk, None if self.unweighted else self.weights)

    @cached_property
    def varies(self) -> bool:
        return bool(np.ptp(self.risk) > 0)

    @cached_property
    def influence(self) -> Array:
        """On the AUC, per pattern."""
        return self.ranking.influence(self.y, self.risk)


def metric_row(metric: str, estimate: float) -> Row:
    return {"metric": metric, "estimate": float(estimate), "conf_low": np.nan, "conf_high": np.nan}


def _with_interval(metric: str, estimate: Estimates, level: float) -> Row:
    return {"metric": metric} | estimate.table(level, "estimate", "conf_low", "conf_high")[0]


def loss_rows(forecasts: Forecasts) -> Table:
    losses = forecasts.outcome.losses(forecasts.y, forecasts.values, forecasts.weights)
    return [metric_row(name, float(value)) for name, value in losses.items()]


def auc_row(forecasts: Forecasts, level: float) -> Row:
    """DeLong's interval or, for dependent individuals, the design's variance of its placements."""
    data, ranking = forecasts.data, forecasts.ranking
    if data is None or not (forecasts.varies and ranking.has_both_classes):
        return metric_row("auc", ranking.auc)
    auc, variance = ranking.delong()
    df = np.inf
    if forecasts.dependent:
        variance, df = _design_variance(data.sample, data.to_expanded(forecasts.influence))
    return auc_interval(auc, variance, df, level)


def auc_interval(auc: float, variance: float, df: float, level: float) -> Row:
    row = _with_interval("auc", Estimates.single(auc, np.sqrt(variance), df), level)
    return row | {key: float(np.clip(row[key], 0, 1)) for key in ("conf_low", "conf_high")}


def calibration_rows(forecasts: Forecasts, level: float, intervals: bool) -> Iterator[Row]:
    data = forecasts.data
    lines = recalibration.calibration_lines(forecasts.y, forecasts.values, forecasts.weights)
    for metric, found, working_rows in lines:
        if found is None or not (intervals and np.isfinite(found.estimate).all()):
            yield metric_row(metric, found.estimate[-1] if found else np.nan)
            continue
        covariance = Covariance(found.root, np.inf)
        if data is not None and forecasts.dependent and working_rows:
            covariance = robust_covariance(data.sample, found.root, working_rows(data))
        estimate = Estimates.single(found.estimate[-1], covariance.std_errors[-1], covariance.df)
        yield _with_interval(metric, estimate, level)


def calibration_curve(
    forecasts: Forecasts, reach: float, flexible: bool, smallest: int = 1
) -> tuple[Table, dict[str, Any]]:
    """The smooth curve, and the observed share in each tenth of risk.

    The band reaches `reach` standard errors of independent rows to each side.
    """
    usable = np.isfinite(forecasts.values) & (forecasts.weights > 0)
    y, logits, weights, risks = (
        each[usable] for each in (forecasts.y, forecasts.values, forecasts.weights, forecasts.risk)
    )
    if not len(y):
        return [], {"predicted": [], "observed": []}
    curve = recalibration.calibration_curve(y, logits, weights, reach, flexible)
    people = weights if forecasts.people is None else forecasts.people[usable]
    tenths = merged(quantile_bins(risks, 10, weights)[0], people, smallest)
    _, predicted, observed = group_means(tenths, weights, risks, y)
    return rows_of(curve or {}), {"predicted": predicted, "observed": observed}


def auc_tests(models: Mapping[str, Fitted], sample: str) -> Table:
    """Paired DeLong tests. On the training rows they are not valid for nested models."""

    @cache
    def measured(name: str) -> tuple[float, Array]:
        forecasts = Forecasts.of(models[name], unseen=sample != "apparent")
        if not forecasts.ranking.has_both_classes:
            return np.nan, np.array(np.nan)
        return forecasts.ranking.auc, models[name].data.to_expanded(forecasts.influence)

    table = []
    with_predictors = (name for name in models if models[name].model.has_predictors)
    for first, second in combinations(with_predictors, 2):
        pair = (models[first], models[second])
        nested = (embedding(*each) is not None for each in (pair, pair[::-1]))
        if sample == "apparent" and any(nested):
            continue
        (auc, influence), (other_auc, other_influence) = measured(first), measured(second)
        if np.isnan(auc):
            continue
        dependent = any(each.model.is_dependent for each in pair)
        variance_of = _design_variance if dependent else _delong_variance
        variance, df = variance_of(pair[0].sample, influence - other_influence)
        error = np.sqrt(variance) if variance > 1e-24 else np.nan
        (test,) = Estimates.single(auc - other_auc, error, df).table(0.95, "statistic", "p_value")
        names = {"first": first, "second": second, "sample": sample}
        table.append(names | {"difference": auc - other_auc} | test)
    return table


def _design_variance(sample: Sample, influence: Array) -> tuple[float, float]:
    """Of an AUC, from each Bernoulli row's influence; with its degrees of freedom."""
    rows, survey = sample.expanded, sample.survey
    if takes_jackknife(sample.roles):
        assert survey.clusters is not None
        variance = auc_jackknife(rows.y, influence, rows.weights, rows.of_rows(survey.clusters))
        return variance, survey.degrees_of_freedom
    of_total = survey.variance(Matrix.of(len(sample), []), rows.row_totals(influence))
    return max(of_total.item(), 0), survey.degrees_of_freedom


def _delong_variance(sample: Sample, influence: Array) -> tuple[float, float]:
    rows, variance = sample.expanded, 0.0
    for weights in (rows.weights * rows.y, rows.weights * (1 - rows.y)):
        total = weights.sum()
        variance += weights @ influence**2 * total / (total - 1) if total > 1 else np.nan
    return variance, np.inf
