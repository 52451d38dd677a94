"""The plain records that pass from any kind of model to inference and validation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.matrix import Matrix


class Parameter(NamedTuple):
    term: str
    category: str = ""  # the outcome's class, where each has its own coefficients
    kind: str = "coefficient"  # or "threshold", or "variance"

    @property
    def name(self) -> str:
        return f"{self.category}:{self.term}" if self.category else self.term


class Likelihood(NamedTuple):
    """As R reports them."""

    log_lik: float
    deviance: float
    null_deviance: float
    dispersion: float = 1.0


class WorkingRows(NamedTuple):
    """The likelihood near its maximum, as a weighted regression: a row of the sample has the
    score `scores` times x, and the information `information` times xx′.

    A model with several linear predictors has as many runs of the sample's rows, which add.
    """

    x: Matrix
    scores: Array
    information: Array


class Variance(NamedTuple):
    """A line of `variance_parameters`, on the `scale` where its interval is symmetric."""

    parameter: str
    value: float
    std_error: float
    scale: str = "log"
    group: str = ""
    term: str = ""
    working_rows: WorkingRows | None = None  # for its robust error
    limits: Callable[[float], tuple[float, float]] | None = None  # at a reach, in place of Wald's


class GroupEffects(NamedTuple):
    """One random effect in each group, on the link's scale, as lme4's `ranef` gives them."""

    group: str
    term: str
    levels: list[str]
    estimates: Array  # the conditional modes
    std_errors: Array  # given the data, with the parameters taken as known
    people: Array


class Refits(NamedTuple):
    """A row for each vector of weights. One that `failed` to converge is NaN throughout."""

    estimate: Array  # under separation, the limit; NaN for what a lost level leaves meaningless
    # With these two in place of its own, the full fit predicts as a refit does.
    beta: Array
    direction: Array
    separated: Array
    lost_level: Array
    failed: Array
    forecasts: Callable[[], Array]  # of every pattern, taken as unseen
    calibrated: bool = False  # whether a refit's calibration slope on its own rows must be 1
    kept: Array | None = None  # after imputation, the share of data sets with each estimate not 0


@dataclass(frozen=True)
class Covariance:
    root: Array  # R such that RR' is the parameters' covariance
    df: float  # of the t distribution; infinite for the normal
    # A change of the parameters that one cluster alone can see; what it moves has no error.
    unreplicated: Array | None = None

    def covers(self, contrasts: Array) -> Array:
        """Whether each combination of the parameters (last axis) has an error."""
        if self.unreplicated is None:
            return np.ones(contrasts.shape[:-1], bool)
        return ~moves(self.unreplicated, contrasts)

    @property
    def std_errors(self) -> Array:
        errors = np.linalg.norm(self.root, axis=1)
        return errors if self.unreplicated is None else np.where(self.unreplicated, np.nan, errors)


def moves(direction: Array, contrasts: Array) -> Array:
    """Whether a change of the parameters changes each of their combinations (last axis)."""
    return np.abs(contrasts @ direction) > 1e-6 * np.abs(contrasts) @ np.abs(direction)
