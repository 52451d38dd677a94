"""Bootstrap replicates of a model: its coefficients, and Harrell's optimism of its metrics."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from logitflow.data.sample import Sample
from logitflow.models.model import Fitted
from logitflow.models.patterns import Patterns
from logitflow.models.recalibration import calibration_slopes
from logitflow.models.records import Refits
from logitflow.numerics.arrays import Array
from logitflow.numerics.draws import Bootstrap
from logitflow.numerics.roc import Ranking
from logitflow.numerics.survey import Survey
from logitflow.outcomes.binary import risk
from logitflow.outcomes.classes import against_the_rest
from logitflow.validation.instability import tracked_predictions
from logitflow.validation.matched import WithinSets
from logitflow.validation.refitting import (
    Arrays,
    Shard,
    join,
    known_mean,
    metrics_of,
    of_class,
    refit_flags,
    with_progress,
)

_BATCH_VALUES, _LARGEST_BATCH = 2**21, 250


def bootstrap_estimates(
    fitted: Fitted, replicates: int, seed: int, label: str | None = None
) -> Array:
    batches = _replicates(fitted, replicates, seed, Shard(), label)
    return np.concatenate([refits.estimate for _, refits in batches])


def bootstrap(
    fitted: Fitted,
    replicates: int,
    seed: int,
    shard: Shard,
    label: str | None = None,
    optimism: bool = True,
) -> Arrays:
    """Per replicate: `estimate`, `flags`, and as `metric_*` how much it flatters itself;
    with that, some patterns' `predicted` values."""
    if fitted.model.is_fixed:
        return {}
    data, results = fitted.data, []
    for weights, refits in _replicates(fitted, replicates, seed, shard, label):
        metrics = _optimism(fitted, refits, weights) if optimism else {}
        flags = refit_flags(data, refits, weights)
        results.append({"estimate": refits.estimate, "flags": flags, **metrics})
        if not fitted.model.fit.has_errors:  # its effects' intervals come from these
            results[-1] |= {"beta": refits.beta, "direction": refits.direction}
            results[-1]["kept"] = refits.estimate != 0 if refits.kept is None else refits.kept
    return join(results)


def _optimism(fitted: Fitted, refits: Refits, weights: Array) -> Arrays:
    data, forecasts = fitted.data, refits.forecasts()
    own, original = (_metrics(data, forecasts, each) for each in (weights, data.weights))
    optimism = {f"metric_{name}": own[name] - original[name] for name in own}
    has_risks = data.sample.outcome.has_two_classes and not data.sample.is_matched
    if has_risks and fitted.model.has_predictors:
        optimism["metric_calibration_slope"] = _slope_optimism(data, refits, forecasts, weights)
    for at in range(len(fitted.model.predicted_classes)):
        one, logits = replace(data, y=1.0 * (data.y == at)), against_the_rest(forecasts, at)
        own_auc, auc = (_aucs(one.y, risk(logits), each) for each in (weights, data.weights))
        optimism[of_class("metric_auc", at)] = own_auc - auc
        if fitted.model.has_predictors:
            slope = _slope_optimism(one, refits, logits, weights)
            optimism[of_class("metric_calibration_slope", at)] = slope
    return optimism | tracked_predictions(data, forecasts)


def mean_optimism(results: Arrays) -> dict[str, float]:
    return {name: known_mean(values) for name, values in metrics_of(results).items()}


def _replicates(
    fitted: Fitted, replicates: int, seed: int, shard: Shard, label: str | None
) -> Iterator[tuple[Array, Refits]]:
    """Batches of the patterns' weights, with their refits. Models with one scheme get the same."""
    sample, rows = fitted.sample, fitted.sample.expanded
    scheme = _scheme(sample, fitted.model.is_robust or bool(fitted.model.overdispersed))
    size = int(np.clip(_BATCH_VALUES // len(rows.y), 1, _LARGEST_BATCH))
    size = 1 if fitted.datasets else size
    for start in with_progress(shard.of(range(0, replicates, size)), label):
        times = scheme.draw(min(size, replicates - start), seed, start // size)
        if times.shape[1] < len(rows.y):
            times = rows.of_rows(times)
        weights = fitted.data.collapse(times if sample.is_plain else times * rows.weights)
        yield weights, fitted.refit(weights)


def _scheme(sample: Sample, robust: bool) -> Bootstrap:
    """Robust errors take a row of counts for one observation, and so does their bootstrap."""
    rows, survey = sample.expanded, sample.survey
    if sample.is_grouped:
        survey = sample.units
    elif sample.trials is not None and not robust:  # draw the individuals behind the rows
        strata = rows.of_rows(survey.strata)
        sizes = np.bincount(strata, rows.individuals).astype(int)
        survey = Survey(strata, sizes, frequencies=rows.individuals)
    return Bootstrap(survey, rao_wu=robust)


def _metrics(data: Patterns, forecasts: Array, weights: Array) -> dict[str, Array]:
    if data.sample.is_matched:
        pairs = zip(forecasts, np.broadcast_to(weights, forecasts.shape), strict=True)
        found = [WithinSets(data, *pair).metrics for pair in pairs]
        return {name: np.array([each[name] for each in found]) for name in found[0]}
    outcome = data.sample.outcome
    losses = outcome.losses(data.y, forecasts, weights)
    if not outcome.has_two_classes:
        return losses
    return {"auc": _aucs(data.y, risk(forecasts), weights), **losses}


def _aucs(y: Array, scores: Array, weights: Array) -> Array:
    """One per row of `scores`; NaN where a class is absent or the refit failed."""
    weights = np.broadcast_to(weights, scores.shape)
    if not np.ptp(scores, axis=1).any() and (weights @ y).all() and (weights @ (1 - y)).all():
        return np.full(len(scores), 0.5)  # a null model's scores all tie
    return np.array(
        [
            np.nan if np.isnan(score[0]) else Ranking.of(y, score, weight).auc
            for score, weight in zip(scores, weights, strict=True)
        ]
    )


def _slope_optimism(data: Patterns, refits: Refits, logits: Array, weights: Array) -> Array:
    """A separated replicate has no finite slope on its own rows, so it is left out."""
    usable = ~refits.failed & ~refits.separated
    own = 1 if refits.calibrated else calibration_slopes(data.y, logits[usable], weights[usable])
    optimism = np.full(len(logits), np.nan)
    with np.errstate(invalid="ignore"):
        optimism[usable] = own - calibration_slopes(data.y, logits[usable], data.weights)
    return np.where(np.isfinite(optimism), optimism, np.nan)
