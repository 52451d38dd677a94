"""One of several classes, with an order or without."""

from dataclasses import replace

import numpy as np

from logitflow import limits
from logitflow.columns.column import Categories, Column, Frame, as_categories, conform_strictly
from logitflow.columns.text import check_spellings
from logitflow.errors import Refusal, quoted
from logitflow.numerics.arrays import Array
from logitflow.outcomes.outcome import Expanded, Outcome, weighted_mean


class Nominal(Outcome):
    """Its values are the classes' places, and its forecasts their log-probabilities, as
    (classes, rows)."""

    is_quantity = False

    def code(self, frame: Frame, like: Column | None) -> Frame:
        column = as_categories(frame[self.column]).used()
        check_spellings(column, self.name)
        if like is not None:
            return {self.column: conform_strictly(column, as_categories(like), self.name)}
        if len(column.levels) > limits.CLASSES:
            raise Refusal(
                f"{self.name} has {len(column.levels):,} values, past the limit of "
                f"{limits.CLASSES} classes. Group them under data.derive, or choose a family for "
                "numbers."
            )
        self._check_order(column)
        return {self.column: replace(column, kind="factor")}

    def _check_order(self, column: Categories) -> None:
        pass

    def values(self, frame: Frame) -> Array:
        return as_categories(frame[self.column]).codes.astype(np.intp)

    def fold_strata(self, y: Array) -> Array:
        return y

    def class_sizes(self, rows: Expanded) -> list[float]:
        return np.bincount(rows.y, rows.individuals).tolist()

    def mean(self, forecast: Array) -> Array:
        return np.exp(forecast)

    def average(self, forecasts: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return np.logaddexp.reduce(forecasts) - np.log(len(forecasts))

    def losses(self, y: Array, forecast: Array, weights: Array) -> dict[str, Array]:
        """Brier's score sums over the classes."""
        own, risks = forecast[..., y, np.arange(len(y))], np.exp(forecast)
        squares = (risks**2).sum(axis=-2) - 2 * np.exp(own) + 1
        with np.errstate(all="ignore"):
            return {
                "log_loss": weighted_mean(-own, weights),
                "brier": weighted_mean(squares, weights),
            }

    def saturated_log_lik(self, frame: Frame, weights: Array) -> float:
        return 0.0


class Ordered(Nominal):
    is_quantity = True  # a code for no answer must not pass for the top class

    def _check_order(self, column: Categories) -> None:
        if column.kind == "text":
            raise Refusal(
                f"{self.name} is text, {quoted(column.levels)}, whose order is unknown. List its "
                "levels from lowest to highest under data.levels, or use family: multinomial."
            )
