"""The coefficient table."""

import numpy as np

from logitflow.inference.covariance import Covariance
from logitflow.inference.profile import PROFILE_COLUMNS
from logitflow.models.model import Model
from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import percentile_interval, wald
from logitflow.results.tables import ROBUST_COLUMNS, Table, rows_of


def coefficients(model: Model, draws: Array | None = None) -> Table:
    fit, level = model.fit, model.level
    columns = _wald(model, model.covariance)
    if model.profile is not None:
        columns |= dict(zip(PROFILE_COLUMNS, model.profile, strict=True))
    with np.errstate(over="ignore"):
        columns |= {
            f"exp_{key}": np.exp(columns[key]) for key in ("estimate", "conf_low", "conf_high")
        }
    columns["status"] = np.where(fit.aliased, "aliased", np.where(fit.separated, "separated", "ok"))
    if model.overdispersed:
        robust = _wald(model, model.overdispersed)
        columns |= {f"robust_{key}": robust[key] for key in ROBUST_COLUMNS}
    if draws is not None:
        low, high = _bootstrap_limits(draws, level)
        known = np.isfinite(columns["std_error"]) & (low < high)
        columns |= {
            "bootstrap_low": np.where(known, low, np.nan),
            "bootstrap_high": np.where(known, high, np.nan),
        }
    return rows_of({"term": model.design.names, **columns})


def _wald(model: Model, covariance: Covariance) -> dict[str, Array]:
    estimate = model.fit.estimate
    errors = np.where(np.isfinite(estimate), covariance.std_errors, np.nan)
    return wald(estimate, errors, model.level, covariance.df)


def _bootstrap_limits(draws: Array, level: float) -> Array:
    """None for a term that more replicates lose than a tail holds: the limits would be theirs."""
    limits = np.array([percentile_interval(each, level) for each in draws.T]).reshape(-1, 2).T
    lost = np.isnan(draws)
    lost = lost[~lost.all(axis=1)]  # those that did not converge are left out
    return np.where(lost.sum(axis=0) > len(lost) * (1 - level) / 2, np.nan, limits)
