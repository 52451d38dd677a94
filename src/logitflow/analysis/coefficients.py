"""The coefficient table."""

import numpy as np

from logitflow.analysis.tables import Table, rows_of
from logitflow.model.model import Covariance, Model
from logitflow.stats.arrays import Array
from logitflow.stats.inference import chi_square, critical_value, percentile_interval, wald
from logitflow.stats.problem import Problem
from logitflow.stats.profile import Profile

ROBUST_COLUMNS = ("std_error", "p_value", "conf_low", "conf_high")


def coefficients(
    model: Model, level: float, profiled: Problem | None = None, draws: Array | None = None
) -> Table:
    """With the model's problem as `profiled`, intervals and tests rest on the likelihood."""
    fit = model.fit
    columns = _wald(model, model.covariance, level)
    if profiled is not None and model.spec.method == "ml":
        columns |= _profile(model, profiled, level)
    with np.errstate(over="ignore"):
        columns |= {
            f"exp_{key}": np.exp(columns[key]) for key in ("estimate", "conf_low", "conf_high")
        }
    columns["status"] = np.where(fit.aliased, "aliased", np.where(fit.separated, "separated", "ok"))
    if model.overdispersed:
        robust = _wald(model, model.overdispersed, level)
        columns |= {f"robust_{key}": robust[key] for key in ROBUST_COLUMNS}
    if draws is not None:
        limits = np.array([percentile_interval(each, level) for each in draws.T]).reshape(-1, 2)
        columns |= {"bootstrap_low": limits[:, 0], "bootstrap_high": limits[:, 1]}
    return rows_of({"term": model.design.names, **columns})


def _wald(model: Model, covariance: Covariance, level: float) -> dict[str, Array]:
    estimate = model.fit.estimate
    errors = np.where(np.isfinite(estimate), np.linalg.norm(covariance.root, axis=1), np.nan)
    return wald(estimate, errors, level, covariance.df)


def _profile(model: Model, problem: Problem, level: float) -> dict[str, Array]:
    fit, dispersion = model.fit, model.summary.dispersion
    profile, rise = Profile(problem, fit), dispersion * critical_value(level) ** 2
    keys = ("statistic", "p_value", "conf_low", "conf_high")
    found = np.full((len(keys), len(fit.beta)), np.nan)
    for index in np.flatnonzero(np.isfinite(fit.estimate)).tolist():
        without = profile.deviance(np.arange(len(fit.beta)) == index)
        test = chi_square("lr", (without - fit.deviance) / dispersion, 1)
        signed_root = np.copysign(np.sqrt(test.statistic), fit.beta[index])
        limits = (profile.limit(index, rise, side) for side in (-1, 1))
        found[:, index] = signed_root, test.p_value, *limits
    return dict(zip(keys, found, strict=True))
