"""Models side by side: likelihood, deviance, information criteria and pseudo-R²."""

from collections.abc import Mapping
from math import exp, expm1, isclose, isfinite, log

import numpy as np

from logitflow.data.sample import Sample
from logitflow.errors import Refusal
from logitflow.inference.fitting import Fitted, log_lik
from logitflow.models.model import Model
from logitflow.results.tables import Row, Table


def model_row(model: Model, fitted: Fitted | None = None) -> Row:
    summary = model.summary
    row = {
        "n": summary.n,
        "parameters": model.fit.rank,
        "iterations": model.fit.iterations,
        "log_lik": summary.log_lik,
        "deviance": summary.deviance,
        "df_residual": model.df_residual,
        "null_deviance": summary.null_deviance,
        "aic": model.aic,
        "bic": model.bic,
    }
    row |= _shares(model, summary.deviance, summary.log_lik)
    if fitted and model.family.name == "binomial":
        row["r2_tjur"] = _tjur(fitted.problem.y, fitted.mean, fitted.problem.weights)
    return row


def saturated_row(sample: Sample, like: Model) -> Row:
    """In closed form: it fits each observation exactly. `like` is any model of the sample."""
    n, best = sample.observations, log_lik(sample, like.family, 0)
    best = best if isfinite(best) else np.nan  # with a dispersion of 0 the density is unbounded
    criterion = np.nan if sample.roles.sampled else -2 * best
    row = {
        "n": n,
        "parameters": n,
        "iterations": 0,
        "log_lik": best + 0.0,
        "deviance": 0.0,
        "df_residual": 0,
        "null_deviance": like.summary.null_deviance,
        "aic": criterion + 2 * n,
        "bic": criterion + log(n) * n,
    }
    row |= _shares(like, 0.0, best)
    if like.family.name == "binomial":
        units = sample.units
        exact = sample.y if sample.trials is None else sample.y / sample.trials
        row["r2_tjur"] = _tjur(units.y, units.of_rows(exact), units.weights)
    return row


def comparison(rows: Mapping[str, Row]) -> Table:
    """Add each model's distance from the best AIC, and its Akaike weight."""
    aic = np.array([row["aic"] for row in rows.values()])
    known = np.isfinite(aic)
    delta = np.where(known, aic, np.nan) - aic[known].min(initial=np.inf)
    weight = np.exp(-delta / 2) / (np.exp(-delta[known] / 2).sum() or 1)
    return [
        {"model": name, **row, "delta_aic": float(delta[i]), "akaike_weight": float(weight[i])}
        | {"likelihood": exp(min(row["log_lik"], 700))}
        for i, (name, row) in enumerate(rows.items())
    ]


def check_comparable(models: Mapping[str, Model]) -> None:
    (first_name, first), *rest = models.items()
    for name, model in rest:
        a, b = first.summary, model.summary
        # Early files have a shorter key.
        sums = zip(
            [a.total_weight, *a.rows_key[2:]], [b.total_weight, *b.rows_key[2:]], strict=False
        )
        same_sums = all(isclose(*pair, rel_tol=1e-11, abs_tol=1e-8) for pair in sums)
        if (a.n, a.rows_key[:2]) != (b.n, b.rows_key[:2]) or not same_sums:
            raise Refusal(
                f"'{first_name}' and '{name}' were fitted on different rows, outcomes, trials or "
                f"weights ({a.n:,} and {b.n:,} observations), so their likelihoods do not compare. "
                "Drop the rows that either lacks, and fit both to that one DataFrame."
            )


def _shares(model: Model, deviance: float, likelihood: float) -> Row:
    summary, null = model.summary, model.summary.null_deviance
    # Without an intercept the null model may be impossible, as a probability of 1 is.
    null = null if isfinite(null) else np.nan
    row = {
        "log_loss": -likelihood / summary.n + 0.0,
        "r2_mcfadden": 1 - deviance / null if null else np.nan,
    }
    if model.family.name == "binomial":  # per individual, also where rows are groups
        within_rows, size = model.fit.deviance - summary.deviance, summary.total_weight
        row["log_loss"] = (deviance + within_rows) / 2 / size
        row["r2_nagelkerke"] = (
            expm1((deviance - null) / size) / expm1(-(null + within_rows) / size) + 0.0
        )
    return row


def _tjur(y: np.ndarray, mean: np.ndarray, weights: np.ndarray) -> float:
    events = weights * y
    return float(np.average(mean, weights=events) - np.average(mean, weights=weights - events))
