"""The tables of coefficients and of variance parameters."""

import numpy as np

from logitflow.inference.covariance import robust_covariance
from logitflow.inference.estimates import Estimates, only, pool, with_robust_columns
from logitflow.inference.profiles import PROFILE_COLUMNS
from logitflow.models.model import Fitted, Model
from logitflow.models.records import Covariance, Parameter, Variance
from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import critical_value, percentile_interval
from logitflow.results.tables import Row, Table, rows_of


def parameter_estimates(model: Model, covariance: Covariance) -> Estimates:
    if model.datasets:
        name = "overdispersed" if covariance is model.overdispersed else "covariance"
        return pool([parameter_estimates(each, getattr(each, name)) for each in model.datasets])
    known = np.isfinite(model.fit.estimate + covariance.std_errors)
    root = only(known, covariance.root)
    return Estimates(list(map(_key, model.parameters)), model.fit.estimate, root, covariance.df)


def coefficients(model: Model, draws: Array | None = None, kept: Array | None = None) -> Table:
    """`draws` are the replicates' estimates, and `kept` says how far each kept each column."""
    fit = model.fit
    table = with_robust_columns(model, lambda each: parameter_estimates(model, each), model.level)
    further = {
        "status": np.where(fit.aliased, "aliased", np.where(fit.separated, "separated", "ok")),
        "df": np.full(len(table), model.covariance.df if fit.has_errors else np.nan),
    }
    if model.datasets and fit.has_errors:
        pooled = parameter_estimates(model, model.covariance)
        further |= {key: getattr(pooled, key) for key in ("df", "fraction_missing")}
    if model.profile is not None:
        for key, values in zip(PROFILE_COLUMNS, model.profile, strict=True):
            further[key] = np.where(model.column_of < 0, [row[key] for row in table], values)
    if draws is not None:
        low, high = _bootstrap_limits(draws, model.level)
        needed = "std_error" if fit.has_errors else "estimate"
        known = np.isfinite([row[needed] for row in table]) & (low < high)
        further["bootstrap_low"], further["bootstrap_high"] = np.where(known, [low, high], np.nan)
        if fit.selects and (converged := ~np.isnan(draws).all(axis=1)).any():
            further["selected_share"] = (draws != 0 if kept is None else kept)[converged].mean(
                axis=0
            )
    for row, more, parameter in zip(table, rows_of(further), model.parameters, strict=True):
        row |= more
        is_ratio = parameter.kind != "threshold"
        with np.errstate(over="ignore"):
            for key in ("estimate", "conf_low", "conf_high"):
                row[f"exp_{key}"] = float(np.exp(row[key])) if is_ratio else np.nan
    kinds = (each.kind for each in model.parameters)
    return [row for row, kind in zip(table, kinds, strict=True) if kind != "variance"]


def variance_parameters(fitted: Fitted) -> Table:
    table: Table = []
    for alike in zip(*(one.in_sample.variance_parameters() for one in fitted.each), strict=True):
        each, estimates = alike[0], list(map(_variance_estimate, fitted.each, alike))
        found = pool(estimates) if fitted.datasets else estimates[0]
        (row,) = found.table(fitted.model.level, "estimate", "conf_low", "conf_high")
        if each.limits and not fitted.datasets:
            row["conf_low"], row["conf_high"] = each.limits(critical_value(fitted.model.level))
        table.append({"parameter": each.parameter, "group": each.group, "term": each.term} | row)
    return table


def _variance_estimate(fitted: Fitted, each: Variance) -> Estimates:
    covariance = Covariance(np.array([[each.std_error]]), np.inf)
    if fitted.model.is_robust and each.working_rows:
        covariance = robust_covariance(fitted.sample, covariance.root, each.working_rows)
    return Estimates.single(each.value, covariance.std_errors[0], covariance.df, each.scale)


def _key(parameter: Parameter) -> Row:
    return {"term": parameter.term} | ({"class": parameter.category} if parameter.category else {})


def _bootstrap_limits(draws: Array, level: float) -> Array:
    """None for a term that more replicates lose than a tail holds: the limits would be theirs."""
    limits = np.array([percentile_interval(each, level) for each in draws.T]).reshape(-1, 2).T
    lost = np.isnan(draws)
    lost = lost[~lost.all(axis=1)]  # those that did not converge are left out
    return np.where(lost.sum(axis=0) > len(lost) * (1 - level) / 2, np.nan, limits)
