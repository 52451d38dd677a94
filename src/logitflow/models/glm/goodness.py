"""Tests of fit for counts, events out of trials, and 0/1 outcomes pooled into those."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import erfc, sqrt

import numpy as np

from logitflow.numerics.arrays import Array, group_means, quantile_bins
from logitflow.numerics.distributions import Test, chi_square
from logitflow.numerics.families import xlogy
from logitflow.numerics.matrix import Matrix
from logitflow.solver.problem import Problem

_MOST_PATTERNS = 100_000


@dataclass(frozen=True)
class Counts:
    observed: Array
    mean: Array  # per trial, if there are trials
    trials: Array | None
    frequencies: Array

    @classmethod
    def pooled(cls, y: Array, mean: Array, weights: Array, groups: Array) -> "Counts":
        """0/1 outcomes, pooled into events out of trials."""
        trials, share, expected = group_means(groups, weights, y, mean)
        return cls(share * trials, expected, trials, np.ones(len(trials)))

    @property
    def expected(self) -> Array:
        return self.mean if self.trials is None else self.mean * self.trials

    @property
    def variance(self) -> Array:
        return self.expected if self.trials is None else self.expected * (1 - self.mean)

    @property
    def is_dense(self) -> bool:
        """Cochran's rule for the χ² approximation: 80% of the expected counts reach 5."""
        sides = [self.expected] + ([] if self.trials is None else [self.trials - self.expected])
        return bool(
            np.mean([np.average(side >= 5, weights=self.frequencies) for side in sides]) >= 0.8
        )

    @property
    def pearson_residuals(self) -> Array:
        spread = np.sqrt(self.variance)
        return np.divide(
            self.observed - self.expected, spread, out=np.zeros(len(spread)), where=spread > 0
        )

    @property
    def deviances(self) -> Array:
        def part(observed: Array, expected: Array) -> Array:
            return xlogy(observed, observed / np.maximum(expected, 1e-300)) - observed + expected

        total = part(self.observed, self.expected)
        if self.trials is not None:
            total += part(self.trials - self.observed, self.trials - self.expected)
        return 2 * total

    def pearson(self, name: str, parameters: int) -> Test:
        statistic = float(self.frequencies @ self.pearson_residuals**2)
        return chi_square(name, statistic, int(self.frequencies.sum()) - parameters)

    def overdispersion(self, leverage: Array) -> Test | None:
        statistics = self.dean_statistics(leverage)
        return None if statistics is None else dean_test(statistics)

    def dean_statistics(self, leverage: Array) -> Array | None:
        """Dean's one-sided score tests which, unlike Pearson's χ², hold for small counts.

        One looks for a variance that is a multiple of the family's, the other for one that grows
        faster than it.
        """
        residual, variance = self.observed - self.expected, self.variance
        skew, paired = (1, 1) if self.trials is None else (1 - 2 * self.mean, 1 - 1 / self.trials)
        excess = residual**2 - skew * residual - variance + leverage * variance * paired
        informative = (variance > 0) & (paired > 0)
        if not informative.any():
            return None
        statistics = []
        for weight in (informative / np.where(informative, variance, 1), informative):
            information = self.frequencies @ (2 * (weight * variance) ** 2 * paired)
            statistics.append(float(self.frequencies @ (weight * excess)) / sqrt(information))
        return np.array(statistics)


def dean_test(statistics: Array) -> Test:
    """The larger of the two, with its p-value doubled (Bonferroni)."""
    z = float(statistics.max())
    return Test("overdispersion", z, np.nan, min(erfc(z / sqrt(2)), 1))


def binary_tests(problem: Problem, mean: Array, rank: int, n: int) -> Iterator[tuple[Test, bool]]:
    """Hosmer and Lemeshow's, over tenths of fitted risk; and Pearson's, over equal rows."""
    y, weights = problem.y, problem.weights
    tenths, groups = quantile_bins(mean, 10, weights)
    distinct = distinct_rows(problem.x, problem.offset)
    if groups > 2 and (distinct is None or distinct.max() >= max(10, rank)):
        test = Counts.pooled(y, mean, weights, tenths).pearson("hosmer_lemeshow", min(rank, 2))
        yield test, groups > 5 and n >= 50
    if distinct is not None:
        pooled = Counts.pooled(y, mean, weights, distinct)
        if pooled.is_dense and len(pooled.observed) > rank:
            yield pooled.pearson("pearson_grouped", rank), True


def link_test_matrix(x: Matrix, slopes: Array, rank: int) -> Matrix | None:
    """The linear predictors and a square; None if the `rank` columns fit each distinct row.

    The square is of their spread about their mean, with the first class's 0 among them, and so
    does not depend on which class is first.
    """
    if (distinct := distinct_rows(x)) is not None and distinct.max() < rank:
        return None
    linear = x.times(slopes)
    centred = np.pad(linear - linear.mean(axis=1, keepdims=True), ((1, 0), (0, 0)))
    return Matrix.of(x.rows, [*linear, centred.var(axis=0)])


def distinct_rows(x: Matrix, offset: Array | None = None) -> Array | None:
    """Which rows of the matrix are equal, and have one offset."""
    if x.rows > _MOST_PATTERNS:
        return None
    mixed = x.times(np.sqrt(np.pi + np.arange(x.width)))
    return np.unique(mixed if offset is None else mixed + np.e * offset, return_inverse=True)[1]
