"""Whether two groups of independent rows differ: in a share, a mean or a whole distribution."""

from math import erfc, exp, log, nan, sqrt
from typing import NamedTuple

import numpy as np

from logitflow.numerics.arrays import Array


class Summary(NamedTuple):
    n: float
    mean: float
    variance: float

    @classmethod
    def of(cls, values: Array, counts: Array | None = None) -> "Summary":
        n = len(values) if counts is None else float(counts.sum())
        if not n:
            return cls(0, nan, nan)
        mean = float(np.average(values, weights=counts))
        return cls(n, mean, float(np.average((values - mean) ** 2, weights=counts)))

    @classmethod
    def of_share(cls, n: float, share: float) -> "Summary":
        return cls(n, share, share * (1 - share))


def standardised_difference(one: Summary, other: Summary) -> float:
    """In units of the root of their mean variance."""
    spread = sqrt((one.variance + other.variance) / 2)
    return (one.mean - other.mean) / spread if spread > 0 else nan


def equal_means_p(one: Summary, other: Summary) -> float:
    """With the variance of both groups together, since a small group's own may be 0."""
    if not (one.n and other.n):
        return nan
    n, difference = one.n + other.n, one.mean - other.mean
    variance = (one.n * one.variance + other.n * other.variance) / n
    variance += one.n * other.n * (difference / n) ** 2
    return _chi_square_p(difference**2 * one.n * other.n / (n * variance) if variance else 0)


def equal_shares_p(one: Summary, other: Summary) -> float:
    """By the likelihood ratio, which one rare event in a small group does not fool."""
    if not (one.n and other.n):
        return nan

    def log_lik(n: float, share: float) -> float:
        return n * sum(each * log(each) for each in (share, 1 - share) if each > 0)

    n = one.n + other.n
    common = log_lik(n, (one.n * one.mean + other.n * other.mean) / n)
    return _chi_square_p(2 * (log_lik(one.n, one.mean) + log_lik(other.n, other.mean) - common))


def kolmogorov_smirnov(one: Array, other: Array) -> tuple[float, float]:
    """Of sorted values: the widest gap between their distributions, and a bound on its p-value."""
    both = np.concatenate([one, other])
    below, other_below = (each.searchsorted(both, "right") / len(each) for each in (one, other))
    gap = float(np.abs(below - other_below).max())
    return gap, min(2 * exp(-2 * gap**2 * len(one) * len(other) / len(both)), 1)


def _chi_square_p(statistic: float) -> float:
    return erfc(sqrt(max(statistic, 0) / 2))
