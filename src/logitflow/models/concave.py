"""What the ordinal, multinomial and conditional models share: each only states its likelihood."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from logitflow.models.glm.goodness import link_test_matrix
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Estimator, Fit, InSample, Squared
from logitflow.models.records import Likelihood
from logitflow.numerics.arrays import Array
from logitflow.solver.concave import Objective, maximise


class ModelObjective(Objective):
    @abstractmethod
    def non_estimable(self) -> Array:
        """See `Fit`. It is asked for only if a parameter is aliased."""

    @abstractmethod
    def null_deviance(self) -> float:
        """With every slope at 0, and no offset."""

    def fit_fields(self) -> dict[str, Any]:
        """Those of the kind's own."""
        return {}


class ConcaveEstimator(Estimator):
    @abstractmethod
    def objective(self, data: Patterns) -> ModelObjective: ...

    def fit(self, data: Patterns, start: Fit | None = None) -> Fit:
        objective = self.objective(data)
        usable = start and not start.direction.any() and (start.aliased != objective.kept).all()
        found = maximise(objective, start.beta if start and usable else None)
        return self.fit_type(
            **vars(found),
            spec=self.spec,
            non_estimable=objective.non_estimable() if found.aliased.any() else 0 * found.beta,
            trained_on=float(data.weights.sum()),
            **objective.fit_fields(),
        )


@dataclass(frozen=True)
class ConcaveInSample(InSample):
    @cached_property
    def objective(self) -> ModelObjective:
        estimator = self.fit.spec.estimator
        assert isinstance(estimator, ConcaveEstimator)
        return estimator.objective(self.data)

    def likelihood(self) -> Likelihood:
        fit, design = self.fit, self.data.design
        if self.data.rows.offset is None and design.formula.intercept:
            null = self.objective.null_deviance()
        else:
            null = self.deviance_at(
                np.isin(np.arange(len(fit.beta)), fit.layout[:, design.term_of >= 0])
            )
        return Likelihood(-fit.deviance / 2, fit.deviance, null)

    def deviance_at(self, held: Array, value: float = 0) -> float:
        start = None if self.fit.direction.any() or not value else self.fit.beta
        return maximise(self.objective, start, held & ~self.fit.aliased, value).deviance

    def with_squared_predictor(self) -> Squared | None:
        fit, rows = self.fit, self.data.rows
        if (x := link_test_matrix(rows.x, fit.slopes, fit.column_rank)) is None:
            return None
        data = replace(self.data, rows=rows._replace(x=x))
        found = fit.spec.estimator.fit(data)
        return Squared(found, found.layout[:, -1], found.on(data).working_rows)
