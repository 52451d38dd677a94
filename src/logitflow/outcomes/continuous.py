"""Measurements."""

from logitflow.columns.column import Column, Frame
from logitflow.numerics.arrays import Array
from logitflow.numerics.families import family_named
from logitflow.outcomes.outcome import Outcome
from logitflow.outcomes.quantities import numbers, require


class Continuous(Outcome):
    def code(self, frame: Frame, like: Column | None) -> Frame:
        return {self.column: numbers(frame[self.column], self.name)}


class Positive(Outcome):
    def code(self, frame: Frame, like: Column | None) -> Frame:
        y = numbers(frame[self.column], self.name)
        require(y > 0, y, f"{self.name} must be positive for the gamma family")
        return {self.column: y}

    def _deviance(self, y: Array, mean: Array) -> Array:
        return family_named("gamma", "identity").deviance(y, mean)
