"""The values that a column can take, and how it enters the other columns' regressions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logitflow import limits
from logitflow.numerics.arrays import Array, evenly

_MOST_STEPS = 20  # a number with no more values than this is a scale, and keeps to them
_SPIKE = 0.05  # the share from which an end value, such as a dose of 0, is a class of its own
_SKEWED = 0.75
PER_VALUE = 5  # rows; fewer make no class, and their mean would say too much of each


@dataclass(frozen=True)
class Span:
    """A stretch of numbers."""

    low: float
    high: float
    whole: bool
    origin: float | None  # if they are skewed, the log of their distance from here is not

    @classmethod
    def learn(cls, values: Array) -> "Span":
        low, high, origin = float(values.min()), float(values.max()), None
        some = values[evenly(len(values), 5_000)]
        some = np.clip(some, *np.quantile(some, [0.01, 0.99]))  # an outlier is no skew
        if abs(skew := _skewness(some)) > max(_SKEWED, 2 * np.sqrt(6 / len(some))):
            reach = (np.median(some) - (low if skew > 0 else high)) or skew * some.std()
            origins = (low if skew > 0 else high) - reach * np.geomspace(0.01, 10, 13)
            origin = float(min(origins, key=lambda at: abs(_skewness(np.log(abs(some - at))))))
        return cls(low, high, bool((np.rint(values) == values).all()), origin)

    def straighten(self, values: Array) -> Array:
        values = np.clip(values, self.low, self.high)
        if self.origin is None:
            return values
        side = np.sign(self.low - self.origin)
        return side * np.log(side * (values - self.origin))

    def restore(self, straight: Array) -> Array:
        values = np.clip(straight, *self.straighten(np.array([self.low, self.high])))
        if self.origin is not None:
            side = np.sign(self.low - self.origin)
            values = np.clip(self.origin + side * np.exp(side * values), self.low, self.high)
        return np.rint(values) if self.whole else values


@dataclass(frozen=True)
class Variable:
    """Its classes are the `atoms`, and then the `span` if there is one."""

    atoms: list[float]  # ascending: a factor's codes, a scale's steps, or spikes beside the span
    ordered: bool = False
    span: Span | None = None

    @classmethod
    def learn(cls, observed: Array, is_factor: bool) -> "Variable":
        distinct, counts = np.unique(observed, return_counts=True)
        if is_factor or len(distinct) <= 2:
            return cls(distinct.tolist())
        if len(distinct) <= min(_MOST_STEPS, len(observed) / PER_VALUE):
            return cls(distinct.tolist(), ordered=True)
        least = max(_SPIKE * len(observed), PER_VALUE)
        spikes = [float(distinct[end]) for end in (0, -1) if counts[end] >= least]
        if len(distinct) - len(spikes) < 2:
            return cls(distinct.tolist(), ordered=True)
        return cls(spikes, span=Span.learn(observed[~np.isin(observed, spikes)]))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Variable":
        return cls(fields["atoms"], fields["ordered"], fields["span"] and Span(**fields["span"]))

    @property
    def class_count(self) -> int:
        return len(self.atoms) + (self.span is not None)

    def classes(self, values: Array) -> Array:
        if self.span is None:
            return np.searchsorted(self.atoms, values)
        found = np.full(values.shape, len(self.atoms))
        for at, atom in enumerate(self.atoms):
            found[values == atom] = at
        return found

    def knows(self, values: Array) -> Array:
        return np.isfinite(values) if self.span or self.ordered else np.isin(values, self.atoms)

    def features(self, values: Array) -> list[Array]:
        """Its columns as a predictor. A skewed number acts on others by its size or by its log."""
        if self.ordered:
            return [np.clip(values, self.atoms[0], self.atoms[-1])]
        if self.span is None:
            few = len(self.atoms) <= limits.CLASSES
            return [values == atom for atom in self.atoms[1:]] if few else []
        logged = [] if self.span.origin is None else [self.span.straighten(values)]
        size = np.clip(values, self.span.low, self.span.high)
        return [size, *logged, *(values == atom for atom in self.atoms)]


def _skewness(values: Array) -> float:
    centred = values - values.mean()
    squares = centred * centred
    return float((squares * centred).mean() / squares.mean() ** 1.5) if squares.any() else 0.0
