"""Residuals, leverage, influence and collinearity."""

import numpy as np

from logitflow.inference.variables import Variable, grid
from logitflow.models.model import RELATIVE, Fitted, Model
from logitflow.numerics.arrays import Array, evenly, group_means, quantile_bins, triangular_factor
from logitflow.numerics.disclosure import merged
from logitflow.numerics.distributions import critical_value
from logitflow.results.tables import Row, Table

_DRAWN_ROWS, _DRAWN_GROUPS = 1_500, 200


def row_diagnostics(fitted: Fitted) -> dict[str, Array]:
    """As R's `fitted`, `residuals`, `hatvalues` and `cooks.distance`."""
    model, sample, in_sample = fitted.model, fitted.sample, fitted.in_sample
    rows = {
        "fitted" if model.spec.kind.has_risks else RELATIVE: fitted.data.to_rows(in_sample.means)
    }
    if (residuals := in_sample.residuals()) is None:
        return rows
    (pearson, deviances), prior = residuals, sample.weights if sample.roles.sampled else 1
    rows["residual"] = np.copysign(np.sqrt(np.maximum(prior * deviances, 0)), pearson)
    if (leverage := in_sample.leverage) is None:
        return rows
    scale = model.likelihood.dispersion * model.fit.rank
    with np.errstate(all="ignore"):
        cook = prior * (pearson / (1 - leverage)) ** 2 * leverage / scale
    cook[leverage >= 1 - 1e-10] = np.nan
    return rows | {"leverage": leverage, "cooks_distance": cook}


def influence_picture(rows: dict[str, Array], smallest: int = 1) -> Row | None:
    """A spread of the rows, and all of the most influential; or of the means of groups of rows,
    since a row's leverage tells its predictors, and its distance then tells its outcome."""
    if "leverage" not in rows:
        return None
    cook, leverage = np.nan_to_num(rows["cooks_distance"]), rows["leverage"]
    largest = float(cook.max())
    if smallest > 1:
        groups = np.minimum(np.arange(len(cook)) // smallest, max(len(cook) // smallest - 1, 0))
        order = np.argsort(-cook)
        _, cook, leverage = group_means(groups, np.ones(len(cook)), cook[order], leverage[order])
    top = np.argpartition(cook, max(len(cook) - 200, 0))[-200:]
    shown = np.union1d(evenly(len(cook), _DRAWN_ROWS), top)
    points = np.unique(np.column_stack([leverage[shown], cook[shown]]), axis=0)
    return {"leverage": points[:, 0], "cook": points[:, 1], "largest_cook": largest}


def binned_residuals(fitted: Fitted, smallest: int = 1) -> Row | None:
    """Mean residuals in groups of fitted value, with two standard errors under the model."""
    model, data, sample = fitted.model, fitted.data, fitted.sample
    if (variances := fitted.in_sample.variances()) is None:
        return None
    dispersion, used = model.likelihood.dispersion, data.weights > 0
    if model.training.is_quasi:  # the outcome's own variance, not the family's
        risks = np.clip(fitted.in_sample.means[0], 0, 1)
        dispersion, variances = 1, risks * (1 - risks)
    mean, y, weights = fitted.in_sample.means[0, used], data.y[used], data.weights[used]
    bins, _ = quantile_bins(mean, int(np.clip(np.sqrt(model.training.n), 3, 40)), weights)
    bins = merged(bins, data.people[used], smallest)
    totals, centre, residual, spread = group_means(bins, weights, mean, y - mean, variances[used])
    unequal = np.mean(sample.weights**2) if sample.roles.sampled else 1  # Kish's design effect
    margin = 2 * np.sqrt(unequal * dispersion * spread / totals)
    return {"fitted": centre, "residual": residual, "margin": margin}


def observed_and_fitted(fitted: Fitted, variables: list[Variable], smallest: int = 1) -> Row | None:
    """Mean outcomes in groups of the only variable, or else of the linear predictor."""
    data, in_sample = fitted.data, fitted.in_sample
    if (link := in_sample.link_curve()) is None:
        return None
    alone = len(variables) == 1 and variables[0].values is None and data.rows.offset is None
    name = variables[0].name if alone else None
    along = np.asarray(data.frame[name], float) if name else in_sample.predictors.limit[0]
    usable = np.isfinite(along) & (data.weights > 0)
    along, y, weights = along[usable], data.y[usable], data.weights[usable]
    if not len(along):
        return {"variable": name, "x": [], "observed": [], "weight": []}
    bins, _ = quantile_bins(along, int(np.clip(fitted.model.training.n // 30, 5, 20)), weights)
    bins = merged(bins, data.people[usable], smallest)
    totals, x, observed = group_means(bins, weights, along, y)
    row = {"variable": name, "x": x, "observed": observed, "weight": totals}
    return row if name else row | {"grid": (points := grid(along)), "curve": link[1](points)}


def group_pictures(fitted: Fitted, level: float, smallest: int = 1) -> Table:
    """Each random effect's groups from the lowest to the highest, or a spread of them. A small
    group's effect would tell its members' outcomes."""
    table, reach = [], critical_value(level)
    for each in fitted.in_sample.group_effects():
        large = np.flatnonzero(each.people >= smallest)
        ranked = large[np.argsort(each.estimates[large], kind="stable")]
        ranks = np.unique(
            np.linspace(0, len(ranked) - 1, _DRAWN_GROUPS * bool(len(ranked))).round().astype(int)
        )
        shown = ranked[ranks]
        table.append(
            {
                "group": each.group,
                "term": each.term,
                "ranks": ranks + 1,
                "levels": [each.levels[at] for at in shown],
                "estimates": each.estimates[shown],
                "margins": reach * each.std_errors[shown],
                "too_small": len(each.levels) - len(large),
            }
        )
    return table


def variance_inflation(model: Model) -> Table:
    """Fox and Monette's generalised VIF. `adjusted` is its df-th root, comparable across terms."""
    term_of = model.term_of
    used = np.isfinite(model.fit.estimate) & (term_of >= 0)
    terms = np.unique(term_of[used]).tolist()
    if len(terms) < 2 or not model.fit.has_errors:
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
