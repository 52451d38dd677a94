"""The one weighted ROC kernel. A higher score means the event; positive is score > threshold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from logitflow.numerics.arrays import Array, evenly
from logitflow.threads import spread

MOST_POINTS = 10_000


@dataclass(frozen=True)
class ClassScores:
    """One class's scores, ascending."""

    values: Array
    weights: Array | None

    @classmethod
    def of(cls, members: Array, scores: Array, weights: Array | None) -> "ClassScores":
        if weights is None or weights.dtype == bool:  # values sort faster than indices
            values = np.compress(members if weights is None else members & weights, scores)
            values.sort()
            return cls(values, None)
        rows = np.flatnonzero(members & (weights > 0))
        rows = rows[np.argsort(scores[rows])]
        return cls(scores[rows], weights[rows])

    @cached_property
    def _running(self) -> Array | None:
        return None if self.weights is None else np.concatenate([[0], np.cumsum(self.weights)])

    @property
    def total(self) -> float:
        return len(self.values) if self._running is None else float(self._running[-1])

    def below(self, scores: Array, side: Literal["left", "right"]) -> Array:
        """The weight under each score; with side "right", also the weight at it."""
        places = self.values.searchsorted(scores, side)
        return places if self._running is None else self._running[places]

    def placement(self, scores: Array) -> Array:
        """The share of this class that each score outranks, a tie counting half."""
        low = self.values.searchsorted(scores)
        high = low.copy()
        tied = np.flatnonzero(self.values.take(low, mode="clip") == scores)
        high[tied] = self.values.searchsorted(scores[tied], "right")
        both = low + high if self._running is None else self._running[low] + self._running[high]
        return both / (2 * self.total)

    def mean(self, values: Array) -> float:
        return float(values.sum() if self.weights is None else values @ self.weights) / self.total


@dataclass(frozen=True)
class Ranking:
    events: ClassScores
    others: ClassScores

    @classmethod
    def of(cls, y: Array, scores: Array, weights: Array | None = None) -> "Ranking":
        event = y == 1
        sides = spread(
            lambda members: ClassScores.of(members, scores, weights), [event, ~event], len(y)
        )
        return cls(*sides)

    @property
    def has_both_classes(self) -> bool:
        return bool(len(self.events.values) and len(self.others.values))

    @property
    def auc(self) -> float:
        if not self.has_both_classes:
            return np.nan
        return self.events.mean(self.others.placement(self.events.values))

    def delong(self) -> tuple[float, float]:
        """The AUC and its variance, with weights as counts."""

        def moments(pair: tuple[ClassScores, ClassScores]) -> tuple[float, float]:
            own, other = pair
            placements = other.placement(own.values)
            mean = own.mean(placements)
            placements -= mean
            spread_ = own.mean(np.square(placements, out=placements))
            return mean, spread_ / (own.total - 1) if own.total > 1 else np.nan

        pairs = [(self.events, self.others), (self.others, self.events)]
        size = len(self.events.values) + len(self.others.values)
        (auc, of_events), (_, of_others) = spread(moments, pairs, size)
        return auc, of_events + of_others

    def influence(self, y: Array, scores: Array) -> Array:
        """What one unit of each row's weight adds to the AUC."""
        auc, order = self.auc, np.argsort(scores)  # ascending look-ups stay in the cache
        events, others = order[y[order] == 1], order[y[order] != 1]
        influence = np.empty(len(y))
        influence[events] = (self.others.placement(scores[events]) - auc) / self.events.total
        influence[others] = (1 - self.events.placement(scores[others]) - auc) / self.others.total
        return influence

    def confusion(self, thresholds: Array) -> Array:
        """tp, fp, fn and tn (first axis) at each threshold."""
        fn, tn = self.events.below(thresholds, "right"), self.others.below(thresholds, "right")
        return np.array([self.events.total - fn, self.others.total - tn, fn, tn])

    def thresholds(self) -> Array:
        """−inf, the midpoints of distinct scores and inf, thinned to MOST_POINTS."""
        scores = np.concatenate([self.events.values, self.others.values])
        scores.sort(kind="stable")  # merges the two sorted runs
        gaps = np.flatnonzero(scores[1:] != scores[:-1])
        gaps = gaps[evenly(len(gaps), MOST_POINTS - 2)]
        return np.concatenate([[-np.inf], _between(scores[gaps], scores[gaps + 1]), [np.inf]])

    @cached_property
    def _misses(self) -> tuple[Array, Array]:
        """False negatives and false positives just under each event's score, and at the top."""
        weights, count = self.events._running, len(self.events.values)
        passed = np.append(self.others.below(self.events.values, "left"), self.others.total)
        # Within a run of ties all but the first overstate the misses, so they never win.
        return np.arange(count + 1) if weights is None else weights, self.others.total - passed

    def best(self, loss: Callable[[Array, Array], Array]) -> float:
        """The highest threshold with the least `loss` of (false negatives, false positives)."""
        losses = loss(*self._misses)
        place = np.flatnonzero(losses <= losses.min() + 1e-12 * losses.max())[-1]
        if place == len(self.events.values):
            return np.inf
        score = self.events.values[place]
        lower = [
            side.values[: side.values.searchsorted(score)][-1:]
            for side in (self.events, self.others)
        ]
        under = np.concatenate(lower)
        return float(_between(under.max(), score)) if len(under) else -np.inf

    def youden(self) -> float:
        return self.best(lambda fn, fp: fn / self.events.total + fp / self.others.total)

    def closest_topleft(self) -> float:
        return self.best(
            lambda fn, fp: (fn / self.events.total) ** 2 + (fp / self.others.total) ** 2
        )

    def cheapest(self, false_positive: float, false_negative: float) -> float:
        return self.best(lambda fn, fp: fn * false_negative + fp * false_positive)


def _between(low: Array, high: Array) -> Array:
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)  # neighbouring floats have no midpoint
