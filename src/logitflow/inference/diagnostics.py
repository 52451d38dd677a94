"""Residuals, leverage, influence and collinearity."""

import numpy as np

from logitflow.inference.fitting import Fitted
from logitflow.models.model import Model
from logitflow.numerics.arrays import Array, evenly, quantile_bins, triangular_factor
from logitflow.results.tables import Row, Table

_DRAWN_ROWS = 1_500


def row_diagnostics(fitted: Fitted) -> dict[str, Array]:
    """As R's `fitted`, `residuals`, `hatvalues` and `cooks.distance`."""
    model, cells, sample = fitted.model, fitted.cells, fitted.cells.sample
    mean, leverage = cells.to_rows(fitted.mean), fitted.leverage
    prior = sample.weights if sample.roles.sampled else 1
    with np.errstate(all="ignore"):
        if (counts := fitted.counts()) is not None:
            pearson, deviances = counts.pearson_residuals, counts.deviances
        else:
            pearson = np.nan_to_num((sample.y - mean) / np.sqrt(model.family.variance(mean)))
            deviances = cells.to_rows(model.family.deviance(fitted.problem.y, fitted.eta))
        scale = model.summary.dispersion * model.fit.rank
        cook = np.where(
            leverage < 1 - 1e-10, prior * (pearson / (1 - leverage)) ** 2 * leverage / scale, np.nan
        )
    residual = np.copysign(np.sqrt(np.maximum(prior * deviances, 0)), pearson)
    return {"fitted": mean, "residual": residual, "leverage": leverage, "cooks_distance": cook}


def influence_picture(rows: dict[str, Array]) -> Row:
    """A spread of the rows, and all of the most influential."""
    cook = np.nan_to_num(rows["cooks_distance"])
    top = np.argpartition(cook, max(len(cook) - 200, 0))[-200:]
    shown = np.union1d(evenly(len(cook), _DRAWN_ROWS), top)
    points = np.unique(np.column_stack([rows["leverage"][shown], cook[shown]]), axis=0)
    return {"leverage": points[:, 0], "cook": points[:, 1], "largest_cook": float(cook.max())}


def binned_residuals(fitted: Fitted) -> Row:
    """Mean residuals in groups of fitted value, with two standard errors under the model."""
    problem, summary = fitted.problem, fitted.model.summary
    used = problem.weights > 0
    mean, y, weights = fitted.mean[used], problem.y[used], problem.weights[used]
    bins, _ = quantile_bins(mean, int(np.clip(np.sqrt(summary.n), 3, 40)), weights)
    totals = np.bincount(bins, weights)
    variance = summary.dispersion * fitted.model.family.variance(mean)
    sample = fitted.cells.sample
    unequal = np.mean(sample.weights**2) if sample.roles.sampled else 1  # Kish's design effect
    centre, residual, spread = (
        np.bincount(bins, weights * each) / totals for each in (mean, y - mean, variance)
    )
    return {
        "fitted": centre,
        "residual": residual,
        "margin": 2 * np.sqrt(unequal * spread / totals),
    }


def variance_inflation(model: Model) -> Table:
    """Fox and Monette's generalised VIF. `adjusted` is its df-th root, comparable across terms."""
    term_of = model.design.term_of
    used = np.isfinite(model.fit.estimate) & (term_of >= 0)
    terms = np.unique(term_of[used]).tolist()
    if len(terms) < 2:
        return []
    root = model.fit.root[used]
    # The correlation matrix is T'T; working with the triangle T keeps collinear terms' digits.
    triangle = triangular_factor((root / np.linalg.norm(root, axis=1, keepdims=True)).T)
    inverse = np.linalg.inv(triangle)
    table = []
    for term in terms:
        own = term_of[used] == term
        blocks = (triangle[:, own].T @ triangle[:, own], inverse[own] @ inverse[own].T)
        logarithm, df = sum(np.linalg.slogdet(block)[1] for block in blocks), int(own.sum())
        name = ":".join(map(str, model.design.formula.terms[term]))
        table.append(
            {
                "term": name,
                "df": df,
                "vif": np.exp(min(logarithm, 700)),
                "adjusted": np.exp(logarithm / df),
            }
        )
    return table
