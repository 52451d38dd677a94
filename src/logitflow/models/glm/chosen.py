"""A generalised linear model whose terms or penalty were chosen by its own rows.

The usual formulas take the model as given. Here they would make errors too small, and tests and
AIC too kind, so there are none: the bootstrap and cross-validation repeat the choice instead.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logitflow.models.glm.fit import GlmFit
from logitflow.models.glm.in_sample import GlmInSample
from logitflow.models.patterns import Patterns, Rows
from logitflow.models.protocol import InSample
from logitflow.models.records import Covariance, Likelihood
from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import Test


@dataclass(frozen=True)
class ChosenFit(GlmFit):
    """Its `rank` counts the candidate columns, whether they were kept or not."""

    has_errors = False

    def limits(self, rows: Rows, covariance: Covariance, reach: float) -> tuple[Array, Array]:
        unknown = np.full((1, rows.x.rows), np.nan)
        return unknown, unknown

    def on(self, data: Patterns) -> InSample:
        return _InSample(self, data, self.family)


class _InSample(GlmInSample):
    @property
    def residual_df(self) -> int:
        """None are counted as spent, since there may be more columns than rows."""
        return self.data.sample.observations

    @property
    def leverage(self) -> None:  # type: ignore[override]
        return None

    def overdispersion(self) -> None:
        return None

    def tests_of_fit(self, likelihood: Likelihood) -> Iterator[tuple[Test, bool]]:
        return iter(())

    def with_squared_predictor(self) -> None:
        return None


def no_root(width: int) -> Array:
    return np.full((width, 1), np.nan)
