"""An event that happens or does not."""

from dataclasses import replace

import numpy as np

from logitflow.columns.column import Categories, Column, Frame, as_categories, conform
from logitflow.columns.text import check_spellings
from logitflow.errors import Refusal, quoted
from logitflow.numerics.arrays import Array
from logitflow.numerics.links import LOGIT
from logitflow.outcomes.outcome import Expanded, Outcome, weighted_mean


class TwoClasses(Outcome):
    """What binary rows share with counts out of trials."""

    has_two_classes = True

    def fold_strata(self, y: Array) -> Array:
        return y == 1

    def class_sizes(self, rows: Expanded) -> list[float]:
        return [float(rows.individuals @ each) for each in (1 - rows.y, rows.y)]

    def mean(self, forecast: Array) -> Array:
        return LOGIT.mean(forecast)

    def average(self, forecasts: Array) -> Array:
        with np.errstate(invalid="ignore"):
            event, other = (
                np.logaddexp.reduce(-np.logaddexp(0, sign * forecasts)) for sign in (-1, 1)
            )
        return event - other

    def losses(self, y: Array, forecast: Array, weights: Array) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            return {
                "log_loss": weighted_mean(-LOGIT.log_probability(y, forecast), weights),
                "brier": weighted_mean((y - self.mean(forecast)) ** 2, weights),
            }


class Binary(TwoClasses):
    is_quantity = False

    def code(self, frame: Frame, like: Column | None) -> Frame:
        return {self.column: self.classes(frame[self.column], like)}

    def classes(self, column: Column, like: Column | None = None) -> Categories:
        """With the levels as (other, event)."""
        column = as_categories(column).used()
        check_spellings(column, self.name)
        if like is not None:
            column = conform(column, as_categories(like))
        if len(column.levels) > 2:
            raise Refusal(
                f"{self.name} has {len(column.levels):,} values, {quoted(column.levels)}, where "
                "two are needed. List the others under data.missing, make a two-valued column "
                "under data.derive, or set outcome.trials or outcome.family: ordinal for classes "
                "in an order, multinomial for others."
            )
        if like is not None:
            return column
        event = self._event_among(column)
        return replace(column.keep([1 - event, event]), kind="factor")

    def _event_among(self, column: Categories) -> int:
        levels = quoted(column.levels)
        if len(column.levels) < 2:
            raise Refusal(f"{self.name} is {levels} in every row analysed; it needs two classes.")
        if self.event is not None:
            if (event := column.find(self.event)) is None:
                raise Refusal(f"outcome.event is '{self.event}', but {self.name} has {levels}.")
            return event
        if set(column.numbers) != {0, 1}:
            raise Refusal(f"{self.name} has {levels}. Say which is the event in outcome.event.")
        return column.numbers.index(1)

    def _is_constant(self, frame: Frame) -> bool:
        return False  # coding has seen both classes

    def values(self, frame: Frame) -> Array:
        return (as_categories(frame[self.column]).codes == 1) * 1.0

    def saturated_log_lik(self, frame: Frame, weights: Array) -> float:
        return 0.0


def risk(log_odds: Array) -> Array:
    """Probabilities to rank and classify by, without the last bits' noise: a fitted 0.5 is 0.5."""
    mean = LOGIT.mean(log_odds)
    return np.where(np.abs(mean - 0.5) < 0.4999, mean.round(12), mean)
