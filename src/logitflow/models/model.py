"""A fitted model. It holds no rows, so it can be saved and shared."""

from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from logitflow.columns.column import Frame, take
from logitflow.columns.labels import check_quantities, quantities_in
from logitflow.data.readers.source import Source
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.formula.design import Design
from logitflow.inference.covariance import Covariance
from logitflow.models.patterns import Spec
from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import critical_value
from logitflow.numerics.families import Family, family_named
from logitflow.numerics.matrix import Matrix
from logitflow.numerics.mean_limits import mean_limits
from logitflow.solver.glm import Fit, linear_predictor


@dataclass(frozen=True)
class Summary:
    n: int
    log_lik: float
    deviance: float
    null_deviance: float
    dispersion: float
    classes: list[str]
    total_weight: float  # with trials, the number of individuals
    rows_key: list[float]  # equal for models of the same rows, outcomes, weights and trials


@dataclass(frozen=True)
class Model:
    spec: Spec
    roles: Roles
    recipe: Recipe
    design: Design
    fit: Fit
    summary: Summary
    covariance: Covariance
    blind: Array  # the data cannot tell coefficients that differ by this; zero at full rank
    # Robust errors beside the model's own, where counts vary more than the family allows.
    overdispersed: Covariance | None = None
    level: float = 0.95  # of its intervals
    profile: Array | None = None  # see `profile_columns`; None for Wald's intervals

    @cached_property
    def family(self) -> Family:
        return family_named(self.roles.family, self.spec.link)

    @property
    def is_robust(self) -> bool:
        return self.spec.robust or self.roles.is_survey

    @property
    def is_dependent(self) -> bool:
        """Whether individuals cannot be taken for independent: by design, or in a row of trials."""
        clumped = bool(self.roles.trials and (self.spec.robust or self.overdispersed))
        return self.roles.is_survey or clumped

    @property
    def has_predictors(self) -> bool:
        return bool(self.design.formula.terms)

    @property
    def trusted(self) -> Covariance:
        """The one covariance that every test, interval, figure and sentence rests on."""
        return self.overdispersed or self.covariance

    @property
    def df_residual(self) -> int:
        return self.summary.n - self.fit.rank

    @property
    def aic(self) -> float:
        return self._criterion(2)

    @property
    def bic(self) -> float:
        return self._criterion(log(self.summary.n))

    def _criterion(self, penalty: float) -> float:
        if self.roles.sampled:  # a weighted likelihood is not a likelihood
            return np.nan
        return -2 * self.summary.log_lik + penalty * (self.fit.rank + self.family.has_dispersion)

    def predict(self, source: Source, level: float | None = None) -> dict[str, Array]:
        """Every row's mean, with an interval if there is a level. NaN where a predictor is
        missing, a term is undefined, or the training rows cannot tell."""
        loaded = self.recipe.load(source, self.design.formula.columns)
        rows = loaded.rows
        keys = ("estimate", "conf_low", "conf_high") if level else ("estimate",)
        result = {key: np.full(rows, np.nan) for key in keys}
        frame = self.design.conform(loaded.frame)
        usable = self.design.defined(frame, rows)
        measured = loaded.quantities | quantities_in(self.design.formula, frame)
        check_quantities(measured, loaded.doubtful_among(usable))
        if usable.any():
            frame = frame if usable.all() else take(frame, usable)
            for key, values in self.mean_at(frame, int(usable.sum()), level).items():
                result[key][usable] = values
        return result

    def mean_at(self, frame: Frame, rows: int, level: float | None) -> dict[str, Array]:
        """The interval is Wald's for the linear predictor, carried through the link."""
        x, offset = self.design.matrix(frame, rows)
        eta = linear_predictor(x, offset, self.fit)
        if self.blind.any():
            eta[np.abs(x.times(self.blind)) > 1e-6] = np.nan
        mean = self.family.link.mean
        if level is None:
            return {"estimate": mean(eta)}
        margin = critical_value(level, self.trusted.df) * self._std_error(x, eta)
        low, high = mean_limits(self.family, eta, margin)
        return {"estimate": mean(eta), "conf_low": low, "conf_high": high}

    def _std_error(self, x: Matrix, eta: Array) -> Array:
        unknown = np.isinf(eta)
        if (alone := self.trusted.unreplicated) is not None:
            unknown |= np.abs(x.times(alone)) > 1e-6 * np.sqrt(x.quadratic(self.fit.root))
        return np.where(unknown, np.nan, np.sqrt(x.quadratic(self.trusted.root)))
