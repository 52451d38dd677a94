"""The negative binomial: a Poisson model whose variance is μ + μ²/θ.

For a known θ it is a generalised linear model, so an outer loop alternates that fit with θ's own.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, inf, isinf, log

import numpy as np

from logitflow.models.glm.estimator import fit_fields
from logitflow.models.glm.fit import GlmFit
from logitflow.models.glm.in_sample import GlmInSample, null_deviance, problem_of
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Estimator, Fit, InSample
from logitflow.models.records import Likelihood, Variance, WorkingRows
from logitflow.numerics.arrays import Array, pilot_rows
from logitflow.numerics.basis import column_scale
from logitflow.numerics.families import Family, Poisson
from logitflow.numerics.links import LINKS
from logitflow.numerics.matrix import Matrix
from logitflow.solver import glm
from logitflow.solver.maximum import Maximum, NotConverged
from logitflow.solver.problem import Problem
from logitflow.solver.steps import chord_steps

_POISSON = Poisson(LINKS["log"])
_ROUNDS = 100
_PILOT_ROWS = 8_192
_NEARLY_POISSON = 10  # a θ
_LARGEST_THETA = 1e6  # times the mean; past it, rounding hides the difference from the Poisson


@dataclass(frozen=True)
class KnownTheta(Poisson):
    theta: float
    name = "negative_binomial"
    canonical_link = ""

    def variance(self, mean: Array) -> Array:
        return mean * (1 + mean / self.theta)

    def deviance(self, y: Array, eta: Array) -> Array:
        """Arranged to keep its digits where a count or its mean is far larger than θ."""
        mean, theta = self.link.mean(eta), self.theta
        with np.errstate(all="ignore"):
            share = _log_ratio(y * (mean + theta), mean * (y + theta), theta * (y - mean))
            total = _log_ratio(y + theta, mean + theta, y - mean)
            return 2 * (np.where(y > 0, y * share, 0) - theta * total)

    def _log_variance_slope(self, eta: Array) -> Array:
        return 2 - 1 / (1 + self.link.mean(eta) / self.theta)


def _log_ratio(a: Array, b: Array, difference: Array) -> Array:
    return np.sign(difference) * np.log1p(np.abs(difference) / np.minimum(a, b))


def _family(theta: float) -> Family:
    return _POISSON if isinf(theta) else KnownTheta(_POISSON.link, theta)


@dataclass(frozen=True)
class NegativeBinomialFit(GlmFit):
    """Its `deviance` is from the Poisson's saturated model, so that it compares across θ."""

    theta: float  # infinite where the counts vary no more than the Poisson's

    profiled_parameters = 1

    @cached_property
    def family(self) -> Family:
        return _family(self.theta)

    def boundary_parameters(self, smaller: Fit) -> int | None:
        if smaller.spec.family == "poisson" and smaller.spec.link_function is _POISSON.link:
            return 1
        return super().boundary_parameters(smaller)

    def on(self, data: Patterns) -> InSample:
        return _InSample(self, data, self.family)


class _InSample(GlmInSample):
    fit: NegativeBinomialFit

    def likelihood(self) -> Likelihood:
        """As in `glm.nb`, the deviances are at this θ."""
        y, weights = self.data.y, self.data.weights
        deviance = float(weights @ self.family.deviance(y, self.predictors.limit[0]))
        log_lik = _POISSON.log_lik(y, weights, self.fit.deviance)
        return Likelihood(log_lik, deviance, null_deviance(self.problem))

    def deviance_at(self, held: Array, value: float = 0) -> float:
        """θ is estimated again, as in a test between two models."""
        part = self.problem.holding(held, value, dropped=self.fit.aliased)
        return _maximise(part, self.fit.theta)[0].deviance

    def variance_parameters(self) -> list[Variance]:
        if isinf(self.fit.theta):
            return [Variance("theta", inf, np.nan)]
        data, rows = self.data, len(self.data.sample)
        scores, curvatures = _Counts(data.y, data.weights).derivatives(
            self.fit.theta, self.means[0]
        )
        information = -float(data.weights @ curvatures)
        shares = data.sample.weights / data.weights.sum()
        working = WorkingRows(Matrix.of(rows, []), data.row_totals(scores), information * shares)
        return [Variance("theta", log(self.fit.theta), information**-0.5, working_rows=working)]


class NegativeBinomial(Estimator):
    fit_type = NegativeBinomialFit

    def fit(self, data: Patterns, start: Fit | None = None) -> Fit:
        problem = problem_of(data, _POISSON, self.spec)
        found, theta = _maximise(problem, getattr(start, "theta", inf))
        return NegativeBinomialFit(spec=self.spec, theta=theta, **fit_fields(problem, found))


def _maximise(problem: Problem, theta: float) -> tuple[Maximum, float]:
    """A model that bends to fit a few large counts has a maximum near the Poisson, which need not
    be the highest. So a large θ is checked by a second climb, from a small one."""
    found, theta = _climb(problem, theta)
    if theta > _NEARLY_POISSON:
        with suppress(NotConverged):
            other, its_theta = _climb(problem, 1.0)
            if other.deviance < found.deviance - 1e-4:
                return other, its_theta
    return found, theta


