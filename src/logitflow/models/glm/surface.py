"""The log-likelihood at any point, and its search over a grid."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from logitflow.columns.distinct import all_patterns
from logitflow.errors import Refusal
from logitflow.models.glm.in_sample import GlmInSample
from logitflow.models.model import Fitted
from logitflow.numerics.arrays import Array, evenly, group_means, quantile_bins
from logitflow.numerics.matrix import Matrix
from logitflow.results.tables import Table
from logitflow.solver.problem import Problem

_EXACT_ROWS = 600
_CANDIDATES = 100
_DRAWN_POINTS = 80


def log_lik_at(fitted: Fitted, points: Array, problem: Problem | None = None) -> Array:
    """At each row of `points`; −inf outside the model's range. For a kind that `has_grid`."""
    problem = problem or _problem(fitted)
    size, deviances = max(2**16 // problem.x.rows, 1), []
    for start in range(0, len(points), size):
        eta = problem.x.times(points[start : start + size])
        with np.errstate(all="ignore"):
            each = problem.family.deviance(
                problem.y, eta if problem.offset is None else eta + problem.offset
            )
            deviances.append(np.nan_to_num(each @ problem.weights, nan=np.inf, posinf=np.inf))
    return (
        fitted.model.likelihood.log_lik
        - (np.concatenate(deviances) - fitted.model.fit.deviance) / 2
    )


def likelihood_grid(
    fitted: Fitted,
    ranges: Sequence[Sequence[float]] | None,
    points: int,
    probes: Sequence[Sequence[float]],
) -> tuple[Table, dict[str, Any]]:
    """The grid's maximum and the probes; and a coarse copy of the surface, to draw."""
    fit = fitted.model.fit
    if len(fit.beta) != 2:
        raise Refusal(
            f"a grid needs a model with 2 coefficients, and this one has {len(fit.beta)}."
        )
    if ranges is None:
        reach = 4 * np.maximum(np.linalg.norm(fit.root, axis=1), 1e-3 * (fit.root == 0).all(axis=1))
        ranges = np.column_stack([fit.beta - reach, fit.beta + reach]).tolist()
    axes = [np.linspace(low, high, points) for low, high in ranges or ()]
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    # On many distinct rows, binned data draws the surface and the exact data ranks its top.
    surface = log_lik_at(fitted, grid, _binned(_problem(fitted)))
    top = np.sort(np.argpartition(-surface, min(_CANDIDATES, len(grid) - 1))[:_CANDIDATES])
    exact = log_lik_at(fitted, grid[top])
    chosen = np.array([grid[top[exact.argmax()]], *probes])
    table = [
        {
            "point": "probe" if index else "maximum",
            "beta_0": beta[0],
            "beta_1": beta[1],
            "log_lik": value,
        }
        for index, (beta, value) in enumerate(zip(chosen, log_lik_at(fitted, chosen), strict=True))
    ]
    shown = evenly(points, _DRAWN_POINTS)
    with np.errstate(invalid="ignore"):
        surface += exact.max() - surface[top[exact.argmax()]]
    return table, {
        "terms": fitted.model.design.names,
        "axes": [axis[shown] for axis in axes],
        "log_lik": surface.reshape(points, points)[np.ix_(shown, shown)],
    }


def _problem(fitted: Fitted) -> Problem:
    assert isinstance(fitted.in_sample, GlmInSample)
    return fitted.in_sample.problem


def _binned(problem: Problem) -> Problem:
    if problem.x.rows <= _EXACT_ROWS:
        return problem
    offset = np.zeros(problem.x.rows) if problem.offset is None else problem.offset
    columns = [problem.x.column(0), problem.x.column(1), offset]
    varying = [column for column in columns if np.ptp(column)]
    keys = [quantile_bins(column, int(200 ** (1 / len(varying))))[0] for column in varying]
    bins = all_patterns([problem.y > 0, *keys])[1]
    totals, *x, offset, y = group_means(bins, problem.weights, *columns, problem.y)
    matrix = Matrix.of(len(y), x, intercept=False)
    return replace(problem, x=matrix, y=y, weights=totals, offset=offset)
