"""Fit one model to the sample."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitflow.data.sample import Sample
from logitflow.errors import Refusal
from logitflow.inference.covariance import Covariance, overdispersed_covariance, robust_covariance
from logitflow.inference.profile import profile_columns
from logitflow.models.glm import counts as goodness
from logitflow.models.model import Model, Summary
from logitflow.models.patterns import Cells, Spec
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import non_estimable_direction
from logitflow.numerics.distributions import Test
from logitflow.numerics.families import Family, xlogy
from logitflow.numerics.matrix import Matrix
from logitflow.solver import glm
from logitflow.solver.problem import Problem

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Fitted:
    """A model beside rows that it applies to: its own, or test data."""

    model: Model
    cells: Cells

    @classmethod
    def on(cls, model: Model, sample: Sample) -> "Fitted":
        return cls(model, Cells.build(sample, model.spec, model.design))

    @property
    def problem(self) -> Problem:
        return self.cells.problem

    @cached_property
    def eta(self) -> Array:
        """Per cell."""
        return glm.linear_predictor(self.problem.x, self.problem.offset, self.model.fit)

    @cached_property
    def mean(self) -> Array:
        return self.model.family.link.mean(self.eta)

    @cached_property
    def scoring(self) -> tuple[Array, Array]:
        """Per cell and unit of weight: the score and the information."""
        certain = np.isinf(self.eta)
        score, information = self.model.family.scoring(self.problem.y, self.eta)
        return np.where(certain, 0, score), np.where(certain, 0, information)

    @cached_property
    def leverage(self) -> Array:
        """Per row: that of one of its copies."""
        per_weight = self.scoring[1] * self.problem.x.quadratic(self.model.fit.root)
        copies = self.cells.sample.copies
        return self.cells.row_totals(per_weight) / (1 if copies is None else copies)

    def counts(self) -> goodness.Counts | None:
        """The rows as counts, if the outcome is one."""
        sample = self.cells.sample
        if sample.trials is None and self.model.family.name != "poisson":
            return None
        return goodness.Counts(
            sample.y, self.cells.to_rows(self.mean), sample.trials, sample.weights
        )

    def overdispersion(self) -> Test | None:
        counts = self.counts()
        return counts.overdispersion(self.leverage) if counts else None


def one_by_one(models: Mapping[str, Fitted]) -> Iterator[tuple[str, Fitted]]:
    """Copies, whose cached rows are let go before the next model's are computed."""
    return ((name, replace(fitted)) for name, fitted in models.items())


def fit_model(sample: Sample, spec: Spec, level: float = 0.95, intervals: str = "wald") -> Fitted:
    cells = Cells.build(sample, spec)
    problem, family = cells.problem, cells.family
    fit = glm.fit(problem)
    if fit.rank >= sample.observations:
        raise Refusal(
            f"it has a parameter for each of the {sample.observations:,} rows. Use fewer terms "
            "or, for that baseline, method: saturated."
        )
    blind = (
        non_estimable_direction(problem.x, problem.weights > 0)
        if fit.aliased.any()
        else 0 * fit.beta
    )
    shift = _grouping_deviance(sample)
    summary = Summary(
        n=sample.observations,
        log_lik=log_lik(sample, family, fit.deviance - shift),
        deviance=max(fit.deviance - shift, 0),
        null_deviance=max(_null_deviance(problem) - shift, 0),
        dispersion=1.0,
        classes=sample.account.classes,
        total_weight=float(problem.weights.sum()),
        rows_key=_rows_key(sample),
    )
    model = Model(
        spec,
        sample.roles,
        sample.recipe,
        cells.design,
        fit,
        summary,
        Covariance(fit.root, np.inf),
        blind,
        level=level,
    )
    fitted = Fitted(model, cells)
    if family.has_dispersion:
        pearson = problem.weights @ ((problem.y - fitted.mean) ** 2 / family.variance(fitted.mean))
        dispersion = float(pearson) / model.df_residual
        covariance = Covariance(fit.root * np.sqrt(dispersion), model.df_residual)
        model = replace(
            model, summary=replace(summary, dispersion=dispersion), covariance=covariance
        )
    if model.is_robust:
        model = replace(model, covariance=robust_covariance(cells, fit.root, *fitted.scoring))
    elif (test := fitted.overdispersion()) and test.p_value < SIGNIFICANT:
        wider = overdispersed_covariance(cells, fit.root, *fitted.scoring, fitted.leverage)
        model = replace(model, overdispersed=wider)
    if intervals == "profile" and spec.method == "ml":
        columns = profile_columns(problem, fit, model.summary.dispersion, level)
        model = replace(model, profile=columns)
    return Fitted(model, cells)


def log_lik(sample: Sample, family: Family, deviance: float) -> float:
    """Of any fit to the sample with this deviance; 0 gives the saturated model's."""
    if sample.trials is None:
        return family.log_lik(sample.y, sample.weights, deviance)
    from scipy.special import gammaln

    y, trials = sample.y, sample.trials
    orderings = sample.weights @ (gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1))
    return float(orderings) - (deviance + _grouping_deviance(sample)) / 2


def _rows_key(sample: Sample) -> list[float]:
    """Sums that do not depend on the rows' order; the first, a checksum, wraps around."""
    places = sample.places
    outcome = sample.y if sample.is_plain else sample.y * sample.weights
    size = sample.weights if sample.trials is None else sample.weights * sample.trials
    return [
        int(places @ places) % 1_000_003,
        float(places.sum()),
        float(np.einsum("i,i", outcome, places)),
        float(places.sum() if sample.is_plain else np.einsum("i,i", size, places)),
    ]


def _grouping_deviance(sample: Sample) -> float:
    """The deviance of individuals around their own row's share, which no model of rows can fit."""
    if sample.trials is None:
        return 0.0
    y, trials = sample.y, sample.trials
    return -2 * float(sample.weights @ (xlogy(y, y / trials) + xlogy(trials - y, 1 - y / trials)))


def _null_deviance(problem: Problem) -> float:
    """As in R, the null model keeps the offset, and has an intercept only if the model does."""
    family, y, weights = problem.family, problem.y, problem.weights
    if problem.offset is not None and problem.x.intercept:
        return glm.fit(replace(problem, x=Matrix.of(len(y), []), firth=False)).deviance
    if family.name == "binomial" and problem.offset is None:
        events = np.einsum("i,i", weights, y)
        y, weights = np.array([1.0, 0.0]), np.array([events, weights.sum() - events])
    eta = np.zeros(len(y)) if problem.offset is None else problem.offset
    with np.errstate(all="ignore"):
        if problem.x.intercept:
            eta = eta + family.link(np.asarray(np.average(y, weights=weights)))
        return float(weights @ family.deviance(y, eta))
