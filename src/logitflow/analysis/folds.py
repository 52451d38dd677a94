"""The folds, which depend on the sample and the seed alone, and so are the same for all models."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitflow import limits
from logitflow.data.columns import Categories, Column, as_categories
from logitflow.data.sample import Sample
from logitflow.errors import Refusal
from logitflow.stats.arrays import Array
from logitflow.stats.resampling import deal_folds, split_counts


@dataclass(frozen=True)
class Folds:
    sample: Sample
    asked: int
    repeats: int
    seed: int

    @cached_property
    def count(self) -> int:
        """As many as asked, but no more than there are clusters or cases of the rarer class."""
        if self._given is not None:
            return len(self._given.levels)
        units, clusters = self.sample.units, self._clusters
        counts = np.ones(len(units.y)) if units.counts is None else units.counts
        most = counts.sum() if clusters is None else clusters.max() + 1
        if self.sample.roles.family == "binomial":
            most = min(most, counts @ units.y, counts @ (1 - units.y))
        return min(self.asked, int(most)) if most > 1 else 0

    @property
    def splits_rows(self) -> bool:
        """Whether a row's individuals go to different folds."""
        return (
            self._given is None and self._clusters is None and self.sample.units.counts is not None
        )

    def of_rows(self, repeat: int) -> Array:
        """Each row's fold, from 0. Not for folds that split rows."""
        if self._given is not None:
            return self._given.codes
        clusters = self.sample.units.of_rows(self._clusters) if self._clusters is not None else None
        classes = self._classes if self.sample.trials is None else self._event_shares
        return deal_folds(classes, clusters, self.count, self.seed, repeat)[: len(self.sample)]

    def labels(self, repeat: int) -> Column:
        if self.sample.roles.fold:
            return self.sample.frame[self.sample.roles.fold]
        if self.splits_rows or not self.count:
            return np.full(len(self.sample), np.nan)
        return self.of_rows(repeat) + 1

    def held_out(self, repeat: int) -> Iterator[Array]:
        """Per fold, the share of each unit that is held out."""
        units = self.sample.units
        if self.splits_rows and units.counts is not None:
            for held in split_counts(self._classes, units.counts, self.count, self.seed, repeat):
                yield held / np.maximum(units.counts, 1)
        else:
            assigned = units.of_rows(self.of_rows(repeat))
            yield from (assigned == fold for fold in range(self.count))

    @property
    def _clusters(self) -> Array | None:
        return self.sample.survey.clusters if self.sample.roles.cluster else None

    @cached_property
    def _classes(self) -> Array:
        """What the folds are stratified by."""
        y = self.sample.units.y
        return y == 1 if self.sample.roles.family == "binomial" else y > np.median(y)

    @property
    def _event_shares(self) -> Array:
        return self.sample.units.of_rows(self.sample.y / self.sample.trials)

    @cached_property
    def _given(self) -> Categories | None:
        if not (name := self.sample.roles.fold):
            return None
        given = as_categories(self.sample.frame[name])
        if not 2 <= len(given.levels) <= limits.FOLDS:
            raise Refusal(
                f"validation.fold_column: '{name}' has {len(given.levels):,} distinct values, "
                f"where 2 to {limits.FOLDS:,} folds are needed."
            )
        return given
