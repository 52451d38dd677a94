"""A model's forecasts beside the outcomes that they are judged by: its own, or held out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitflow.data.sample import Sample
from logitflow.models.model import Fitted
from logitflow.numerics.arrays import Array
from logitflow.numerics.roc import Ranking
from logitflow.outcomes.binary import risk
from logitflow.validation.folds import Folds
from logitflow.validation.refitting import Arrays, join
from logitflow.validation.units import Units


@dataclass(frozen=True)
class Forecasts:
    """One per covariate pattern, unless a design or the caller needs them `by_row`."""

    sample: Sample
    y: Array
    values: Array
    weights: Array  # repeats of cross-validation share a row's weight
    rows: Array | None = None  # each one's place in `sample.expanded`
    dependent: bool = False  # intervals then follow the design, or the rows of trials
    folds: Array | None = None  # the user's own, which may be centres

    @classmethod
    def of_patterns(cls, fitted: Fitted, unseen: bool) -> "Forecasts":
        return cls(fitted.sample, fitted.data.y, fitted.forecast(unseen), fitted.data.weights)

    @classmethod
    def of(cls, fitted: Fitted, unseen: bool = False, by_row: bool = False) -> "Forecasts":
        dependent, rows = fitted.is_dependent, fitted.sample.expanded
        if not (by_row or dependent):
            return cls.of_patterns(fitted, unseen)
        values = fitted.data.to_expanded(fitted.forecast(unseen))
        return cls(fitted.sample, rows.y, values, rows.weights, np.arange(len(rows.y)), dependent)

    @classmethod
    def held_out(
        cls, fitted: Fitted, folds: Folds, results: Arrays, by_row: bool = False
    ) -> "Forecasts":
        """From cross-validation's `results`. Without any, the model had nothing to refit."""
        sample, data, dependent = fitted.sample, fitted.data, fitted.is_dependent
        if not results:
            if not sample.roles.fold:
                return cls.of(fitted, True, by_row)
            own = cls.of(fitted, True, by_row=True)
            return replace(own, folds=sample.expanded.of_rows(folds.of_rows(0)))
        y, rows = data.y[results["held_pattern"]], None
        if by_row or dependent:
            results = results if data.members is None else _by_row(fitted, folds, results)
            y, rows = sample.expanded.y[results["held_pattern"]], results["held_pattern"]
        fold = results["held_fold"]
        weights = results["held_weight"] / (fold.max() // folds.count + 1)
        given = fold if sample.roles.fold else None
        return cls(sample, y, results["held_forecast"].T, weights, rows, dependent, given)

    def take(self, some: Array) -> "Forecasts":
        arrays = {key: getattr(self, key) for key in ("y", "values", "weights", "rows", "folds")}
        return replace(
            self, **{key: each[..., some] for key, each in arrays.items() if each is not None}
        )

    @cached_property
    def units(self) -> Units | None:
        """None for independent individuals."""
        if self.rows is None or not self.dependent:
            return None
        return Units.of(self.sample, self.rows)

    @cached_property
    def people(self) -> Array | None:
        """Behind each forecast, where its weight does not count them."""
        if self.rows is None or not self.sample.roles.sampled:
            return None
        rows = self.sample.expanded
        per_weight = rows.individuals / np.where(rows.weights > 0, rows.weights, 1)
        return self.weights * per_weight[self.rows]

    @cached_property
    def risk(self) -> Array:
        return risk(self.values)

    @cached_property
    def ranking(self) -> Ranking:
        unweighted = (self.weights == 1).all()  # scores then sort faster
        return Ranking.of(self.y, self.risk, None if unweighted else self.weights)

    @cached_property
    def varies(self) -> bool:
        return bool(np.ptp(self.risk) > 0)


def _by_row(fitted: Fitted, folds: Folds, results: Arrays) -> Arrays:
    """The held-out forecasts of patterns, handed back to the rows that each fold held."""
    data, weights, held = fitted.data, fitted.sample.expanded.weights, results["held_fold"]
    pattern_of, parts = data.to_expanded(np.arange(len(data))), []
    for repeat in range(held.max() // folds.count + 1):
        for fold, share in enumerate(folds.held_out(repeat), repeat * folds.count):
            own = slice(*held.searchsorted([fold, fold + 1]))
            if own.start == own.stop:  # its refit failed
                continue
            rows = np.flatnonzero(share * weights)
            at = results["held_pattern"][own].searchsorted(pattern_of[rows])
            parts.append(
                {
                    "held_fold": np.full(len(rows), fold),
                    "held_pattern": rows,
                    "held_forecast": results["held_forecast"][own][at],
                    "held_weight": weights[rows] * share[rows],
                }
            )
    return join(parts)
