"""Models side by side: likelihood, deviance, information criteria and pseudo-R²."""

from collections.abc import Mapping
from math import exp, expm1, isclose, isfinite, log

import numpy as np

from logitflow.catalogue import FAMILIES
from logitflow.errors import Refusal
from logitflow.models.model import Fitted, Model
from logitflow.numerics.arrays import Array
from logitflow.results.tables import Row, Table


def comparison(models: Mapping[str, Model | Fitted | None]) -> Table:
    """None stands for the saturated model. A model without its rows lacks Tjur's R²."""
    with_rows = [each for each in models.values() if isinstance(each, Fitted)]
    plain = {
        name: each.model if isinstance(each, Fitted) else each for name, each in models.items()
    }
    leading = _leading([model for model in plain.values() if model])
    rows, comparable = [], []
    for name, each in models.items():
        if model := plain[name]:
            rows.append(_row(model) | (_tjur_of(each) if isinstance(each, Fitted) else {}))
        else:
            rows.append(_saturated_row(next(one for one in with_rows if one.model is leading)))
        comparable.append((_sort(model) if model else (False, frozenset())) == _sort(leading))
    aic = np.array([row["aic"] for row in rows])
    known = np.isfinite(aic) & comparable
    delta = np.where(known, aic, np.nan) - aic[known].min(initial=np.inf)
    weight = np.exp(-delta / 2) / (np.exp(-delta[known] / 2).sum() or 1)
    return [
        {"model": name, **row, "delta_aic": float(delta[i]), "akaike_weight": float(weight[i])}
        | {"likelihood": exp(min(row["log_lik"], 700))}
        for i, (name, row) in enumerate(zip(models, rows, strict=True))
    ]


def check_comparable(models: Mapping[str, Model]) -> None:
    (first_name, first), *rest = models.items()
    for name, model in rest:
        if model.spec.sets != first.spec.sets:
            raise Refusal(
                f"'{first_name}' and '{name}' are not conditional on the same matched sets, so "
                "their likelihoods do not compare. Give both the same strata()."
            )
        a, b = first.training, model.training
        sums = zip(
            [first.fit.trained_on, *a.rows_key[2:]],
            [model.fit.trained_on, *b.rows_key[2:]],
            strict=False,  # format 1 has a shorter key
        )
        same_sums = all(isclose(*pair, rel_tol=1e-11, abs_tol=1e-8) for pair in sums)
        if (a.n, a.rows_key[:2]) != (b.n, b.rows_key[:2]) or not same_sums:
            raise Refusal(
                f"'{first_name}' and '{name}' were fitted on different rows, outcomes, trials or "
                f"weights ({a.n:,} and {b.n:,} observations), so their likelihoods do not compare. "
                "Drop the rows that either lacks, and fit both to that one DataFrame."
            )


def _sort(model: Model) -> tuple[bool, frozenset[str]]:
    return model.spec.kind.has_density, model.spec.sets


def _leading(models: list[Model]) -> Model:
    """The model that sets the terms of the comparison: a density does not compare with a
    probability, so only likelihoods of its sort are ranked, and its null model is the baseline."""

    def suitability(model: Model) -> tuple[bool, ...]:
        of_study = model.spec.kind.has_density == FAMILIES[model.roles.family].has_density
        plain = not model.fit.profiled_parameters
        return (
            bool(model.spec.sets),
            not model.training.is_quasi,
            of_study,
            plain,
            model.design.formula.intercept,
        )

    return max(models, key=suitability)


def _row(model: Model) -> Row:
    log_lik, deviance, null_deviance, _ = model.likelihood
    row = {
        "n": model.training.n,
        "parameters": model.parameter_count,
        "iterations": model.fit.iterations,
        "log_lik": np.nan,
        "df_residual": model.df_residual if model.fit.has_errors else np.nan,
        "aic": model.aic,
        "bic": model.bic,
    }
    if model.training.is_quasi:  # its likelihood and deviance are of a distribution that is false
        return row | dict.fromkeys(("deviance", "null_deviance", "log_loss", "r2_mcfadden"), np.nan)
    row |= {"log_lik": log_lik, "deviance": deviance, "null_deviance": null_deviance}
    return row | _shares(model, deviance, log_lik)


def _saturated_row(like: Fitted) -> Row:
    """In closed form: it fits each observation exactly."""
    sample = like.sample
    n, best = sample.observations, sample.outcome.saturated_log_lik(sample.frame, sample.weights)
    criterion = np.nan if sample.roles.sampled or like.datasets else -2 * best
    row = {
        "n": n,
        "parameters": n,
        "iterations": 0,
        "log_lik": best + 0.0,
        "deviance": 0.0,
        "df_residual": 0,
        "null_deviance": like.model.likelihood.null_deviance,
        "aic": criterion + 2 * n,
        "bic": criterion + log(n) * n,
    }
    row |= _shares(like.model, 0.0, best)
    if sample.outcome.has_two_classes:
        rows = sample.expanded
        exact = sample.y if sample.trials is None else sample.y / sample.trials
        row["r2_tjur"] = _tjur(rows.y, rows.of_rows(exact), rows.weights)
    return row


def _shares(model: Model, deviance: float, log_lik: float) -> Row:
    null = model.likelihood.null_deviance
    # Without an intercept the null model may be impossible, as a probability of 1 is.
    null = null if isfinite(null) else np.nan
    row = {
        "log_loss": -log_lik / model.training.n + 0.0,
        "r2_mcfadden": 1 - deviance / null if null else np.nan,
    }
    if model.spec.sets:  # its loss is per set, in `performance`
        return row | {"log_loss": np.nan}
    if model.roles.kind.has_two_classes:  # per individual, also where rows are groups
        within_rows, size = model.fit.deviance - model.likelihood.deviance, model.fit.trained_on
        row["log_loss"] = (deviance + within_rows) / 2 / size
        row["r2_nagelkerke"] = (
            expm1((deviance - null) / size) / expm1(-(null + within_rows) / size) + 0.0
        )
    return row


def _tjur_of(fitted: Fitted) -> Row:
    data, fit = fitted.data, fitted.model.fit
    if not (data.sample.outcome.has_two_classes and fit.spec.kind.has_risks):
        return {}
    if fitted.datasets:
        return {"r2_tjur": float(np.mean([_tjur_of(each)["r2_tjur"] for each in fitted.datasets]))}
    (mean,) = fit.means(fit.predictors(data.rows), data.rows)
    return {"r2_tjur": _tjur(data.y, mean, data.weights)}


def _tjur(y: Array, mean: Array, weights: Array) -> float:
    events = weights * y
    return float(np.average(mean, weights=events) - np.average(mean, weights=weights - events))
