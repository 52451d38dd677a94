"""A mixed model's standard deviations and correlations, and what they mean for the outcome."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import combinations
from math import atanh, exp, pi, sqrt, tanh
from statistics import NormalDist

import numpy as np

from logitflow.formula.design import INTERCEPT
from logitflow.models.mixed.fit import MixedFit
from logitflow.models.records import Variance
from logitflow.numerics.arrays import Array
from logitflow.numerics.links import LOGIT
from logitflow.solver.mixed.problem import MixedProblem
from logitflow.solver.mixed.profile import VarianceProfile

_LATENT_VARIANCES = {"logit": pi**2 / 3, "probit": 1.0, "cloglog": pi**2 / 6}
_MEDIAN_GAP = sqrt(2) * NormalDist().inv_cdf(0.75)  # between two standard normal effects
# Under this error of a log or an atanh, Wald's limits are near enough to the profile's.
_PRECISE = 0.075
Limits = tuple[float, float]


@dataclass(frozen=True)
class Variances:
    fit: MixedFit
    problem: MixedProblem

    def table(self) -> list[Variance]:
        """With a random slope the ICC differs from row to row, and is not given; nor is the median
        odds ratio of that grouping."""
        return [*self._spreads(), *self._meanings()]

    def _spreads(self) -> Iterator[Variance]:
        for term in self.fit.triangles.terms:
            for effect in term:
                yield self._line(
                    "sd", [effect], self._sds[effect], partial(self._sd_limits, effect)
                )
            for pair in map(list, combinations(term, 2)):
                limits = partial(self._correlation_limits, pair)
                yield self._line("correlation", pair, self._correlation(pair), limits)

    def _meanings(self) -> Iterator[Variance]:
        fit, link = self.fit, self.fit.spec.link_function
        sloped = fit.effect_groupings[fit.effect_names != INTERCEPT]
        for effect in np.flatnonzero(~np.isin(fit.effect_groupings, sloped)).tolist():
            if link.is_cdf and not len(sloped):
                icc = self._icc(effect, self._sds)
                yield self._line("icc", [effect], icc, partial(self._icc_limits, effect))
            if link is LOGIT:
                ratio, limits = exp(_MEDIAN_GAP * self._sds[effect]), partial(self._ratios, effect)
                yield self._line("median_odds_ratio", [effect], ratio, limits)

    def _line(self, parameter: str, effects: list[int], value: float, limits: partial) -> Variance:
        group, term = self.fit.effect_groups[effects[0]], ", ".join(self.fit.effect_names[effects])
        found = None if np.isnan(value) else limits
        return Variance(parameter, value, np.nan, "identity", str(group), term, limits=found)

    @cached_property
    def _factor(self) -> Array:
        """Its rows' products are the named effects' covariances."""
        return self.fit.mixing @ self.fit.factor

    @cached_property
    def _sds(self) -> Array:
        """NaN throughout a term of which separation leaves a part unknown."""
        fit = self.fit
        unknown = fit.effect_terms[np.isnan(fit.triangles.factor(fit.estimate).diagonal())]
        sds = np.linalg.norm(self._factor, axis=1)
        return np.where(np.isin(fit.effect_terms, unknown), np.nan, sds)

    def _covariance_root(self, one: int, other: int) -> Array:
        """By the delta method."""
        fit, factor = self.fit, self._factor
        slopes = np.outer(fit.mixing[one], factor[other]) + np.outer(fit.mixing[other], factor[one])
        return slopes[fit.triangles.entries] @ fit.root[fit.width :]

    def _log_sd_root(self, effect: int) -> Array:
        return self._covariance_root(effect, effect) / (2 * self._sds[effect] ** 2 or 1)

    @cached_property
    def _sd_limits(self) -> Callable[[int, float], Limits]:
        @cache
        def limits(effect: int, reach: float) -> Limits:
            sd, error = self._sds[effect], float(np.linalg.norm(self._log_sd_root(effect)))
            if 0 < error < _PRECISE:
                return sd * exp(-reach * error), sd * exp(reach * error)
            profile = VarianceProfile(self.problem, self.fit)
            return profile.sd_limits(self.fit.mixing[effect], sd * error, reach)

        return limits

    def _correlation(self, pair: list[int]) -> float:
        if not (product := self._sds[pair].prod()) > 0:
            return np.nan
        value = float(self._factor[pair].prod(axis=0).sum() / product)
        return float(np.sign(value)) if abs(value) > 1 - 1e-14 else value

    def _correlation_limits(self, pair: list[int], reach: float) -> Limits:
        if not all(self._sd_limits(effect, reach)[0] for effect in pair):
            return -1, 1  # an effect that may not vary may have any correlation
        value, root = self._correlation(pair), self._covariance_root(*pair) / self._sds[pair].prod()
        error = float(np.linalg.norm(root - value * sum(map(self._log_sd_root, pair))))
        if error < _PRECISE * (1 - value**2):
            margin = reach * error / (1 - value**2)
            return tanh(atanh(value) - margin), tanh(atanh(value) + margin)
        profile = VarianceProfile(self.problem, self.fit)
        return profile.correlation_limits(self.fit.mixing[pair], value, error, reach)

    def _ratios(self, effect: int, reach: float) -> Limits:
        low, high = self._sd_limits(effect, reach)
        return exp(_MEDIAN_GAP * low), exp(_MEDIAN_GAP * high)

    def _icc(self, effect: int, sds: Array) -> float:
        """The grouping's own share of the latent outcome's variance."""
        rest = _LATENT_VARIANCES[self.fit.spec.link_function.name] + sum(
            np.delete(sds, effect) ** 2
        )
        return 1.0 if np.isinf(sds[effect]) else float(sds[effect] ** 2 / (sds[effect] ** 2 + rest))

    def _icc_limits(self, effect: int, reach: float) -> Limits:
        """With several groupings, what each one's own limit does to the ICC's logit is combined as
        errors are (Zou and Donner 2008)."""
        sds, every = self._sds, np.arange(len(self._sds))
        limits = np.array([self._sd_limits(each, reach) for each in every.tolist()])
        roots = np.array([self._log_sd_root(each) for each in every.tolist()])
        roots /= np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-300)
        roots[effect] *= -1
        correlations = roots @ roots.T
        np.fill_diagonal(correlations, 1)

        def limit(side: int) -> float:
            ends = np.where(every == effect, limits[:, side], limits[:, 1 - side])
            moved = np.array([self._icc(effect, np.where(every == j, ends, sds)) for j in every])
            if not sds[effect] or moved[effect] in (0, 1):
                return float(moved[effect])
            if not moved.all():
                return 0.0
            centre = LOGIT(np.asarray(self._icc(effect, sds)))
            changes = LOGIT(moved) - centre
            return float(
                LOGIT.mean(centre + (2 * side - 1) * sqrt(changes @ correlations @ changes))
            )

        return limit(0), limit(1)
