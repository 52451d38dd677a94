"""How well one set of scores predicts: AUC, losses and calibration."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations
from typing import Any

import numpy as np

from logitflow.inference.covariance import robust_covariance, takes_jackknife
from logitflow.inference.fitting import Fitted
from logitflow.inference.hypotheses import embedding
from logitflow.inference.jackknife import auc_jackknife
from logitflow.models.patterns import Cells
from logitflow.numerics.arrays import Array, quantile_bins
from logitflow.numerics.distributions import critical_value, wald
from logitflow.numerics.families import Family
from logitflow.numerics.matrix import Matrix
from logitflow.numerics.roc import Ranking
from logitflow.results.tables import Row, Table, rows_of
from logitflow.solver import glm
from logitflow.validation import calibration as prediction


@dataclass(frozen=True)
class Scored:
    family: Family
    y: Array
    eta: Array
    weights: Array
    unweighted: bool
    cells: Cells | None = None  # absent for pooled out-of-fold scores, which get no intervals
    dependent: bool = False  # intervals then follow the design, or the rows of trials

    @classmethod
    def of(cls, fitted: Fitted, unseen: bool = False) -> "Scored":
        model, problem = fitted.model, fitted.problem
        eta = (
            prediction.temper(model.family, fitted.eta, model.summary.total_weight)
            if unseen
            else fitted.eta
        )
        return cls(
            model.family,
            problem.y,
            eta,
            problem.weights,
            fitted.cells.ranking_weights is None,
            fitted.cells,
            model.is_dependent,
        )

    @cached_property
    def risk(self) -> Array:
        return prediction.risk(self.family, self.eta)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.y, self.risk, None if self.unweighted else self.weights)

    @cached_property
    def varies(self) -> bool:
        return bool(np.ptp(self.risk) > 0)

    @cached_property
    def logits(self) -> Array:
        return prediction.log_odds(self.family, self.eta)

    @cached_property
    def influence(self) -> Array:
        """On the AUC, per cell."""
        return self.ranking.influence(self.y, self.risk)


def metric_row(metric: str, estimate: float, margin: float = np.nan) -> Row:
    return {
        "metric": metric,
        "estimate": float(estimate),
        "conf_low": estimate - margin,
        "conf_high": estimate + margin,
    }


def loss_rows(scored: Scored) -> Table:
    losses = prediction.losses(scored.family, scored.y, scored.eta, scored.weights)
    return [metric_row(name, float(value)) for name, value in losses.items()]


def auc_row(scored: Scored, level: float) -> Row:
    """DeLong's interval or, for dependent individuals, the design's variance of its placements."""
    cells, ranking = scored.cells, scored.ranking
    if cells is None or not (scored.varies and ranking.has_both_classes):
        return metric_row("auc", ranking.auc)
    auc, variance = ranking.delong()
    df = np.inf
    if scored.dependent:
        variance, df = _design_variance(cells, cells.to_units(scored.influence))
    row = metric_row("auc", auc, critical_value(level, df) * np.sqrt(variance))
    return row | {key: float(np.clip(row[key], 0, 1)) for key in ("conf_low", "conf_high")}


def calibration_rows(scored: Scored, level: float, intervals: bool) -> Iterator[Row]:
    usable = np.isfinite(scored.logits)  # a separated fit's certain rows say nothing of it
    logits, weights = np.where(usable, scored.logits, 0), scored.weights * usable
    for metric, problem in prediction.calibration_problems(scored.y, logits, weights).items():
        try:
            fit = glm.fit(problem, start=np.arange(problem.x.width, dtype=float))
        except glm.NotConverged:
            yield metric_row(metric, np.nan)
            continue
        error, df = float(np.linalg.norm(fit.root[-1])), np.inf
        if not (intervals and np.isfinite(fit.estimate).all()):
            yield metric_row(metric, fit.estimate[-1])
            continue
        if scored.cells is not None and scored.dependent:
            eta = glm.linear_predictor(problem.x, problem.offset, fit)
            scoring = (usable * each for each in problem.family.scoring(problem.y, eta))
            robust = robust_covariance(replace(scored.cells, problem=problem), fit.root, *scoring)
            error, df = robust.std_errors[-1], robust.df
        yield metric_row(metric, fit.estimate[-1], critical_value(level, df) * error)


def calibration_curve(scored: Scored, reach: float, flexible: bool) -> tuple[Table, dict[str, Any]]:
    """The smooth curve, and the observed share in each tenth of risk.

    The band reaches `reach` standard errors of independent rows to each side.
    """
    usable = np.isfinite(scored.logits) & (scored.weights > 0)
    y, logits, weights, risk = (
        each[usable] for each in (scored.y, scored.logits, scored.weights, scored.risk)
    )
    if not len(y):
        return [], {"predicted": [], "observed": []}
    curve = prediction.calibration_curve(y, logits, weights, reach, flexible)
    bins, _ = quantile_bins(risk, 10, weights)
    predicted, observed = (
        np.bincount(bins, weights * each) / np.bincount(bins, weights) for each in (risk, y)
    )
    return rows_of(curve or {}), {"predicted": predicted, "observed": observed}


def auc_tests(models: Mapping[str, Fitted], sample: str) -> Table:
    """Paired DeLong tests. On the training rows they are not valid for nested models."""

    @cache
    def measured(name: str) -> tuple[float, Array]:
        scored = Scored.of(replace(models[name]), unseen=sample != "apparent")
        if not scored.ranking.has_both_classes:
            return np.nan, np.array(np.nan)
        return scored.ranking.auc, models[name].cells.to_units(scored.influence)

    table = []
    for first, second in combinations(
        (name for name in models if models[name].model.has_predictors), 2
    ):
        pair = (models[first], models[second])
        if sample == "apparent" and any(
            embedding(*each, any_link=True) is not None for each in (pair, pair[::-1])
        ):
            continue
        (auc, influence), (other_auc, other_influence) = measured(first), measured(second)
        if np.isnan(auc):
            continue
        dependent = any(each.model.is_dependent for each in pair)
        variance_of = _design_variance if dependent else _delong_variance
        variance, df = variance_of(pair[0].cells, influence - other_influence)
        test = wald(
            np.array(auc - other_auc), np.sqrt(variance if variance > 1e-24 else np.nan), 0.95, df
        )
        names = {"first": first, "second": second, "sample": sample, "difference": auc - other_auc}
        table.append(names | {key: float(test[key]) for key in ("statistic", "p_value")})
    return table


def _design_variance(cells: Cells, influence: Array) -> tuple[float, float]:
    """Of an AUC, from each unit's influence; with its degrees of freedom."""
    sample, units = cells.sample, cells.sample.units
    if takes_jackknife(sample.roles):
        assert sample.survey.clusters is not None
        clusters = units.of_rows(sample.survey.clusters)
        variance = auc_jackknife(units.y, influence, units.weights, clusters)
        return variance, sample.survey.degrees_of_freedom
    totals = (influence * units.weights).reshape(units.per_row, -1).sum(axis=0)
    of_total = sample.survey.variance(Matrix.of(len(sample), []), totals)
    return max(of_total.item(), 0), sample.survey.degrees_of_freedom


def _delong_variance(cells: Cells, influence: Array) -> tuple[float, float]:
    units, variance = cells.sample.units, 0.0
    for weights in (units.weights * units.y, units.weights * (1 - units.y)):
        total = weights.sum()
        variance += weights @ influence**2 * total / (total - 1) if total > 1 else np.nan
    return variance, np.inf
