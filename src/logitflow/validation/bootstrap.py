"""Bootstrap replicates of a model: its coefficients, and Harrell's optimism of its metrics."""

from collections.abc import Iterator

import numpy as np

from logitflow.data.sample import Sample
from logitflow.inference.fitting import Fitted
from logitflow.numerics.arrays import Array
from logitflow.numerics.survey import Survey
from logitflow.solver import glm
from logitflow.validation import calibration as prediction
from logitflow.validation.draws import Bootstrap
from logitflow.validation.refitting import (
    Arrays,
    Shard,
    aucs,
    join,
    known_mean,
    metrics_of,
    mishaps,
    refit_predictors,
    with_progress,
)

_BATCH_VALUES, _LARGEST_BATCH = 2**21, 250


def bootstrap_estimates(
    fitted: Fitted, replicates: int, seed: int, label: str | None = None
) -> Array:
    batches = _replicates(fitted, replicates, seed, Shard(), label)
    return np.concatenate([refits.estimate for _, refits in batches])


def bootstrap(
    fitted: Fitted, replicates: int, seed: int, shard: Shard, label: str | None = None
) -> Arrays:
    """Per replicate: `estimate`, `mishaps`, and as `metric_*` how much it flatters itself."""
    results = []
    for weights, refits in _replicates(fitted, replicates, seed, shard, label):
        eta = refit_predictors(fitted, refits)
        own, original = (_metrics(fitted, eta, each) for each in (weights, fitted.problem.weights))
        optimism = {f"metric_{name}": own[name] - original[name] for name in own}
        if fitted.model.family.name == "binomial" and fitted.model.has_predictors:
            optimism["metric_calibration_slope"] = _slope_optimism(fitted, refits, eta, weights)
        results.append(
            {"estimate": refits.estimate, "mishaps": mishaps(fitted, refits, weights), **optimism}
        )
    return join(results)


def mean_optimism(results: Arrays) -> dict[str, float]:
    return {name: known_mean(values) for name, values in metrics_of(results).items()}


def _replicates(
    fitted: Fitted, replicates: int, seed: int, shard: Shard, label: str | None
) -> Iterator[tuple[Array, glm.Refits]]:
    """Batches of cell weights, with their refits. Models with one scheme get the same draws."""
    cells, units = fitted.cells, fitted.cells.sample.units
    scheme = _scheme(cells.sample, fitted.model.is_robust or bool(fitted.model.overdispersed))
    size = int(np.clip(_BATCH_VALUES // len(units.y), 1, _LARGEST_BATCH))
    for start in with_progress(shard.of(range(0, replicates, size)), label):
        times = scheme.draw(min(size, replicates - start), seed, start // size)
        if times.shape[1] < len(units.y):
            times = units.of_rows(times)
        weights = cells.collapse(times if cells.sample.is_plain else times * units.weights)
        yield weights, glm.refit(fitted.problem, fitted.model.fit, weights)


def _scheme(sample: Sample, robust: bool) -> Bootstrap:
    """Robust errors take a row of counts for one observation, and so does their bootstrap."""
    units, survey = sample.units, sample.survey
    if sample.trials is not None and not robust:
        assert units.counts is not None  # draw the individuals behind the rows
        strata = units.of_rows(survey.strata)
        survey = Survey(strata, np.bincount(strata, units.counts).astype(int), copies=units.counts)
    return Bootstrap(survey, rao_wu=robust)


def _metrics(fitted: Fitted, eta: Array, weights: Array) -> dict[str, Array]:
    family, y = fitted.model.family, fitted.problem.y
    metrics = prediction.losses(family, y, eta, weights)
    if family.name == "binomial":
        return {"auc": aucs(y, prediction.risk(family, eta), weights), **metrics}
    return metrics


def _slope_optimism(fitted: Fitted, refits: glm.Refits, eta: Array, weights: Array) -> Array:
    """A separated replicate has no finite slope on its own rows, so it is left out."""
    model, problem = fitted.model, fitted.problem
    usable = ~np.isnan(eta).any(axis=1) & ~refits.direction.any(axis=1)
    logits = prediction.log_odds(model.family, eta[usable])
    # The logit's score equations make a replicate's slope on its own rows exactly 1.
    exact = (
        model.family.link.name == "logit"
        and problem.x.intercept
        and problem.offset is None
        and not problem.firth
    )
    own = 1 if exact else prediction.calibration_slopes(problem.y, logits, weights[usable])
    optimism = np.full(len(eta), np.nan)
    with np.errstate(invalid="ignore"):
        optimism[usable] = own - prediction.calibration_slopes(problem.y, logits, problem.weights)
    return np.where(np.isfinite(optimism), optimism, np.nan)
