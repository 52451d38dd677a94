"""Tests and intervals."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from logitflow.numerics.arrays import Array


@dataclass(frozen=True)
class Test:
    test: str
    statistic: float
    df: float
    p_value: float
    df_denominator: float = np.nan


def chi_square(name: str, statistic: float, df: float) -> Test:
    from scipy.special import chdtrc

    statistic = max(statistic, 0.0)
    # 1 - CDF would round to 0
    return Test(name, statistic, df, float(chdtrc(df, statistic)) if df > 0 else np.nan)


def f_test(name: str, chi_square_statistic: float, df: float, df_denominator: float) -> Test:
    """With an infinite denominator, the χ² test."""
    from scipy.special import fdtrc

    if np.isinf(df_denominator) or df <= 0:
        return chi_square(name, chi_square_statistic, df)
    statistic = max(chi_square_statistic, 0.0) / df
    return Test(name, statistic, df, float(fdtrc(df, df_denominator, statistic)), df_denominator)


def wald_statistic(contrasts: Array, root: Array) -> float:
    """c'(RR')⁻¹c; NaN if RR' is singular, as it is with fewer clusters than contrasts."""
    if not len(contrasts):
        return 0.0
    sizes = np.linalg.norm(root, axis=1)
    if not (sizes > 0).all():
        return np.nan
    solution, _, rank, _ = np.linalg.lstsq(root / sizes[:, None], contrasts / sizes, rcond=1e-10)
    return float(solution @ solution) if rank == len(contrasts) else np.nan


def critical_value(level: float, df: float = np.inf) -> float:
    if np.isinf(df):
        return NormalDist().inv_cdf((1 + level) / 2)
    from scipy.special import stdtrit

    return float(stdtrit(df, (1 + level) / 2))


def wald(estimate: Array, std_error: Array, level: float, df: float = np.inf) -> dict[str, Array]:
    """The test and the interval use one distribution, so they cannot disagree."""
    from scipy.special import ndtr, stdtr

    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.divide(estimate, std_error)
    tail = ndtr(-np.abs(statistic)) if np.isinf(df) else stdtr(df, -np.abs(statistic))
    margin = critical_value(level, df) * std_error
    return {
        "estimate": estimate,
        "std_error": std_error,
        "statistic": statistic,
        "p_value": 2 * tail,
        "conf_low": estimate - margin,
        "conf_high": estimate + margin,
    }


def percentile_interval(draws: Array, level: float) -> tuple[float, float]:
    """Of the draws that are not NaN. Limits are order statistics, so infinite draws count."""
    draws = draws[~np.isnan(draws)]
    if len(draws) < 2:
        return np.nan, np.nan
    low = np.quantile(draws, (1 - level) / 2, method="lower")
    return float(low), float(np.quantile(draws, (1 + level) / 2, method="higher"))
