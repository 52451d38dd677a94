"""Events counted out of a number of trials."""

import numpy as np

from logitflow.columns.column import Column, Frame
from logitflow.numerics.arrays import Array
from logitflow.numerics.families import xlogy
from logitflow.outcomes.binary import TwoClasses
from logitflow.outcomes.outcome import Expanded
from logitflow.outcomes.quantities import MUST_COUNT, counts, numbers, require


class Trials(TwoClasses):
    def code(self, frame: Frame, like: Column | None) -> Frame:
        assert self.trials
        name = f"outcome.trials '{self.trials}'"
        y = counts(numbers(frame[self.column], self.name), f"{self.name} {MUST_COUNT}")
        trials = counts(numbers(frame[self.trials], name), f"{name} must hold counts")
        require(y <= trials, y, f"{self.name} cannot exceed its trials '{self.trials}'")
        return {self.column: y, self.trials: trials}

    def _is_constant(self, frame: Frame) -> bool:
        y, trials = self._counts(frame)
        return not y.any() or bool((y == trials).all())

    def expand(self, frame: Frame, rows: Expanded) -> Expanded:
        y, trials = self._counts(frame)
        split = np.concatenate([y, trials - y])
        individuals = split if rows.counts is None else split * np.tile(rows.counts, 2)
        weights = split * np.tile(rows.weights, 2)
        return Expanded(np.repeat([1.0, 0.0], len(y)), weights, individuals, per_row=2)

    def saturated_log_lik(self, frame: Frame, weights: Array) -> float:
        from scipy.special import gammaln

        y, trials = self._counts(frame)
        orderings = weights @ (gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1))
        return float(orderings) - self.grouping_deviance(frame, weights) / 2

    def grouping_deviance(self, frame: Frame, weights: Array) -> float:
        y, trials = self._counts(frame)
        return -2 * float(weights @ (xlogy(y, y / trials) + xlogy(trials - y, 1 - y / trials)))

    def _counts(self, frame: Frame) -> tuple[Array, Array]:
        return self.values(frame), np.asarray(frame[self.trials or ""], float)
