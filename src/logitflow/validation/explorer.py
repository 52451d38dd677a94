"""What the report shows of a classifier threshold by threshold, in steps that hide individuals.

The explorer, the histograms and the curves share their steps, since two sets of steps could be
subtracted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitflow.numerics.arrays import Array, evenly
from logitflow.numerics.disclosure import safe_thresholds
from logitflow.numerics.roc import ClassScores, Ranking
from logitflow.results.tables import Row, Table, rows_of
from logitflow.validation.classification import Rule, net_benefit, roc_columns
from logitflow.validation.forecasts import Forecasts

_DRAWN_POINTS, _MOST_BARS = 2_000, 40
_BAR_WIDTHS = np.outer(10.0 ** np.arange(-6, 0), [1, 2, 5]).ravel()


@dataclass(frozen=True)
class Steps:
    ranking: Ranking
    thresholds: Array
    smallest: int

    @classmethod
    def of(cls, forecasts: Forecasts, rules: list[Rule], smallest: int) -> "Steps":
        ranking, people = forecasts.ranking, forecasts.people
        counted = None if people is None else ClassScores.of(people > 0, forecasts.risk, people)

        def people_below(thresholds: Array) -> Array:
            if counted:
                return counted.below(thresholds, "right")
            return ranking.confusion(thresholds)[2:].sum(axis=0)

        exact = [threshold for _, threshold in rules if np.isfinite(threshold)]
        return cls(ranking, safe_thresholds(people_below, exact, smallest), smallest)

    @cached_property
    def _counts(self) -> Array:
        return self.ranking.confusion(self.thresholds)

    def nearest(self, wanted: Array) -> Array:
        """Each threshold if the steps give its counts away, and else the nearest step."""
        if self.smallest == 1:
            return wanted
        steps, below = self.thresholds, self._counts[2:].sum(axis=0)
        above = steps.searchsorted(wanted).clip(max=len(steps) - 1)
        under = (above - 1).clip(min=0)
        nearer = np.where(wanted - steps[under] < steps[above] - wanted, under, above)
        is_known = (below[under] == below[above]) & (wanted > steps[0]) & (wanted < steps[-1])
        return np.where(is_known, wanted, steps[nearer])

    def explorer(self) -> Row:
        """Confusion counts at each step, and each class's histogram."""
        return {"thresholds": self.thresholds, "counts": self._counts.T, **self._histogram()}

    def roc_line(self) -> Row:
        """With the area under it, and under the whole curve, which differs where steps are long."""
        auc = self.ranking.auc
        if self.smallest == 1:
            points = roc_columns(self.ranking)
            drawn = evenly(len(points["threshold"]), _DRAWN_POINTS)
            return {key: each[drawn] for key, each in points.items()} | {"area": auc, "auc": auc}
        points = roc_columns(self.ranking, np.concatenate([[-np.inf], self.thresholds, [np.inf]]))
        heights = points["sensitivity"]
        area = np.diff(points["specificity"]) @ (heights[1:] + heights[:-1]) / 2
        return points | {"area": area, "auc": auc}

    def decision_line(self, wanted: Array) -> Table:
        thresholds = np.unique(self.nearest(wanted))
        thresholds = thresholds[(thresholds > 0) & (thresholds < 1)]
        return rows_of({"threshold": thresholds, **net_benefit(self.ranking, thresholds)})

    def _histogram(self) -> Row:
        """Shares per bar of the usual `width`: a wider bar spreads its people out."""
        sides = (self.ranking.events.values, self.ranking.others.values)
        low, high = min(side[0] for side in sides), max(side[-1] for side in sides)
        width = _BAR_WIDTHS[_BAR_WIDTHS.searchsorted((high - low or 1) / _MOST_BARS)]
        even = np.round(np.arange(low // width, high // width + 2) * width, 6).clip(0, 1)
        inner = np.unique(self.nearest(even[1:-1]))
        inner = inner[(inner > even[0]) & (inner < even[-1])]
        edges = np.concatenate([even[:1], inner, even[-1:]])
        below = self.ranking.confusion(np.concatenate([[-np.inf], inner, [np.inf]]))[2:]
        shares = np.diff(below) / below[:, -1:] * width / np.diff(edges).clip(min=1e-6)
        return {
            "edges": edges,
            "width": width,
            "event_shares": shares[0],
            "other_shares": shares[1],
        }