def _climb(problem: Problem, theta: float) -> tuple[Maximum, float]:
    used = np.flatnonzero(problem.weights)
    counts, start = _Counts(problem.y[used], problem.weights[used]), None
    last_change, tolerance = inf, 1e-9 if len(used) < glm.LARGE else 1e-7
    if len(used) >= glm.LARGE and isinf(theta):
        with suppress(NotConverged):
            start, theta = _warm_start(problem, used, counts)
    for rounds in range(1, _ROUNDS):
        found = glm.fit(replace(problem, family=_family(theta)), start)
        mean = np.exp(glm.linear_predictor(problem.x, problem.offset, found)[used])
        best = counts.best_theta(mean, theta)
        # It counts by its effect on the variances. Once small and no longer shrinking, it is noise.
        change = abs(1 / best - 1 / theta) / (1 / best + 0.1 / mean.max())
        if best == theta or change < tolerance or last_change <= change < 1e-5:
            deviance = found.deviance + counts.saturated_shortfall(theta)
            return replace(found, deviance=deviance, iterations=rounds), theta
        theta, start, last_change = best, found.beta, change
    raise NotConverged("θ does not settle. Try fewer terms, or the Poisson family.")


def _warm_start(problem: Problem, used: Array, counts: "_Counts") -> tuple[Array | None, float]:
    """A subsample's Poisson fit, and chord steps on all the rows with its information."""
    pilot = problem.take(used[pilot_rows(len(used), _PILOT_ROWS)])
    found = glm.fit(replace(pilot, family=_POISSON))
    if not np.isfinite(found.estimate).all():
        return None, inf
    mean = np.exp(glm.linear_predictor(pilot.x, pilot.offset, found))
    beta, theta = found.beta[None], _Counts(pilot.y, pilot.weights).best_theta(mean, inf)
    whole = problem if len(used) == problem.x.rows else problem.take(used)
    weights = pilot.weights * whole.weights.sum() / pilot.weights.sum()
    inverse = pilot.x.information(weights * mean / (1 + mean / theta)).inverse()
    for tolerance in (1e-4, 1e-8):
        known = replace(whole, family=_family(theta))
        beta, left = chord_steps(known, beta, inverse.times, column_scale(pilot.x), 3.0, tolerance)
        if np.isinf(left[0]):  # the subsample was unlike the rest
            return None, inf
        eta = whole.x.times(beta[0]) + (0 if whole.offset is None else whole.offset)
        theta = counts.best_theta(np.exp(eta), theta)
    return beta[0], theta


@dataclass(frozen=True)
class _Counts:
    """θ's likelihood for given means. Its gamma functions need only the distinct counts."""

    y: Array
    weights: Array

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        return np.unique(self.y, return_inverse=True)

    def best_theta(self, mean: Array, start: float) -> float:
        """Newton's method on log θ, within a bracket."""
        if isinf(start):
            excess = self.weights @ ((self.y - mean) ** 2 - self.y)  # the slope in 1/θ, at 0
            if excess <= 0:
                return inf
            start = self.weights @ mean**2 / excess
        top = log(_LARGEST_THETA * max(mean.max(), 1))
        at = min(log(start), top)
        low, high = -inf, inf
        for _ in range(_ROUNDS):
            score, curvature = (self.weights @ each for each in self.derivatives(exp(at), mean))
            low, high = (at, high) if score > 0 else (low, at)
            if low >= top:
                return inf
            step = np.clip(-score / curvature if curvature < 0 else 2 * np.sign(score), -2, 2)
            if abs(step) < 1e-6 or high - low < 1e-10:
                return exp(at + step) if abs(step) < 1e-6 else exp(at)
            at = at + step if low < at + step < high else (low + high) / 2
        return exp(at)

    def derivatives(self, theta: float, mean: Array) -> tuple[Array, Array]:
        """Each count's first and second, in log θ."""
        from scipy.special import digamma, polygamma

        (values, places), total = self._distinct, mean + theta
        gap = (mean - self.y) / total
        first = (digamma(values + theta) - digamma(theta))[places] - np.log1p(mean / theta) + gap
        second = (polygamma(1, values + theta) - polygamma(1, theta))[places]
        second += (mean / theta - gap) / total
        return theta * first, theta * first + theta**2 * second

    def saturated_shortfall(self, theta: float) -> float:
        """The deviance of this θ's saturated model from the Poisson's."""
        if isinf(theta):
            return 0.0
        from scipy.special import betaln

        y, places = self._distinct
        weights = np.bincount(places, self.weights)
        orderings = -betaln(theta, y + 1) - np.log(y + theta)
        own = orderings - theta * np.log1p(y / theta) - y * np.log1p(theta / np.maximum(y, 1))
        return 2 * (_POISSON.log_lik(y, weights, 0) - float(weights @ own))
