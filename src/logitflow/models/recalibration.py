"""Logistic regressions of the outcome on a model's log-odds, by which calibration is measured."""

from typing import NamedTuple

import numpy as np

from logitflow.models.records import WorkingRows
from logitflow.numerics.arrays import Array, group_means, quantiles, spanning
from logitflow.numerics.families import family_named
from logitflow.numerics.matrix import Coded, Matrix
from logitflow.solver import glm
from logitflow.solver.maximum import Maximum, NotConverged
from logitflow.solver.problem import Problem

_LOGISTIC = family_named("binomial")
_MOST_LINES = 100


class Line(NamedTuple):
    """Its last coefficient is the metric."""

    problem: Problem
    maximum: Maximum

    def working_rows(self) -> WorkingRows:
        x, y, weights = self.problem.x, self.problem.y, self.problem.weights
        eta = glm.linear_predictor(x, self.problem.offset, self.maximum)
        return WorkingRows(x, *(weights * each for each in _LOGISTIC.scoring(y, eta)))


def intercept(y: Array, logits: Array, weights: Array) -> Line | None:
    """With the slope held at 1. Like the slopes, it is None if it does not converge."""
    logits, weights = _finite(logits, weights)
    return _line(Problem(Matrix.of(len(y), []), y, weights, logits, _LOGISTIC), np.zeros(1))


def slope(y: Array, logits: Array, weights: Array) -> Line | None:
    logits, weights = _finite(logits, weights)
    return _line(Problem(Matrix.of(len(y), [logits]), y, weights, None, _LOGISTIC), np.arange(2.0))


def slope_within(y: Array, logits: Array, weights: Array, groups: Array) -> Line | None:
    """With an intercept for each group. One with a single class says nothing of the slope."""
    logits, weights = _finite(logits, weights)
    mixed = (np.bincount(groups, weights * y) > 0) & (np.bincount(groups, weights * (1 - y)) > 0)
    if not (count := int(mixed.sum())):
        return None
    coded = Coded(groups.astype(np.intp), np.where(mixed, np.cumsum(mixed) - 1, -1))
    x = Matrix(len(y), count + 1, [logits], np.array([count]), [coded], intercept=False)
    problem = Problem(x, y, weights * mixed[groups], None, _LOGISTIC)
    return _line(problem, np.append(np.zeros(count), 1))


def _finite(logits: Array, weights: Array) -> tuple[Array, Array]:
    """A separated fit's certain rows say nothing of its calibration."""
    usable = np.isfinite(logits)
    return np.where(usable, logits, 0), weights * usable


def _line(problem: Problem, start: Array) -> Line | None:
    try:
        return Line(problem, glm.fit(problem, start=start))
    except NotConverged:
        return None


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
        except NotConverged:
            continue
        slopes[start : start + _MOST_LINES] = fit.estimate[len(part) :]
    return slopes


def calibration_curve(
    y: Array, logits: Array, weights: Array, reach: float, flexible: bool
) -> dict[str, Array] | None:
    """Observed against predicted risk: a restricted cubic spline of the log-odds, with a band."""
    # Fine bins of the log-odds stand in for the rows, however many there are.
    bins = np.rint((np.clip(logits, -25, 25) + 25) * 200).astype(np.intp)
    totals, centres, events = group_means(bins, weights, logits, y)
    if (count := len(totals)) < 2:
        return None
    counts = totals * 1e6 / totals.sum()
    grid = spanning(quantiles(centres, np.array([0.005, 0.995]), counts), 60)
    knots = np.unique(quantiles(centres, np.array([0.05, 0.35, 0.65, 0.95]), counts))
    outcomes = np.repeat([1.0, 0.0], count)
    split = np.maximum(np.concatenate([events, 1 - events]) * np.tile(totals, 2), 0)
    # A line, if the spline separates.
    for used in (knots, knots[:0]) if flexible and count > 5 else (knots[:0],):
        fit = glm.fit(Problem(_spline(np.tile(centres, 2), used), outcomes, split, None, _LOGISTIC))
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
        beyond = np.maximum(x - knot, 0) ** 3 - np.maximum(x - knots[-1], 0) ** 3
        return beyond / (knots[-1] - knot)

    return Matrix.of(len(x), [x, *(cubic(knot) - cubic(knots[-2]) for knot in knots[:-2])])
