"""A generalised linear model's predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitflow.models.glm.forecast import forecast
from logitflow.models.glm.in_sample import GlmInSample
from logitflow.models.patterns import Patterns, Rows
from logitflow.models.protocol import Derivatives, Fit, InSample, Predictors
from logitflow.models.records import Covariance
from logitflow.numerics.arrays import Array
from logitflow.numerics.families import Family, family_named


@dataclass(frozen=True)
class GlmFit(Fit):
    @cached_property
    def family(self) -> Family:
        return family_named(self.spec.family, self.spec.link)

    @property
    def has_dispersion(self) -> bool:
        return self.family.has_dispersion

    def means(self, predictors: Predictors, rows: Rows) -> Array:
        return self.family.link.mean(predictors.limit)

    def derivatives(self, predictors: Predictors, rows: Rows) -> Derivatives:
        slope = self.family.link.slope(predictors.finite)
        if predictors.margin is not None:
            slope = np.where(np.isinf(predictors.limit), 0, slope)
        return Derivatives(slope[None])

    def limits(self, rows: Rows, covariance: Covariance, reach: float) -> tuple[Array, Array]:
        """Wald's for the linear predictor, carried through the link."""
        x, eta = rows.x, self.predictors(rows).limit
        unknown = np.isinf(eta)
        if (alone := covariance.unreplicated) is not None:
            unknown |= np.abs(x.times(alone)) > 1e-6 * np.sqrt(x.quadratic(self.root))
        margin = np.where(unknown, np.nan, reach * np.sqrt(x.quadratic(covariance.root)))
        return self.family.mean_limits(eta, margin)

    def forecast(self, data: Patterns, unseen: bool) -> Array:
        (eta,) = self.predictors(data.rows).limit
        return forecast(self.family.link, eta, data.sample.outcome, self.trained_on, unseen)

    def on(self, data: Patterns) -> InSample:
        return GlmInSample(self, data, self.family)
