"""What every kind of outcome provides. The defaults suit a number."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from logitflow.columns.column import Column, Frame
from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array


@dataclass(frozen=True)
class Expanded:
    """The sample with one outcome to a row. Counts out of trials become Bernoulli rows: first
    every row's events, then every row's other cases. Other outcomes' rows stay as they are."""

    y: Array
    weights: Array
    counts: Array | None  # how many individuals each stands for, if not one
    per_row: int = 1

    def of_rows(self, values: Array) -> Array:
        return values if self.per_row == 1 else np.tile(values, self.per_row)

    def row_totals(self, per_weight: Array) -> Array:
        return (per_weight * self.weights).reshape(self.per_row, -1).sum(axis=0)

    @property
    def individuals(self) -> Array:
        return np.ones(len(self.y)) if self.counts is None else self.counts


@dataclass(frozen=True)
class Outcome(ABC):
    """A *forecast* is a prediction in the form that the outcome scores: the mean of a number, or
    the log-odds of two classes, which keep their digits near 0 and 1."""

    column: str
    event: str | None = None
    trials: str | None = None

    has_two_classes: ClassVar[bool] = False
    has_several_classes: ClassVar[bool] = False
    is_quantity: ClassVar[bool] = True

    @property
    def name(self) -> str:
        return f"the outcome '{self.column}'"

    @abstractmethod
    def code(self, frame: Frame, like: Column | None) -> Frame:
        """Its columns, checked and typed. Test data is coded `like` the training outcome."""

    def check_variation(self, frame: Frame) -> None:
        if self._is_constant(frame):
            raise Refusal(f"{self.name} never varies in the rows analysed.")

    def _is_constant(self, frame: Frame) -> bool:
        return not np.ptp(self.values(frame))

    def values(self, frame: Frame) -> Array:
        """Of a coded frame."""
        return np.asarray(frame[self.column], float)

    def expand(self, frame: Frame, rows: Expanded) -> Expanded:
        return rows

    def fold_strata(self, y: Array) -> Array:
        """The groups that each fold gets its share of."""
        return y > np.median(y)

    def class_sizes(self, rows: Expanded) -> list[float]:
        """The individuals in each class, if there are classes."""
        return []

    def mean(self, forecast: Array) -> Array:
        return forecast

    def average(self, forecasts: Array) -> Array:
        """Along the first axis: the forecast whose mean is the mean of theirs."""
        return forecasts.mean(axis=0)

    def losses(self, y: Array, forecast: Array, weights: Array) -> dict[str, Array]:
        """Weighted means along the last axis."""
        with np.errstate(all="ignore"):
            deviance, square = self._deviance(y, forecast), (y - forecast) ** 2
            return {
                "deviance": weighted_mean(deviance, weights),
                "rmse": np.sqrt(weighted_mean(square, weights)),
            }

    def _deviance(self, y: Array, mean: Array) -> Array:
        """It is the outcome's, not each model's, so that models can be compared by it."""
        return (y - mean) ** 2

    def saturated_log_lik(self, frame: Frame, weights: Array) -> float:
        """Of a model that fits every row exactly. A density would then be unbounded."""
        return np.nan

    def grouping_deviance(self, frame: Frame, weights: Array) -> float:
        """Of individuals around their own row's mean, which no model of the rows can fit."""
        return 0.0


def weighted_mean(values: Array, weights: Array) -> Array:
    """Along the last axis. A value without weight need not be defined."""
    return (np.where(weights > 0, values, 0) * weights).sum(axis=-1) / weights.sum(axis=-1)
