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

    has_several_classes = True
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
        return {self.column: replace(self._in_order(column), kind="factor")}

    def _in_order(self, column: Categories) -> Categories:
        return column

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

    def _in_order(self, column: Categories) -> Categories:
        if column.kind != "text" and not column.is_unordered:
            return column
        if column.kind != "text" and not np.isnan(column.numbers).any():
            return column.keep(np.argsort(column.numbers))
        raise Refusal(
            f"{self.name} is text, {quoted(column.levels)}, whose order is unknown. List its "
            "levels from lowest to highest under data.levels, store it as an ordered "
            "categorical, or use family: multinomial."
        )


def against_the_rest(forecast: Array, at: int) -> Array:
    """The log-odds of one class."""
    others = np.delete(forecast, at, axis=-2)
    with np.errstate(all="ignore"):
        return forecast[..., at, :] - np.log(np.exp(others).sum(axis=-2))
