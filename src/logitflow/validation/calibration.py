"""How good predictions are: losses, calibration and net benefit."""

from dataclasses import replace

import numpy as np

from logitflow.numerics.arrays import Array, number_groups, quantiles, spanning
from logitflow.numerics.families import Family, family_named
from logitflow.numerics.matrix import Coded, Matrix
from logitflow.numerics.roc import Ranking
from logitflow.solver import glm
from logitflow.solver.problem import Problem

_LOGISTIC = family_named("binomial")
_MOST_LINES = 100


def risk(family: Family, eta: Array) -> Array:
    """Probabilities to rank and classify by, without the last bits' noise: a fitted 0.5 is 0.5."""
    mean = np.clip(family.link.mean(eta), 0, 1)
    return np.where(np.abs(mean - 0.5) < 0.4999, mean.round(12), mean)


def temper(family: Family, eta: Array, observations: float) -> Array:
    """Linear predictors for unseen rows, with certainty replaced by odds of 2n + 1 to 1.

    A separated fit predicts 0 or 1, and one miss would make every loss infinite.
    """
    link = family.link
    if family.name == "binomial" and link.name in ("log", "identity"):  # these can overshoot
        least = 1 / (2 * observations + 2)
        mean = link.mean(eta)
        return np.where((mean > 0) & (mean < 1), eta, link(np.clip(mean, least, 1 - least)))
    if not (certain := np.isinf(eta)).any():
        return eta
    low, high = link(np.array([1, 2 * observations + 1]) / (2 * observations + 2))
    finite = np.where(certain, low / 2 + high / 2, eta)
    # They stay beyond every other row, so that the ranking is the limit's.
    low = np.minimum(low, finite.min(axis=-1, keepdims=True) - 0.01)
    high = np.maximum(high, finite.max(axis=-1, keepdims=True) + 0.01)
    return np.clip(eta, low, high)


def losses(family: Family, y: Array, eta: Array, weights: Array) -> dict[str, Array]:
    """Weighted means along the last axis."""

    def mean(values: Array) -> Array:
        return (np.where(weights > 0, values, 0) * weights).sum(axis=-1) / weights.sum(axis=-1)

    with np.errstate(all="ignore"):
        deviance, square = mean(family.deviance(y, eta)), mean((y - family.link.mean(eta)) ** 2)
    if family.name == "binomial":
        return {"log_loss": deviance / 2, "brier": square}
    return {"deviance": deviance, "rmse": np.sqrt(square)}


def log_odds(family: Family, eta: Array) -> Array:
    if family.link.name == "logit":
        return eta
    eta = np.clip(eta, *family.link.span)
    return np.log(family.link.mean(eta)) - np.log(family.link.complement(eta))


def calibration_problems(y: Array, logits: Array, weights: Array) -> dict[str, Problem]:
    """In each, the last coefficient is the metric."""
    level = Problem(Matrix.of(len(y), []), y, weights, logits, _LOGISTIC)
    return {
        "calibration_intercept": level,
        "calibration_slope": replace(level, x=Matrix.of(len(y), [logits]), offset=None),
    }


def calibration_slopes(y: Array, logits: Array, weights: Array) -> Array:
    """One slope per row of `logits`: a single model with an intercept and a slope for each."""
    slopes = np.full(len(logits), np.nan)
    for start in range(0, len(logits), _MOST_LINES):
        part = logits[start : start + _MOST_LINES]
        lines, at = np.repeat(np.arange(len(part)), len(y)), np.arange(len(part))
        centre = part.mean(axis=1)
        coded = [Coded(lines, at), Coded(lines, at + len(part), (part - centre[:, None]).ravel())]
        x = Matrix(part.size, 2 * len(part), [], np.zeros(0, np.intp), coded, intercept=False)
        weight = np.broadcast_to(weights, logits.shape)[start : start + _MOST_LINES]
        problem = Problem(x, np.tile(y, len(part)), weight.ravel(), None, _LOGISTIC)
        try:
            fit = glm.fit(problem, start=np.concatenate([centre, np.ones(len(part))]))
        except glm.NotConverged:
            continue
        slopes[start : start + _MOST_LINES] = fit.estimate[len(part) :]
    return slopes


def calibration_curve(
    y: Array, logits: Array, weights: Array, reach: float, flexible: bool
) -> dict[str, Array] | None:
    """Observed against predicted risk: a restricted cubic spline of the log-odds, with a band."""
    # Fine bins of the log-odds stand in for the rows, however many there are.
    keys = np.rint((np.clip(logits, -25, 25) + 25) * 200).astype(np.intp)
    filled, bins = number_groups(keys, 10_001)
    count = len(filled)
    totals = np.bincount(bins, weights)
    centres, events = (np.bincount(bins, weights * each) / totals for each in (logits, y))
    if count < 2:
        return None
    counts = totals * 1e6 / totals.sum()
    grid = spanning(quantiles(centres, np.array([0.005, 0.995]), counts), 60)
    knots = np.unique(quantiles(centres, np.array([0.05, 0.35, 0.65, 0.95]), counts))
    outcomes, split = (
        np.repeat([1.0, 0.0], count),
        np.concatenate([events, 1 - events]) * np.tile(totals, 2),
    )
    for used in (
        knots if flexible and count > 5 else knots[:0],
        knots[:0],
    ):  # a line, if the spline separates
        fit = glm.fit(
            Problem(
                _spline(np.tile(centres, 2), used), outcomes, np.maximum(split, 0), None, _LOGISTIC
            )
        )
        if not fit.direction.any():
            x, mean = _spline(grid, used), _LOGISTIC.link.mean
            eta = x.times(fit.beta)
            margin = reach * np.sqrt(x.quadratic(fit.root))
            return {
                "predicted": mean(grid),
                "observed": mean(eta),
                "conf_low": mean(eta - margin),
                "conf_high": mean(eta + margin),
            }
    return None


def _spline(x: Array, knots: Array) -> Matrix:
    def cubic(knot: float) -> Array:
        return (np.maximum(x - knot, 0) ** 3 - np.maximum(x - knots[-1], 0) ** 3) / (
            knots[-1] - knot
        )

    return Matrix.of(len(x), [x, *(cubic(knot) - cubic(knots[-2]) for knot in knots[:-2])])


def net_benefit(ranking: Ranking, thresholds: Array) -> dict[str, Array]:
    """Of acting on the model's positives, and on everyone. Acting on no one has 0."""
    tp, fp, _, _ = ranking.confusion(thresholds)
    events, others = ranking.events.total, ranking.others.total
    odds = thresholds / (1 - thresholds)
    total = events + others
    return {"net_benefit": (tp - fp * odds) / total, "treat_all": (events - others * odds) / total}
