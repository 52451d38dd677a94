"""Tests and intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from logitflow.numerics.arrays import Array, triangular_factor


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


def boundary_test(statistic: float, df: int) -> Test:
    """The likelihood-ratio test where one parameter, such as a variance, is held at the end of its
    range: an even mixture of χ² on `df` and on one fewer (Self and Liang 1987)."""
    test = chi_square("lr_boundary", statistic, df)
    fewer = chi_square("", statistic, df - 1).p_value if df > 1 else float(statistic < 1e-8)
    return replace(test, p_value=(test.p_value + fewer) / 2)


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


def d1_test(values: Array, roots: Sequence[Array], complete_df: float) -> Test:
    """Wald's test over imputed data sets, which have a row of `values` and a root each (Li,
    Raghunathan and Rubin 1991)."""
    (count, df), mean = values.shape, values.mean(axis=0)
    within = triangular_factor(np.hstack(roots).T).T / np.sqrt(count)
    scaled = np.linalg.solve(within, np.vstack([mean, values - mean]).T)
    increase = (1 + 1 / count) * float((scaled[:, 1:] ** 2).sum()) / (count - 1) / df
    statistic = float(scaled[:, 0] @ scaled[:, 0]) / (1 + increase)
    if increase > 1e-14:
        complete_df = _d1_denominator(increase, df, count, complete_df)
    return f_test("wald", statistic, df, complete_df)


def _d1_denominator(increase: float, df: int, count: int, complete_df: float) -> float:
    """With Reiter's (2007) correction for small samples, where it is defined."""
    t, observed = df * (count - 1), (1 - 2 / (complete_df + 3)) * complete_df
    if t <= 4:
        return min(t * (1 + 1 / df) * (1 + 1 / increase) ** 2 / 2, observed)
    a = increase * t / (t - 2)
    two, four = observed - 2 * (1 + a), observed - 4 * (1 + a)
    if np.isinf(observed) or four <= 0:
        return min(4 + (t - 4) * (1 + 1 / a) ** 2, observed)
    terms = two / (1 + a) ** 2 + 8 * two / ((1 + a) * four) + 4 / (1 + a) + 4 / two
    terms += 16 * two / four**2 + 8 / four
    return 4 + four / (1 + a**2 * terms / (t - 4))


def critical_value(level: float, df: Array | float = np.inf) -> Any:
    if np.all(np.isinf(df)):
        return NormalDist().inv_cdf((1 + level) / 2)
    from scipy.special import stdtrit

    return stdtrit(df, (1 + level) / 2)


def two_sided_p(statistic: Array, df: Array | float) -> Array:
    from scipy.special import ndtr, stdtr

    return 2 * (ndtr(-np.abs(statistic)) if np.all(np.isinf(df)) else stdtr(df, -np.abs(statistic)))


def percentile_interval(draws: Array, level: float) -> tuple[float, float]:
    """Of the draws that are not NaN. Limits are order statistics, so infinite draws count."""
    draws = draws[~np.isnan(draws)]
    if len(draws) < 2:
        return np.nan, np.nan
    low = np.quantile(draws, (1 - level) / 2, method="lower")
    return float(low), float(np.quantile(draws, (1 + level) / 2, method="higher"))
