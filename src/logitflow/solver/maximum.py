"""A likelihood's maximum, which under separation is a limit along a direction."""

from dataclasses import dataclass

import numpy as np

from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array

MOVED = 1e-4  # a direction moves each of its rows by at least 1, and others by rounding error


class NotConverged(Refusal):
    pass


@dataclass(frozen=True)
class Maximum:
    estimate: Array  # as reported: NaN if aliased; ±inf or NaN if separated
    beta: Array  # always finite: with `direction`, it gives the predictions
    direction: Array  # zero unless the fit is separated
    root: Array  # R such that RR' is the inverse information
    aliased: Array
    deviance: float  # −2 log-likelihood, up to a constant of the sample (and times any dispersion)
    iterations: int

    @property
    def rank(self) -> int:
        return int((~self.aliased).sum())

    @property
    def separated(self) -> Array:
        return ~np.isfinite(self.estimate) & ~self.aliased


def limit_along(finite: Array, margin: Array) -> Array:
    """Linear predictors, infinite where a separating direction moves them by `margin`."""
    return np.where(np.abs(margin) > MOVED, np.copysign(np.inf, margin), finite)
