"""A count with no upper limit."""

from logitflow.columns.column import Column, Frame
from logitflow.numerics.arrays import Array
from logitflow.numerics.families import family_named
from logitflow.outcomes.outcome import Outcome
from logitflow.outcomes.quantities import MUST_COUNT, counts, numbers

_POISSON = family_named("poisson", "identity")


class Count(Outcome):
    def code(self, frame: Frame, like: Column | None) -> Frame:
        y = numbers(frame[self.column], self.name)
        return {self.column: counts(y, f"{self.name} {MUST_COUNT}")}

    def _is_constant(self, frame: Frame) -> bool:
        return not self.values(frame).any()  # equal counts may still differ in their exposure

    def _deviance(self, y: Array, mean: Array) -> Array:
        return _POISSON.deviance(y, mean)

    def saturated_log_lik(self, frame: Frame, weights: Array) -> float:
        return _POISSON.log_lik(self.values(frame), weights, 0)
