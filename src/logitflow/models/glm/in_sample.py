"""A generalised linear model on its own rows: likelihood, scores, residuals and tests of fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitflow.data.sample import Sample
from logitflow.models.glm.goodness import Counts, binary_tests, link_test_matrix
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import InSample, Spec, Squared
from logitflow.models.records import Likelihood, WorkingRows
from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import Test, chi_square
from logitflow.numerics.families import Family
from logitflow.numerics.matrix import Matrix
from logitflow.solver import glm
from logitflow.solver.problem import Problem
from logitflow.solver.profile import Profile


def problem_of(data: Patterns, family: Family, spec: Spec) -> Problem:
    firth = spec.method == "firth"
    return Problem(data.rows.x, data.y, data.weights, data.rows.offset, family, firth)


def has_counts(sample: Sample, spec: Spec) -> bool:
    is_count = spec.family == "poisson" and not sample.outcome.has_two_classes
    return is_count or sample.trials is not None


def working_rows(data: Patterns, problem: Problem, eta: Array) -> WorkingRows:
    """Of any regression on the patterns."""
    scoring = _scoring(problem, eta)
    return WorkingRows(data.by_row(problem.x), *map(data.row_totals, scoring))


def _scoring(problem: Problem, eta: Array) -> list[Array]:
    """Per pattern and unit of weight: the score and the information."""
    used = np.isfinite(eta) & (problem.weights > 0)
    return [np.where(used, each, 0) for each in problem.family.scoring(problem.y, eta)]


@dataclass(frozen=True)
class GlmInSample(InSample):
    family: Family

    @cached_property
    def problem(self) -> Problem:
        return problem_of(self.data, self.family, self.fit.spec)

    @cached_property
    def _eta(self) -> Array:
        return self.predictors.limit[0]

    @property
    def residual_df(self) -> int:
        return self.data.sample.observations - self.fit.rank

    def likelihood(self) -> Likelihood:
        sample, family, deviance = self.data.sample, self.family, self.fit.deviance
        grouping = sample.outcome.grouping_deviance(sample.frame, sample.weights)
        if family.is_binary:
            saturated = sample.outcome.saturated_log_lik(sample.frame, sample.weights)
            log_lik = saturated - (deviance - grouping) / 2
        else:
            log_lik = family.log_lik(sample.y, sample.weights, deviance)
        dispersion = 1.0
        if family.has_dispersion:
            squares = (self.data.y - self.means[0]) ** 2 / self.variances()
            dispersion = float(self.data.weights @ squares) / self.residual_df
        null = null_deviance(self.problem)
        return Likelihood(log_lik, max(deviance - grouping, 0), max(null - grouping, 0), dispersion)

    @cached_property
    def _profile(self) -> Profile:
        return Profile(self.problem, self.fit)

    def deviance_at(self, held: Array, value: float = 0) -> float:
        return self._profile.deviance(held, value)

    def working_rows(self) -> WorkingRows:
        return working_rows(self.data, self.problem, self._eta)

    @cached_property
    def leverage(self) -> Array:
        per_weight = _scoring(self.problem, self._eta)[1] * self.problem.x.quadratic(self.fit.root)
        frequencies = self.data.sample.frequencies
        return self.data.row_totals(per_weight) / (1 if frequencies is None else frequencies)

    def residuals(self) -> tuple[Array, Array]:
        data = self.data
        with np.errstate(all="ignore"):
            if data.sample.trials is not None and self._counts:
                return self._counts.pearson_residuals, self._counts.deviances
            pearson = np.nan_to_num((data.y - self.means[0]) / np.sqrt(self.variances()))
            return data.to_rows(pearson), data.to_rows(self.family.deviance(data.y, self._eta))

    def variances(self) -> Array:
        return self.family.variance(self.means[0])

    @cached_property
    def _counts(self) -> Counts | None:
        """The rows, where they are counts whose variance the family fixes."""
        if not has_counts(sample := self.data.sample, self.fit.spec):
            return None
        return Counts(sample.y, self.data.to_rows(self.means[0]), sample.trials, sample.weights)

    def overdispersion(self) -> Test | None:
        return self._counts.overdispersion(self.leverage) if self._counts else None

    def tests_of_fit(self, likelihood: Likelihood) -> Iterator[tuple[Test, bool]]:
        counts, rank, n = self._counts, self.fit.rank, self.data.sample.observations
        dense = counts is not None and counts.is_dense
        yield chi_square("deviance", likelihood.deviance, n - rank), dense
        if counts is not None:
            yield counts.pearson("pearson", rank), dense
            if test := self.overdispersion():
                yield test, True
        elif self.family.is_binary:
            yield from binary_tests(self.problem, self.means[0], rank, n)

    def with_squared_predictor(self) -> Squared | None:
        if (x := link_test_matrix(self.problem.x, self.fit.beta[None], self.fit.rank)) is None:
            return None
        square = replace(self.problem, x=x, firth=False)
        found = glm.fit(square, start=np.array([0.0, 1.0, 0.0]))
        return Squared(
            found,
            np.array([2]),
            lambda: working_rows(self.data, square, glm.linear_predictor(x, square.offset, found)),
        )

    def link_curve(self) -> tuple[Array, Callable[[Array], Array]]:
        ends = np.array([0.0025, 0.9975])
        if not self.data.sample.outcome.has_two_classes:
            ends = self.family.start(np.array([self.data.y.min(), self.data.y.max()]))
        return self.family.link(ends), self.family.link.mean


def null_deviance(problem: Problem) -> float:
    """As in R, the null model keeps the offset, and has an intercept only if the model does."""
    family, y, weights = problem.family, problem.y, problem.weights
    if problem.offset is not None and problem.x.intercept:
        return glm.fit(replace(problem, x=Matrix.of(len(y), []), firth=False)).deviance
    if family.is_binary and problem.offset is None:
        events = np.einsum("i,i", weights, y)
        y, weights = np.array([1.0, 0.0]), np.array([events, weights.sum() - events])
    eta = np.zeros(len(y)) if problem.offset is None else problem.offset
    with np.errstate(all="ignore"):
        if problem.x.intercept:
            eta = eta + family.link(np.asarray(np.average(y, weights=weights)))
        return float(weights @ family.deviance(y, eta))
