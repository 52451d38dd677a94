"""Round values of a variable, within its range, for a sentence to quote."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, log10

import numpy as np

from logitflow.models.patterns import Patterns
from logitflow.numerics.arrays import Array, weighted_draw

_ROWS = 50_000
_FEW = 12  # distinct values, up to which only those are quoted
_STEPS = 40  # the fewest in a grid


@dataclass(frozen=True)
class Spread:
    """A number's distinct values, with the share of the weight at or below each."""

    values: Array
    shares: Array

    @classmethod
    def of(cls, data: Patterns, name: str, weights: Array | None = None) -> "Spread":
        rows, weights = weighted_draw(data.weights if weights is None else weights, _ROWS)
        values, codes = np.unique(np.asarray(data.frame[name][rows], float), return_inverse=True)
        return cls(values, np.cumsum(np.bincount(codes, weights)) / weights.sum())

    def quantile(self, share: float) -> float:
        return float(self.values[self.shares[:-1].searchsorted(share - 1e-12)])

    def quartiles(self) -> list[float]:
        return self.ends(0.25)

    def ends(self, tail: float) -> list[float]:
        """Near that quantile and its opposite; further out, where most rows share one value."""
        for each in (tail, tail / 2.5, tail / 25, 0):
            if (low := self.quantile(each)) < (high := self.quantile(1 - each)):
                break
        return [self.near(value, high - low) for value in (low, high)]

    def near(self, value: float, span: float) -> float:
        """Rounded to a quarter of the `span` at most, and finely enough to stay in the range."""
        if len(self.values) <= _FEW or not span:
            return value
        # In a skewed variable a small value needs its own digits, which the span would round away.
        step = self._step(min(span / 4, abs(value) / 2 if self.values[0] > 0 else np.inf))
        for _ in range(4):
            if self.values[0] <= (rounded := _times(round(value / step), step)) <= self.values[-1]:
                return rounded
            step = self._step(step / 2)
        return value

    def grid(self, tail: float) -> list[float]:
        """Evenly from that quantile to its opposite."""
        low, high = self.quantile(tail), self.quantile(1 - tail)
        if len(self.values) <= _FEW or low == high:
            return [each for each in self.values.tolist() if low <= each <= high]
        step = self._step((high - low) / _STEPS)
        return [_times(at, step) for at in range(ceil(low / step), floor(high / step) + 1)]

    def _step(self, most: float) -> float:
        """1, 2 or 5 times a power of ten."""
        power = 10.0 ** floor(log10(most))
        step = max((each * power for each in (2, 5) if each * power <= most), default=power)
        return max(step, 1) if self._is_whole else step

    @cached_property
    def _is_whole(self) -> bool:
        return not (self.values % 1).any()


def _times(count: int, step: float) -> float:
    return float(f"{count * step:.14g}")
