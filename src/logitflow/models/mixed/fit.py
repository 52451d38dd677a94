"""A mixed model's predictions, which are for a new group: they average over the random effects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitflow.formula.design import Design
from logitflow.models.glm.forecast import forecast
from logitflow.models.mixed.effects import RandomEffects
from logitflow.models.mixed.marginal import marginal_predictor, marginal_slopes
from logitflow.models.patterns import Patterns, Rows
from logitflow.models.protocol import Derivatives, Fit, InSample, Predictors
from logitflow.models.records import Covariance, Parameter
from logitflow.numerics.arrays import Array
from logitflow.solver.mixed.fit import MixedMaximum, Start


@dataclass(frozen=True)
class MixedFit(Fit, MixedMaximum, RandomEffects):
    """After the coefficients come the entries of `factor`. After the linear predictor come the
    columns of the working random slopes, as predictors without parameters."""

    effect_groups: Array  # the name of each effect's grouping

    @property
    def width(self) -> int:
        return self.loadings.shape[1] - 1

    @cached_property
    def factor(self) -> Array:
        """The Cholesky factor of the working effects' covariance."""
        return self.triangles.factor(self.beta)

    @property
    def singular_effects(self) -> Array:
        """True for one with no variance, or none beyond what its term's earlier effects give it."""
        return self.triangles.factor(self.estimate).diagonal() == 0

    @property
    def is_singular(self) -> bool:
        """Whether a variance is 0, or a correlation ±1."""
        return bool(self.singular_effects.any())

    @property
    def singular_terms(self) -> list[tuple[str, str]]:
        names, groups = (
            each[self.singular_effects] for each in (self.effect_names, self.effect_groups)
        )
        return list(zip(names.tolist(), groups.tolist(), strict=True))

    @property
    def as_start(self) -> Start:
        beta = None if self.direction.any() else self.beta[: self.width]
        return Start(self.factor, self.nodes, beta)

    @cached_property
    def _varying(self) -> Array:
        return np.asarray(self.loadings[:, 1:].any(axis=1))

    @cached_property
    def layout(self) -> Array:
        return np.vstack([np.arange(self.width), np.full((self._varying.sum(), self.width), -1)])

    @cached_property
    def slopes(self) -> Array:
        return np.vstack([self.beta[: self.width], self.loadings[self._varying, 1:]])

    def parameters(self, design: Design, classes: list[str]) -> list[Parameter]:
        def variance(row: int, column: int) -> Parameter:
            effects = ", ".join(dict.fromkeys(self.effect_names[[column, row]]))
            return Parameter(f"{effects} | {self.effect_groups[row]}", kind="variance")

        return [*map(Parameter, design.names), *map(variance, *self.triangles.entries)]

    def means(self, predictors: Predictors, rows: Rows) -> Array:
        return self.spec.link_function.mean(self._marginal(predictors))[None]

    def derivatives(self, predictors: Predictors, rows: Rows) -> Derivatives:
        z = self._columns(predictors)
        a, (rows_of, columns_of) = self.factor.T @ z, self.triangles.entries
        slopes = marginal_slopes(self.spec.link_function, predictors.finite[0], (a**2).sum(axis=0))
        by_eta, by_variance = np.where(np.isinf(predictors.limit[0]), 0, slopes)
        by_column = 2 * by_variance * (self.factor @ a)[self._varying]
        by_entry = 2 * by_variance * z[rows_of] * a[columns_of]
        return Derivatives(np.vstack([by_eta, by_column])[None], by_entry[None])

    def limits(self, rows: Rows, covariance: Covariance, reach: float) -> tuple[Array, Array]:
        """Wald's for the link of the mean, with the variances' uncertainty."""
        link, predictors = self.spec.link_function, self.predictors(rows)
        eta, (by_predictor, by_entry) = (
            self._marginal(predictors),
            self.derivatives(predictors, rows),
        )
        assert by_entry is not None
        fixed, random = covariance.root[: self.width], covariance.root[self.width :]
        with np.errstate(all="ignore"):
            slope = link.slope(eta)
            by_eta, by_entry = by_predictor[0, 0] / slope, by_entry[0] / slope
            shared = 2 * by_eta * rows.x.times(random @ fixed.T) + random @ random.T @ by_entry
            variance = by_eta**2 * rows.x.quadratic(fixed) + (by_entry * shared).sum(axis=0)
            margin = np.where(np.isinf(eta), np.nan, reach * np.sqrt(variance))
            return link.mean(eta - margin)[None], link.mean(eta + margin)[None]

    def forecast(self, data: Patterns, unseen: bool) -> Array:
        eta = self._marginal(self.predictors(data.rows))
        return forecast(self.spec.link_function, eta, data.sample.outcome, self.trained_on, unseen)

    def boundary_parameters(self, smaller: Fit) -> int | None:
        """The variances that only this model has. Correlations of 0 are not on a boundary."""
        ours, theirs = self.spec, smaller.spec
        same = (theirs.family, theirs.link_function) == (ours.family, ours.link_function)
        if not same or theirs.method != "ml" or not theirs.kind.has_risks:
            return None
        own, fewer = self._terms, smaller._terms if isinstance(smaller, MixedFit) else []
        if not all(any(term <= other for other in own) for term in fewer):
            return None
        return sum(map(len, own)) - sum(map(len, fewer))

    def on(self, data: Patterns) -> InSample:
        from logitflow.models.mixed.in_sample import MixedInSample

        return MixedInSample(self, data)

    @property
    def _terms(self) -> list[set[tuple[frozenset[str], ...]]]:
        """The effects of each, named so that a:b is b:a."""
        keys = [
            tuple(frozenset(name.split(":")) for name in names)
            for names in zip(self.effect_groups, self.effect_names, strict=True)
        ]
        return [{keys[effect] for effect in term} for term in self.triangles.terms]

    def _columns(self, predictors: Predictors) -> Array:
        z = np.repeat(self.loadings[:, :1], predictors.finite.shape[1], axis=1)
        z[self._varying] += predictors.finite[1:]
        return z

    def _marginal(self, predictors: Predictors) -> Array:
        # Unlike a BLAS product, this gives equal rows equal results.
        a = np.einsum("jk,ji->ki", self.factor, self._columns(predictors))
        return marginal_predictor(self.spec.link_function, predictors.limit[0], (a**2).sum(axis=0))
